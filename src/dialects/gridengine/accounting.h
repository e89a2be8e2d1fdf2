#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "client/jobs.h"
#include "term/output.h"

// The history as Grid Engine's accounting file: a record for the last run of each job that has finished.
namespace roost::gridengine {

/// What the jobs of a set mostly have in common.
struct Billing {
  std::string queue, group, owner, project, name, account, parallel_environment, category;
  std::int64_t priority = 0;
};

/// It is valid during the visit only.
struct Account {
  const protocol::SetInfo& set;
  const protocol::JobRecord& record;
  const Billing& billing;
  /// Absent unless it is of an array.
  std::optional<std::uint32_t> task;
  launch::Usage usage;
  std::int64_t slots;

  const std::string& host() const { return record.run().node(); }
  /// In seconds since 1970.
  std::int64_t started_at() const { return record.run().started_at() / 1000; }
  std::int64_t ended_at() const { return std::max(record.run().state().ended_at() / 1000, started_at()); }
};

/// In the order of their ends. A job that was deleted before it ran has no record.
void for_each_account(client::Pool& pool, const protocol::PoolInfo& info, const client::Scope& scope,
                      const std::function<void(const Account&)>& visit);

/// As `qacct -j` has it.
void write_account(term::Output& out, const Account& account);

}  // namespace roost::gridengine
