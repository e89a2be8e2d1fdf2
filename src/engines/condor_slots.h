#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "classad/ad.h"

// What an HTCondor pool could ever give a job. condor_submit does not ask: it lets such a job wait for ever.
namespace roost::engines {

/// Reads what a command has printed in the long form. Throws std::runtime_error, which names the command.
std::vector<classad::Ad> read_ads(std::string_view output, std::string_view command);

/// 0 unless the attribute is a number.
std::int64_t number_in(const classad::Ad& ad, std::string_view attribute);

/// The slots' attributes that the rest of this file needs, with commas between them.
std::string attributes_to_fetch(const classad::Ad& job);

/// Makes a partitionable slot look as it would with no job in it.
void vacate(classad::Ad& slot);

/// Keeps the slots that meet the job's requirements. Returns the clause that left none, if one did.
std::string keep_matching(std::vector<classad::Ad>& slots, const classad::Ad& job);

/// How much of a resource, such as Memory, comes with that many cores on the poorest of the slots.
std::int64_t least_share(const std::vector<classad::Ad>& slots, std::string_view resource, std::int64_t cpus);

}  // namespace roost::engines
