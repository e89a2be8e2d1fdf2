#include "ads/streams.h"

#include <array>

#include "ads/values.h"
#include "text/strings.h"

namespace roost::ads {

bool transfers_files(const classad::Ad& job) {
  return text::equal_ignoring_case(string_of(job, "ShouldTransferFiles"), "YES");
}

std::vector<Remap> output_remaps(const classad::Ad& job) {
  // "from = to; from = to", where a backslash makes the next character plain.
  const std::string text = string_of(job, "TransferOutputRemaps");
  std::vector<Remap> remaps;
  std::array<std::string, 2> sides;
  std::size_t side = 0;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    if (at == text.size() || text[at] == ';') {
      if (side == 1) remaps.push_back({std::string{text::trim(sides[0])}, std::string{text::trim(sides[1])}});
      sides = {};
      side = 0;
    } else if (text[at] == '=' && side == 0) {
      side = 1;
    } else {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
      sides.at(side) += text[at];
    }
  }
  return remaps;
}

std::string stream_path(const classad::Ad& job, std::string_view attribute) {
  const std::string name = string_of(job, attribute);
  if (name.empty()) return "/dev/null";
  if (attribute != "In" && transfers_files(job)) {
    for (const auto& [from, to] : output_remaps(job)) {
      if (from == name) return to.starts_with('/') ? to : string_of(job, "Iwd") + '/' + to;
    }
  }
  return path_of(job, attribute);
}

}  // namespace roost::ads
