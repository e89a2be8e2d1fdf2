#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dialects/torque/listed_jobs.h"
#include "dialects/torque/status_text.h"

// Any job in the terms of Torque's job attributes.
namespace roost::torque {

/// All that `qstat -f` shows, in Torque's order.
Attributes attributes_of(const ListedJob& job);

/// The few of them that `qstat -C` shows.
Attributes condensed_attributes_of(const ListedJob& job);

/// Those that say what was asked for, which is what `qselect` compares. They cost much less than all.
Attributes requested_attributes_of(const ListedJob& job);

/// For JobQuery::attributes: what is read for the requested attributes, and for all.
std::vector<std::string> ad_attributes_for_requests();
std::vector<std::string> ad_attributes_for_all();

/// What the whole gang asks for.
std::int64_t cores_of(const ListedJob& job);

struct TimeUsed {
  std::int64_t cpu_seconds, wall_seconds;
};
/// Nothing before it runs.
std::optional<TimeUsed> time_used_by(const ListedJob& job);

// These are empty where they do not apply.

/// "n1/0-3+n2/0-3"
std::string exec_host_of(const ListedJob& job);
std::string session_of(const ListedJob& job);
/// Why it waits, is held or has failed; or else when it started.
std::string comment_on(const ListedJob& job);

}  // namespace roost::torque
