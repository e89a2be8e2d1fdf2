#include "dialects/condor/job_filter.h"

#include <algorithm>

#include <fmt/core.h>

#include "dialects/condor/flags.h"
#include "dialects/condor/terms.h"
#include "protocol/ranges.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

std::string owner_test(std::string_view owner) {
  const char* attribute = owner.find('@') == std::string_view::npos ? "Owner" : "User";
  return fmt::format("{} == {}", attribute, classad::unparse(classad::Value{owner}));
}

std::string id_test(const JobPattern& id) {
  return id.proc ? fmt::format("ClusterId == {} && ProcId == {}", id.set, *id.proc)
                 : fmt::format("ClusterId == {}", id.set);
}

/// The visitor also gets a function that makes the ad of any job in the group.
template <typename Visitor>
void for_each_group(client::Pool& pool, const JobFilter& filter, std::vector<std::string> reads,
                    const Visitor& visit) {
  bool is_each_job_unique = false;
  for (const classad::Expr& constraint : filter.constraints()) {
    const classad::References references = classad::references(constraint);
    is_each_job_unique |= references.is_random || references.is_open_ended;
    for (const classad::Reference& reference : references.attributes) {
      is_each_job_unique |= text::equal_ignoring_case(reference.name, "ProcId");
      reads.push_back(reference.name);
    }
  }
  const auto visit_stretch = [&](const protocol::Stretch& jobs, const protocol::SetInfo&,
                                 const ads::JobAds& ads) {
    const auto ad_of = [&](std::uint32_t proc) {
      classad::Ad ad = ads.ad(proc, jobs.record());
      ad.set("ServerTime", listing_time());
      return ad;
    };
    for (std::uint32_t proc = jobs.first(), count = 0; proc < protocol::end_of(jobs); proc += count) {
      const classad::Ad ad = ad_of(proc);
      count = is_each_job_unique ? 1 : ads.alike(jobs, proc, ad, reads);
      const JobGroup group{ad, {jobs.set(), proc}, count, jobs.record().phase()};
      if (filter.meets_constraints(ad) && !visit(group, ad_of)) return false;
    }
    return true;
  };
  client::for_each_stretch_with_ads(pool, client::Listing::queue, filter.selection(), visit_stretch);
}

}  // namespace

std::optional<JobPattern> read_job_operand(std::string_view word) {
  if (const auto pattern = parse_job_pattern(word)) return pattern;
  const std::string_view start = word.substr(0, word.find_first_of(".,-"));
  if (std::ranges::all_of(start, text::is_digit)) {
    throw UsageError{fmt::format("'{}' is not a job such as 12.0, a cluster such as 12, or a user",
                                 text::printable(word))};
  }
  return std::nullopt;
}

JobFilter::JobFilter(std::span<const std::string_view> ids_and_owners,
                     std::span<const std::string_view> constraints) {
  std::vector<std::string> choices;
  for (const std::string_view word : ids_and_owners) {
    if (const auto pattern = read_job_operand(word)) {
      patterns_.push_back(*pattern);
    } else {
      choices.push_back(owner_test(word));
    }
  }
  if (!choices.empty()) {
    for (const JobPattern& id : std::exchange(patterns_, {})) choices.push_back(id_test(id));
    constraints_.push_back(classad::parse(text::join(choices, " || ")));
  }
  for (const std::string_view constraint : constraints) require(constraint);
}

void JobFilter::require(std::string_view constraint) { constraints_.push_back(parse_constraint(constraint)); }

void JobFilter::require_owner(std::string_view owner) {
  constraints_.push_back(classad::parse(owner_test(owner)));
}

bool JobFilter::meets_constraints(const classad::Ad& job) const {
  const classad::Context context = context_of(job);
  return std::ranges::all_of(constraints_,
                             [&](const classad::Expr& test) { return classad::is_true(test, context); });
}

bool JobFilter::matches(const classad::Ad& job) const {
  const classad::Context context = context_of(job);
  const auto names_it = [&](const JobPattern& id) {
    return id.set == integer_of("ClusterId", context) &&
           (!id.proc || *id.proc == integer_of("ProcId", context));
  };
  return (patterns_.empty() || std::ranges::any_of(patterns_, names_it)) && meets_constraints(job);
}

void for_each_match(client::Pool& pool, const JobFilter& filter, const GroupVisitor& visit) {
  for_each_group(pool, filter, {}, [&](const JobGroup& group, const auto& ad_of) {
    if (!visit({group.ad, group.first, 1, group.phase})) return false;
    for (JobId id = group.first; ++id.proc < group.first.proc + group.count;) {
      if (!visit({ad_of(id.proc), id, 1, group.phase})) return false;
    }
    return true;
  });
}

void for_each_matching_group(client::Pool& pool, const JobFilter& filter, std::vector<std::string> reads,
                             const GroupVisitor& visit) {
  for_each_group(pool, filter, std::move(reads),
                 [&](const JobGroup& group, const auto&) { return visit(group); });
}

void add_group(protocol::Selection& selection, const JobGroup& group) {
  client::add_job(selection, group.first);
  protocol::JobRange& last = *selection.mutable_ranges()->rbegin();
  last.set_count(last.count() + group.count - 1);
}

}  // namespace roost::condor
