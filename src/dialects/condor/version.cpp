#include "dialects/condor/version.h"

#include <fmt/core.h>

#include "dialects/condor/flags.h"
#include "dialects/condor/table.h"
#include "text/printable.h"

namespace roost::condor {
namespace {

constexpr auto flags = std::to_array<Flag>({
    {"arch", 1, "", "Print the platform's architecture"},
    {"opsys", 1, "", "Print its operating system"},
});

}  // namespace

int show_version(std::span<const std::string_view> arguments) {
  const auto line = CommandLine::parse({"condor_version", "[options]", flags}, arguments);
  if (!line) return 0;
  if (const auto operands = line->operands(); !operands.empty()) {
    throw UsageError{
        fmt::format("unexpected '{}'; see condor_version -help", text::printable(operands.front()))};
  }
  if (line->arguments().empty()) print_text(version_text());
  if (line->has("arch")) print_text(platform().arch + "\n");
  if (line->has("opsys")) print_text(platform().system + "\n");
  return 0;
}

}  // namespace roost::condor
