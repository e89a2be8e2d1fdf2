#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ads/job_ads.h"
#include "controller/change.h"
#include "protocol/client.pb.h"

// Giving a job more memory: for request_memory = auto, and for retry_request_memory.
namespace roost::controller {

/// How a job that had too little runs again.
struct MoreMemory {
  protocol::Attribute edit;
  /// For its log.
  std::string reason;
};

std::int64_t peak_memory_mib(const protocol::Run& run);

/// Whether its memory is `auto`, and it has passed its booking.
bool has_outgrown_booking(const protocol::Run& run);

/// If these edits state an amount for a job whose memory was `auto`, that takes its place.
void heed_stated_memory(Change& change, const protocol::Act& request, const ads::JobAds& ads);

void note_raise(Change& change, protocol::Run& run, std::int64_t raised_mib);

/// For a run that ran out of memory, or outgrew its booking where there is no room. `most_mib` is what the
/// job could have anywhere. Nothing if it does not ask for more, or no more can be had.
std::optional<MoreMemory> more_memory_for(const classad::Ad& job, const protocol::JobRecord& record,
                                          const protocol::Run& run, std::int64_t most_mib);

/// Stops a run that has outgrown its booking, for the job to run again with more or, failing that, to be
/// held.
void stop_for_growth(Change& change, const protocol::Run& run, const std::optional<MoreMemory>& more,
                     std::int64_t most_mib);

}  // namespace roost::controller
