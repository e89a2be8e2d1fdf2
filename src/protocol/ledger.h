#pragma once

#include <chrono>

#include "model/time.h"
#include "protocol/usage.pb.h"

// The arithmetic of the usage ledger.
namespace roost::protocol {

/// The finest period that the ledger tells apart. Every zone's hours and days begin on a multiple of it.
inline constexpr Duration ledger_grain = std::chrono::minutes{15};
/// Of one GetUsage.
inline constexpr int periods_per_request = 1000;

double amount_in(const Sums& sums, Sums::Column column);
void add(Sums& sums, Sums::Column column, double amount);
void add(Sums& total, const Sums& more, double times = 1);

/// Whether any of the charge falls in the period.
bool falls_in(const Charge& charge, Time from, Time until);
/// Adds as much of it as does.
void add_part(Sums& total, const Charge& charge, Time from, Time until);

}  // namespace roost::protocol
