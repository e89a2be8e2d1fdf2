#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/ids.h"
#include "model/time.h"
#include "web/http.h"

namespace roost::web {

using cli::Json;

struct PageSize {
  std::uint32_t usual, most;
};
inline constexpr PageSize short_pages{100, 500}, long_pages{1'000, 10'000};

/// A request that has been matched with its route. What reads a parameter throws Refusal if it is bad.
struct Call {
  std::string path;
  /// Sorted, and without the token.
  Fields parameters;
  /// The part of the path that the route has as {id} or {name}.
  std::string subject;
  /// Always false on a route whose answers are shared.
  bool has_token = false;

  SetId set() const;
  /// "12.3", or "12".
  JobPattern jobs() const;

  /// Empty if it is absent.
  std::string text(std::string_view name) const;
  std::optional<std::uint64_t> number(std::string_view name, std::uint64_t least, std::uint64_t most) const;
  /// Its place among the choices.
  std::optional<std::size_t> choice(std::string_view name, std::span<const std::string_view> choices) const;
  /// A time, or a while before `now`.
  std::optional<Time> time(std::string_view name, Time now) const;

  /// One that is too large gets the most.
  std::uint32_t limit(PageSize size = short_pages) const;
  /// For lists whose cursor is a number. 0 if there is none.
  std::uint32_t position() const;
  Refusal bad(std::string_view name, std::string_view wanted) const;

  /// `next_cursor` is empty on the last page.
  Response page(const std::vector<Json>& items, std::optional<std::uint64_t> total,
                std::string_view next_cursor, Json::Members more = {}) const;
  /// The part that it asks for of a list that is at hand.
  Response page_of(std::size_t total, const std::function<Json(std::size_t)>& item,
                   PageSize size = short_pages, Json::Members more = {}) const;
};

/// To three decimals, and with none if it is whole.
Json figure(std::optional<double> number);
Json time_json(std::optional<Time> time);
Json array_of(const std::vector<std::string>& strings);

}  // namespace roost::web
