#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>

#include "submit/reading.h"

// What a submission keeps of the submitter's machine and shell: just what its jobs ask for.
namespace roost::submit {

std::span<const std::string_view> predefined_macros();

/// ARCH, SUBMIT_FILE, YEAR and the other macros that every submit file has. Each is worked out when first
/// asked for.
class Predefined {
 public:
  using Configured = decltype(ReadingOptions::configured);
  Predefined(const Description& description, std::int64_t now, const Configured& configured)
      : description_{description}, now_{now}, configured_{configured} {}

  std::optional<std::string_view> find(std::string_view name);
  /// Null asks for all of them.
  void add_to(protocol::Submission& submission, const NameSet* wanted);

 private:
  std::optional<std::string> compute(std::string_view name) const;

  const Description& description_;
  std::int64_t now_;
  const Configured& configured_;
  macro::Table known_;
};

/// Adds the variables that `getenv` takes, and those that $ENV names; null stands for any.
void add_environment(const std::shared_ptr<protocol::Submission>& submission,
                     const std::unordered_set<std::string>* named, bool spell_out);

}  // namespace roost::submit
