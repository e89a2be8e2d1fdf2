#include "dialects/condor/matches.h"

#include <optional>

#include "client/jobs.h"
#include "protocol/ranges.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

/// Holds the ad of one job of a stretch at a time, in their order.
class Cursor {
 public:
  Cursor(const protocol::Stretch& jobs, const ads::JobAds& ads) : jobs_{jobs}, ads_{ads} {}

  const classad::Ad& make(std::uint32_t proc) {
    if (made_for_ == proc) return ad_;
    made_for_ = proc;
    if (proc < end_of_twins_) {
      ads_.renumber(ad_, proc);
    } else {
      auto [ad, count] = ads_.twins(proc, jobs_.record());
      ad_ = std::move(ad);
      ad_.set("ServerTime", listing_time());
      end_of_twins_ = proc + count;
    }
    return ad_;
  }

  /// Passes the last ad off as that of a job which is alike.
  const classad::Ad& renumber(std::uint32_t proc) {
    if (made_for_ != proc) {
      ad_.set("ProcId", std::int64_t{proc});
      made_for_.reset();
    }
    return ad_;
  }

 private:
  const protocol::Stretch& jobs_;
  const ads::JobAds& ads_;
  classad::Ad ad_;
  std::optional<std::uint32_t> made_for_;
  std::uint32_t end_of_twins_ = 0;
};

bool take_out_proc_id(std::vector<std::string>& attributes) {
  return std::erase_if(attributes,
                       [](const std::string& name) { return text::equal_ignoring_case(name, "ProcId"); }) > 0;
}

class Walk {
 public:
  Walk(const JobFilter& filter, const Reads& reads, bool singly, const GroupVisitor& visit)
      : filter_{filter}, visit_{visit}, needs_own_ads_{reads.is_everything} {
    for (const classad::Expr& constraint : filter.constraints()) shared_.add(constraint);
    tests_each_job_ = take_out_proc_id(shared_.attributes);
    shared_.attributes.insert(shared_.attributes.end(), reads.attributes.begin(), reads.attributes.end());
    singly_ = take_out_proc_id(shared_.attributes) || singly || tests_each_job_ || needs_own_ads_;
  }

  void run(client::Pool& pool) {
    allowances_ = filter_.allowances(pool);
    client::for_each_stretch_with_ads(
        pool, client::Listing::queue, filter_.scope(pool),
        [&](const auto& jobs, const auto& set, const auto& ads) { return visit_stretch(jobs, set, ads); });
  }

 private:
  bool visit_stretch(const protocol::Stretch& jobs, const protocol::SetInfo& set, const ads::JobAds& ads) {
    Cursor cursor{jobs, ads};
    for (std::uint32_t proc = jobs.first(), count = 0; proc < protocol::end_of(jobs); proc += count) {
      if (!allowances_.admit(set)) break;
      const classad::Ad& ad = cursor.make(proc);
      count = shared_.is_everything ? 1 : ads.alike(jobs, proc, ad, shared_.attributes);
      if (!tests_each_job_ && !filter_.meets_constraints(ad)) continue;
      const JobGroup group{ad, {jobs.set(), proc}, count, jobs.record().phase(), &set};
      if (!(singly_ ? visit_each(group, cursor) : visit_(group))) return false;
    }
    allowances_.stop();
    return true;
  }

  bool visit_each(const JobGroup& group, Cursor& cursor) {
    for (JobId id = group.first; id.proc < group.first.proc + group.count; ++id.proc) {
      if (!allowances_.admit(*group.set)) break;
      if (tests_each_job_ && !filter_.meets_constraints(cursor.renumber(id.proc))) continue;
      if (!visit_({needs_own_ads_ ? cursor.make(id.proc) : cursor.renumber(id.proc), id, 1, group.phase,
                   group.set}))
        return false;
    }
    return true;
  }

  const JobFilter& filter_;
  const GroupVisitor& visit_;
  client::Allowances allowances_;
  Reads shared_;  ///< What the jobs of a group agree on.
  bool needs_own_ads_, tests_each_job_ = false, singly_ = false;
};

}  // namespace

void for_each_matching_group(client::Pool& pool, const JobFilter& filter, const Reads& reads,
                             const GroupVisitor& visit) {
  Walk{filter, reads, false, visit}.run(pool);
}

void for_each_match(client::Pool& pool, const JobFilter& filter, const Reads& reads,
                    const GroupVisitor& visit) {
  Walk{filter, reads, true, visit}.run(pool);
}

void add_group(protocol::Selection& selection, const JobGroup& group) {
  client::add_job(selection, group.first);
  protocol::JobRange& last = *selection.mutable_ranges()->rbegin();
  last.set_count(last.count() + group.count - 1);
}

}  // namespace roost::condor
