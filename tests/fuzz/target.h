#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

namespace roost::fuzz {

/// Defining one makes it known by its name.
struct Target {
  using Run = void(std::string_view input);
  using Examples = std::vector<std::string>();

  /// One with examples takes protobuf's wire format. The others take text, which tests/fuzz/seeds gathers.
  Target(std::string_view its_name, Run* its_run, Examples* its_examples = nullptr) noexcept;
  static inline const Target* last = nullptr;

  std::string_view name;
  Run* run;
  Examples* examples;
  const Target* previous;
};

/// Ends the run as a crash does.
[[noreturn]] void fail(std::string_view why);

inline void expect(bool holds, std::string_view promise) {
  if (!holds) fail(promise);
}
void expect_same(std::string_view one, std::string_view other, std::string_view promise);

/// Returns false if the step refuses its input. Any other exception is a fault.
template <typename Step>
bool accepts(const Step& step) try {
  step();
  return true;
} catch (const fmt::format_error& error) {
  fail(error.what());
} catch (const std::runtime_error&) {
  return false;
} catch (const std::invalid_argument&) {
  return false;
}

}  // namespace roost::fuzz
