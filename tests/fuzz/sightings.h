#pragma once

#include "watch/watch.pb.h"

// Examples of what the watcher reports.
namespace roost::fuzz {

/// Of a machine with no card.
watch::Report quiet_report();
/// With a card, on which are a run and an outsider who is past the grace.
watch::Report busy_report();

}  // namespace roost::fuzz
