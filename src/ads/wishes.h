#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ads/job_ads.h"
#include "submit/occasions.h"

// What a job asks to have told, and to whom.
namespace roost::ads {

inline constexpr const char* notify_on = "NotifyOn";
inline constexpr const char* notify_user = "NotifyUser";
inline constexpr const char* notify_command = "NotifyCommand";

/// NotifyOn, or else the word for HTCondor's JobNotification.
std::string occasion_words(const classad::Ad& job);
submit::Occasions occasions_of(const classad::Ad& job);
/// How many jobs from `proc` on are sure to have the same wishes as `job`, which is its ad.
std::uint32_t alike_in_wishes(const JobAds& ads, const protocol::Stretch& jobs, std::uint32_t proc,
                              const classad::Ad& job);

struct Addresses {
  /// Each is `name` or `name@domain`, and means nothing more to any sendmail: no option, pipe, file or route.
  std::vector<std::string> good;
  std::vector<std::string> bad;
};
/// From a list with commas or blanks between.
Addresses read_addresses(std::string_view list);

/// Whether the held job's periodic_release is true, or will be in time.
bool will_be_released(const classad::Ad& job, const protocol::JobRecord& record, Time now);

}  // namespace roost::ads
