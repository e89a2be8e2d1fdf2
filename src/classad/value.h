#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace roost::classad {

class Ad;
struct List;
struct Scope;

/// An instant, with the time zone that it is shown in.
struct AbsoluteTime {
  std::int64_t seconds = 0;  ///< Since 1970, UTC.
  std::int64_t offset = 0;   ///< Seconds east of Greenwich.
  bool operator==(const AbsoluteTime&) const = default;
};

struct RelativeTime {
  double seconds = 0;
  bool operator==(const RelativeTime&) const = default;
};

/// What an expression evaluates to. Lists and nested ads are immutable, and shared between copies.
class Value {
 public:
  enum class Type {
    undefined,
    error,
    boolean,
    integer,
    real,
    string,
    absolute_time,
    relative_time,
    list,
    ad
  };

  Value() = default;
  Value(bool truth) : held_{truth} {}
  Value(int number) : held_{std::int64_t{number}} {}
  Value(std::int64_t number) : held_{number} {}
  Value(double number) : held_{number} {}
  Value(std::string text) : held_{std::move(text)} {}
  Value(std::string_view text) : held_{std::string{text}} {}
  Value(const char* text) : held_{std::string{text}} {}
  Value(AbsoluteTime time) : held_{time} {}
  Value(RelativeTime time) : held_{time} {}
  explicit Value(std::vector<Value> items);
  explicit Value(Ad ad);
  explicit Value(std::shared_ptr<const List> list) : held_{std::move(list)} {}
  explicit Value(std::shared_ptr<const Scope> ad) : held_{std::move(ad)} {}
  Value(const void*) = delete;  // It would become a bool.

  static Value error() { return Value{Error{}}; }

  Type type() const { return static_cast<Type>(held_.index()); }
  bool is_undefined() const { return type() == Type::undefined; }
  bool is_error() const { return type() == Type::error; }
  bool is_bool() const { return type() == Type::boolean; }
  bool is_integer() const { return type() == Type::integer; }
  bool is_real() const { return type() == Type::real; }
  bool is_number() const { return is_integer() || is_real(); }
  bool is_string() const { return type() == Type::string; }
  bool is_list() const { return type() == Type::list; }
  bool is_ad() const { return type() == Type::ad; }

  /// Booleans, integers and reals convert to one another: any number but zero is true, true is 1, and a real
  /// is truncated. No other type converts.
  std::optional<bool> as_bool() const;
  std::optional<std::int64_t> as_integer() const;
  std::optional<double> as_real() const;

  /// Each is null unless the value has that very type, and lives as long as the value.
  const std::string* as_string() const { return std::get_if<std::string>(&held_); }
  const AbsoluteTime* as_absolute_time() const { return std::get_if<AbsoluteTime>(&held_); }
  const RelativeTime* as_relative_time() const { return std::get_if<RelativeTime>(&held_); }
  const std::vector<Value>* as_list() const;
  const Ad* as_ad() const;

  /// What stands behind a list or an ad; only this folder sees inside them.
  const List* list() const;
  const Scope* scope() const;

  /// The same type and content, letter case included.
  bool operator==(const Value& other) const;

 private:
  struct Error {
    bool operator==(const Error&) const = default;
  };
  explicit Value(Error error) : held_{error} {}

  // In the order of Type.
  std::variant<std::monostate, Error, bool, std::int64_t, double, std::string, AbsoluteTime, RelativeTime,
               std::shared_ptr<const List>, std::shared_ptr<const Scope>>
      held_;
};

}  // namespace roost::classad
