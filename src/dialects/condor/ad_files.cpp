#include "dialects/condor/ad_files.h"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "classad/formats.h"
#include "os/file.h"
#include "text/printable.h"
#include "text/strings.h"
#include "text/utf8.h"

namespace roost::condor {
namespace {

constexpr std::size_t largest_file_mib = 256;

/// Blanks the lines that stand between ads, which keeps every offset.
void blank_separators(std::string& text) {
  const bool is_list = text.starts_with("{\n");
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const std::string_view line = std::string_view{text}.substr(start, end - start);
    if (line.starts_with("***") || (is_list && (line == "{" || line == "," || line == "}"))) {
      text.replace(start, line.size(), line.size(), ' ');
    }
  }
}

}  // namespace

std::string read_input(std::string_view path) {
  constexpr std::size_t limit = (largest_file_mib << 20) + 1;
  std::string text =
      path == "-" ? os::read_all(STDIN_FILENO, limit) : os::read_file(std::string{path}, limit);
  if (text.size() >= limit) {
    throw UsageError{fmt::format("{} is larger than {} MiB", text::printable(path), largest_file_mib)};
  }
  if (text.starts_with(text::byte_order_mark)) text.erase(0, text::byte_order_mark.size());
  // Among other line ends, a lone CR may be a part of a job's string.
  return text::replace_all(text, text.find('\n') == std::string::npos ? "\r" : "\r\n", "\n");
}

std::vector<classad::Ad> read_ads(const Argument& flag) {
  if (const auto form = flag.modifiers; !form.empty() && form != "auto" && form != "long" && form != "new") {
    throw UsageError{
        fmt::format("-{} reads the forms long and new, not {}", flag.flag, text::printable(form))};
  }
  std::string text = read_input(flag.value());
  blank_separators(text);
  try {
    return classad::parse_ads(text);
  } catch (const classad::SyntaxError& error) {
    const auto line = 1 + std::ranges::count(std::string_view{text}.substr(0, error.offset), '\n');
    throw UsageError{fmt::format("{}:{}: {}", text::printable(flag.value()), line, error.what())};
  }
}

}  // namespace roost::condor
