#include "protocol/ledger.h"

#include <algorithm>

namespace roost::protocol {
namespace {

void widen(Sums& sums, int columns) {
  if (sums.columns_size() < columns) sums.mutable_columns()->Resize(columns, 0);
}

/// A run that ends in the instant of its start still has a time to be spread over.
Time end_of(const Charge& charge) { return from_millis(std::max(charge.until(), charge.from() + 1)); }

}  // namespace

double amount_in(const Sums& sums, Sums::Column column) {
  return column < sums.columns_size() ? sums.columns(column) : 0;
}

void add(Sums& sums, Sums::Column column, double amount) {
  if (amount == 0) return;
  widen(sums, column + 1);
  sums.set_columns(column, sums.columns(column) + amount);
}

void add(Sums& total, const Sums& more, double times) {
  widen(total, more.columns_size());
  for (int column = 0; column < more.columns_size(); ++column)
    total.set_columns(column, total.columns(column) + (times * more.columns(column)));
  total.set_longest_wait_seconds(std::max(total.longest_wait_seconds(), more.longest_wait_seconds()));
}

bool falls_in(const Charge& charge, Time from, Time until) {
  return from_millis(charge.from()) < until && from < end_of(charge);
}

void add_part(Sums& total, const Charge& charge, Time from, Time until) {
  if (!falls_in(charge, from, until)) return;
  const Time start = from_millis(charge.from()), end = end_of(charge);
  if (from <= start) add(total, charge.at_start());
  const std::chrono::duration<double> part = std::min(end, until) - std::max(start, from);
  add(total, charge.spread(), part / (end - start));
}

}  // namespace roost::protocol
