#include "classad/value.h"

#include <cmath>
#include <limits>

#include "classad/tree.h"

namespace roost::classad {
namespace {

std::shared_ptr<const Scope> scope_of(Ad ad) {
  std::size_t weight = 0;
  for (const auto& [name, expr] : ad.attributes()) weight += name.size() + unparse(expr).size();
  return std::make_shared<const Scope>(std::make_shared<const Ad>(std::move(ad)), weight);
}

std::int64_t truncate_into_range(double number) {
  if (std::isnan(number)) return 0;
  if (number >= 0x1p63) return std::numeric_limits<std::int64_t>::max();
  if (number <= -0x1p63) return std::numeric_limits<std::int64_t>::min();
  return static_cast<std::int64_t>(number);
}

}  // namespace

List::List(std::vector<Value> values, std::optional<Expr> written_as)
    : items{std::move(values)}, source{std::move(written_as)} {
  for (const Value& item : items) {
    weight += sizeof item + weight_of(item);
    holds_ads = holds_ads || classad::holds_ads(item);
  }
}

std::size_t weight_of(const Value& value) {
  if (const auto* string = value.as_string()) return string->size();
  if (value.is_list()) return value.list()->weight;
  return value.is_ad() ? value.scope()->weight : 0;
}

bool holds_ads(const Value& value) { return value.is_ad() || (value.is_list() && value.list()->holds_ads); }

Value::Value(std::vector<Value> items) : held_{std::make_shared<const List>(std::move(items))} {}

Value::Value(Ad ad) : held_{scope_of(std::move(ad))} {}

std::optional<bool> Value::as_bool() const {
  if (const auto* truth = std::get_if<bool>(&held_)) return *truth;
  if (const auto number = as_real()) return *number != 0;
  return std::nullopt;
}

std::optional<std::int64_t> Value::as_integer() const {
  if (const auto* integer = std::get_if<std::int64_t>(&held_)) return *integer;
  if (const auto number = as_real()) return truncate_into_range(*number);
  return std::nullopt;
}

std::optional<double> Value::as_real() const {
  if (const auto* real = std::get_if<double>(&held_)) return *real;
  if (const auto* integer = std::get_if<std::int64_t>(&held_)) return static_cast<double>(*integer);
  if (const auto* truth = std::get_if<bool>(&held_)) return *truth ? 1.0 : 0.0;
  return std::nullopt;
}

const List* Value::list() const {
  const auto* list = std::get_if<std::shared_ptr<const List>>(&held_);
  return list ? list->get() : nullptr;
}

const Scope* Value::scope() const {
  const auto* scope = std::get_if<std::shared_ptr<const Scope>>(&held_);
  return scope ? scope->get() : nullptr;
}

const std::vector<Value>* Value::as_list() const {
  const List* held = list();
  return held ? &held->items : nullptr;
}

const Ad* Value::as_ad() const {
  const Scope* held = scope();
  return held ? held->ad.get() : nullptr;
}

bool Value::operator==(const Value& other) const {
  if (type() != other.type()) return false;
  if (is_list()) return *as_list() == *other.as_list();
  if (is_ad()) return unparse(*this) == unparse(other);
  return held_ == other.held_;
}

}  // namespace roost::classad
