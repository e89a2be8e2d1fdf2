#pragma once

#include <array>
#include <string_view>

namespace roost::classad {

/// Separators come from users and can be as long as the text, so searching them for each character of it
/// would take quadratic time.
class CharacterSet {
 public:
  explicit CharacterSet(std::string_view members) {
    for (const char c : members) has_[static_cast<unsigned char>(c)] = true;
  }

  bool contains(char c) const { return has_[static_cast<unsigned char>(c)]; }

 private:
  std::array<bool, 256> has_{};
};

}  // namespace roost::classad
