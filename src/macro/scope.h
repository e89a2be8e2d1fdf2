#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace roost::macro {

struct Macro {
  std::string_view text;
  /// The text is data: a `$(` in it is not a reference.
  bool literal = false;
};

/// All that an expansion can learn of the world, so the same answers give the same result.
/// The views must stay valid until the expansion ends.
class Scope {
 public:
  virtual ~Scope() = default;

  /// The name comes as it was typed, in any case.
  virtual std::optional<Macro> find(std::string_view name) = 0;
  virtual std::optional<std::string_view> environment(std::string_view name) = 0;
  /// 64 random bits.
  virtual std::uint64_t random() = 0;
  virtual std::string_view working_directory() = 0;
  /// Seconds since 1970.
  virtual std::int64_t now() = 0;
};

/// Takes everything but the macros from the running process.
class ProcessScope : public Scope {
 public:
  std::optional<std::string_view> environment(std::string_view name) override;
  std::uint64_t random() override;
  std::string_view working_directory() override;
  std::int64_t now() override;

 private:
  std::string working_directory_;
};

}  // namespace roost::macro
