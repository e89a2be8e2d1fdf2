#include "ads/prerequisites.h"

#include <algorithm>
#include <array>
#include <limits>

#include "ads/dependencies.h"
#include "ads/job_ads.h"
#include "ads/values.h"
#include "text/strings.h"

namespace roost::ads {
namespace {

/// In the order of Awaits.
constexpr std::array attributes{after_success, after_any_end, after_start, after_failure};

std::optional<protocol::Range> parse_jobs(std::string_view text) {
  constexpr std::uint32_t open_end = std::numeric_limits<std::uint32_t>::max();
  const std::size_t dash = text.find('-');
  const auto first = parse_job_pattern(text.substr(0, dash));
  if (!first) return std::nullopt;
  if (!first->proc && dash == std::string_view::npos) return protocol::Range{first->set, 0, open_end};
  const auto last =
      dash == std::string_view::npos ? first->proc : text::to_number<std::uint32_t>(text.substr(dash + 1));
  if (!first->proc || !last || *last < *first->proc || *last == open_end) return std::nullopt;
  return protocol::Range{first->set, *first->proc, *last + 1};
}

}  // namespace

std::string_view attribute_for(Awaits awaits) { return attributes.at(static_cast<std::size_t>(awaits)); }

std::vector<std::string> prerequisite_attributes() { return {attributes.begin(), attributes.end()}; }

bool is_prerequisite_attribute(std::string_view name) {
  return std::ranges::any_of(attributes, [&](auto each) { return text::equal_ignoring_case(each, name); });
}

std::vector<Prerequisite> prerequisites_of(const classad::Ad& job) {
  std::vector<Prerequisite> found;
  for (const Awaits awaits : {Awaits::success, Awaits::any_end, Awaits::start, Awaits::failure}) {
    const std::string list = string_of(job, attribute_for(awaits));
    for (const std::string_view item : text::split(list)) {
      found.push_back({std::string{item}, parse_jobs(item), awaits});
    }
  }
  return found;
}

std::uint32_t take_followers(const JobAds& ads, const classad::Ad& job, std::uint32_t proc,
                             std::uint32_t most,
                             const std::function<bool(const std::vector<Prerequisite>&)>& takes) {
  if (most == 0 || job.find(submit_error) != nullptr) return 0;
  const Dependencies read = dependencies(job, prerequisite_attributes());
  if (read.is_open_ended || read.attributes.size() != attributes.size() + 1 ||
      !text::equal_ignoring_case(read.attributes.back(), "ProcId"))
    return 0;
  most = std::min(most, ads.maker().alike(proc, prerequisite_attributes()) - 1);
  classad::Ad follower;
  for (const std::string_view name : attributes) {
    if (const classad::Expr* expression = job.find(name)) follower.set(name, *expression);
  }
  for (std::uint32_t taken = 0; taken < most; ++taken) {
    follower.set("ProcId", std::int64_t{proc} + 1 + taken);
    if (!takes(prerequisites_of(follower))) return taken;
  }
  return most;
}

}  // namespace roost::ads
