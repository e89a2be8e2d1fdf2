#pragma once

#include "ads/job_ads.h"
#include "store/contents.h"

// The history keeps the sets that queued jobs depend on, so the store must be told which those are.
namespace roost::controller {

void note_needs(const ads::JobAds& ads, const protocol::Stretch& jobs, store::Changes& changes);

/// Whether an edit has given the jobs other dependencies than they were submitted with.
bool has_edited_needs(const protocol::JobRecord& record);

}  // namespace roost::controller
