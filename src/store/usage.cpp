// The usage ledger, and runs' traces.
//
// The ledger has each user's sums three times over: by quarters of an hour, by 4 hours and by 64. Any period
// is a few such blocks, so reading it costs little however long it is. Rows are ordered by their blocks'
// ends, which puts all that a commit changes on the table's last pages.
#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <stdexcept>

#include "protocol/ledger.h"
#include "store/columns.h"
#include "store/store.h"

namespace roost::store {
namespace {

using protocol::Charge;
using protocol::Sums;

/// Times and spans are counted in grains here.
constexpr std::array<std::int64_t, 3> spans{256, 16, 1};
/// Of the rows and live runs that go into one page.
constexpr std::size_t enough_additions = 30'000;
constexpr std::int64_t traces_kept = 50'000, traces_per_job = 10;

std::int64_t grain_of(std::int64_t millis) { return millis / protocol::ledger_grain.count(); }
Time time_of(std::int64_t grain) { return Time{grain * protocol::ledger_grain}; }

void write_charges(Database& db, std::span<const Charge> charges) {
  // By user and span, then by end: long runs that end together share most of their blocks.
  std::map<std::pair<std::string_view, std::int64_t>, std::map<std::int64_t, Sums>> added;
  for (const Charge& charge : charges) {
    for (const std::int64_t span : spans) {
      std::map<std::int64_t, Sums>& blocks = added[{charge.user(), span}];
      auto next = blocks.end();
      for (std::int64_t from = grain_of(charge.from()) / span * span;
           protocol::falls_in(charge, time_of(from), time_of(from + span)); from += span) {
        next = blocks.try_emplace(next, from + span);
        protocol::add_part((next++)->second, charge, time_of(from), time_of(from + span));
      }
    }
  }
  for (auto& [key, blocks] : added) {
    const auto& [user, span] = key;
    for (auto& [until, sums] : blocks) {
      for (Rows rows = db.query("SELECT sums FROM usage WHERE until = ? AND span = ? AND user = ?", until,
                                span, user);
           rows.next();)
        protocol::add(sums, decode<Sums>(rows.bytes(0)));
      db.run(
          "INSERT INTO usage VALUES(?1, ?2, ?3, ?4) ON CONFLICT(until, span, user) DO UPDATE SET sums = ?4",
          until, span, user, sums.SerializeAsString());
    }
  }
}

void write_trace(Database& db, const protocol::Trace& trace) {
  const std::string bytes = trace.SerializeAsString();
  if (trace.is_live())
    return db.run("INSERT OR REPLACE INTO live_traces VALUES(?, ?)", column(trace.run()), bytes);
  db.run("DELETE FROM live_traces WHERE run = ?", column(trace.run()));
  db.run("INSERT INTO traces VALUES(NULL, ?, ?, ?)", trace.set(), trace.proc(), bytes);
  db.run("DELETE FROM traces WHERE id <= last_insert_rowid() - ?", traces_kept);
}

/// Returns how many rows it has read.
std::size_t add_blocks(Database& db, std::int64_t from, std::int64_t until,
                       std::map<std::string, Sums>& users) {
  std::size_t read = 0;
  while (from < until) {
    const std::int64_t span = *std::ranges::find_if(
        spans, [&](std::int64_t each) { return from % each == 0 && from + each <= until; });
    from += span;
    for (Rows rows = db.query("SELECT user, sums FROM usage WHERE until = ? AND span = ?", from, span);
         rows.next(); ++read)
      protocol::add(users[std::string{rows.bytes(0)}], decode<Sums>(rows.bytes(1)));
  }
  return read;
}

void check(const protocol::GetUsage& request) {
  const auto& bounds = request.bounds();
  const auto is_on_grain = [](std::int64_t at) {
    return at >= 0 && at % protocol::ledger_grain.count() == 0;
  };
  if (bounds.size() < 2 || bounds.size() > protocol::periods_per_request + 1 ||
      !std::ranges::all_of(bounds, is_on_grain) ||
      std::ranges::adjacent_find(bounds, std::greater_equal{}) != bounds.end())
    throw std::invalid_argument{"the ledger cannot be asked about those periods"};
}

}  // namespace

void Store::write_usage(const Changes& changes) {
  write_charges(database_, changes.charges);
  for (const protocol::Trace& trace : changes.traces) write_trace(database_, trace);
}

protocol::UsagePage Store::sum_usage(const protocol::GetUsage& request, std::span<const Charge> live) {
  check(request);
  const std::int64_t first = single_integer(database_, "SELECT min(until) FROM usage") - 1,
                     last = single_integer(database_, "SELECT max(until) FROM usage");
  protocol::UsagePage page;
  std::size_t additions = 0;
  for (int period = 0; period + 1 < request.bounds_size() && additions < enough_additions; ++period) {
    const std::int64_t from = grain_of(request.bounds(period)), until = grain_of(request.bounds(period + 1));
    std::map<std::string, Sums> users;
    additions += add_blocks(database_, std::max(from, first), std::min(until, last), users);
    for (const Charge& charge : live) {
      if (!protocol::falls_in(charge, time_of(from), time_of(until))) continue;
      protocol::add_part(users[charge.user()], charge, time_of(from), time_of(until));
      ++additions;
    }
    for (auto& [user, sums] : users) {
      protocol::UsagePage::Row& row = *page.add_rows();
      row.set_period(period);
      row.set_user(user);
      *row.mutable_sums() = std::move(sums);
    }
    page.set_periods(period + 1);
  }
  return page;
}

protocol::Traces Store::list_traces(const protocol::GetTraces& request) {
  protocol::Traces found;
  if (single_integer(database_, "SELECT forgetting FROM pool") == request.set()) return found;
  for (Rows rows =
           database_.query("SELECT trace FROM traces WHERE set_id = ? AND proc = ? ORDER BY id DESC LIMIT ?",
                           request.set(), request.proc(), traces_per_job);
       rows.next();)
    *found.add_traces() = decode<protocol::Trace>(rows.bytes(0));
  std::reverse(found.mutable_traces()->pointer_begin(), found.mutable_traces()->pointer_end());
  return found;
}

}  // namespace roost::store
