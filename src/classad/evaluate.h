#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "classad/ad.h"
#include "classad/expr.h"
#include "classad/value.h"

namespace roost::classad {

/// An evaluation that passes any of these limits gives `error`.
inline constexpr std::size_t max_steps = 1'000'000;
inline constexpr std::size_t max_depth = 1000;
inline constexpr std::size_t max_bytes = std::size_t{32} << 20;

struct Context {
  const Ad* my = nullptr;
  const Ad* target = nullptr;
  /// What time() and CurrentTime give, in seconds since 1970. Evaluation reads no clock.
  std::int64_t now = 0;
  /// With a seed, random() gives the same numbers in every evaluation; without, new ones.
  std::optional<std::uint64_t> seed = std::nullopt;
  /// Lets userHome() ask the system's user database, which can block.
  bool may_look_up_users = false;
};

/// A name without a scope is sought in `my`, then in `target`.
Value evaluate(const Expr& expr, const Context& context = {});

/// The value of an attribute of `my`; undefined if it has none.
Value evaluate(std::string_view attribute, const Context& context);

/// Whether it evaluates to true or to a number other than zero.
bool is_true(const Expr& expr, const Context& context);
bool is_true(std::string_view attribute, const Context& context);

}  // namespace roost::classad
