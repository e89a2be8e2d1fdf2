#pragma once

#include <string>

#include "keeper/record_file.h"
#include "keeper/signals.h"
#include "launch/launch.pb.h"

namespace roost::keeper {

/// Sees one run through, in a process forked for it: makes its folders, stages files, runs the program,
/// enforces its time limits, leaves no process or folder behind, and writes the outcome to the record. It
/// needs nobody else to be alive for any of that.
///
/// Each new state also goes to `progress`, a datagram socket, if someone is there to take it.
void supervise(const launch::Launch& launch, const RecordFile& file, const Signals& signals, int progress,
               const std::string& boot_id);

std::int64_t now_millis();

}  // namespace roost::keeper
