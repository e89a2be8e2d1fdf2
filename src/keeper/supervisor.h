#pragma once

#include <cstdint>

#include "keeper/host.h"
#include "keeper/record_file.h"
#include "keeper/signals.h"
#include "launch/launch.pb.h"

namespace roost::keeper {

/// Sees one run through, in a subreaper that has no other children: makes its folders, stages files, runs the
/// program, enforces its limits, leaves no process or folder behind, and writes the outcome to the
/// record. It needs nobody else to be alive for any of that.
///
/// States also go to `progress`, a datagram socket, if someone is there to take them. The last is returned.
launch::RunState supervise(const launch::Launch& launch, const RecordFile& file, const Signals& signals,
                           int progress, const Host& host);

std::int64_t now_millis();

}  // namespace roost::keeper
