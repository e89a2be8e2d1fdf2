#include "files.h"

#include <algorithm>
#include <filesystem>

#include "jail.h"
#include "os/file.h"
#include "target.h"
#include "text/strings.h"

namespace roost::fuzz {

std::string_view unpack(std::string_view input) {
  constexpr std::string_view mark = "==> ";
  const std::size_t at = input.find(mark);
  if (at == std::string_view::npos) return input;
  const auto [name, rest] = cut_line(input.substr(at + mark.size()));
  const std::string_view contents = unpack(rest);
  if (!name.starts_with('/') && name.find("..") == std::string_view::npos) {
    std::error_code ignored;
    std::filesystem::create_directories(std::filesystem::path{name}.parent_path(), ignored);
    accepts([&, path = std::string{name}] { os::write_file(path, contents, 0777); });
  }
  return input.substr(0, at);
}

void unpack_as(const std::string& name, std::string_view input) {
  accepts([&] { os::write_file(name, unpack(input)); });
}

std::string within_work(std::string_view name) {
  return fmt::format("{}/_{}", work_folder, text::replace_all(name, "..", "_"));
}

std::pair<std::string_view, std::string_view> cut_line(std::string_view text) {
  const std::size_t end = std::min(text.find('\n'), text.size());
  return {text.substr(0, end), text.substr(std::min(end + 1, text.size()))};
}

}  // namespace roost::fuzz
