#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "classad/ad.h"
#include "protocol/job.pb.h"
#include "submit/job_maker.h"

namespace roost::ads {

/// The attribute that says why the submission makes no job of this number. Such an ad has little else.
inline constexpr std::string_view submit_error = "RoostSubmitError";

/// The nodes that could not start the job, with commas between. It goes to none of them.
inline constexpr const char* failed_on_nodes = "FailedOnNodes";

/// The ClassAds of one set's jobs: what the submission says, under what has happened since.
class JobAds {
 public:
  /// A submission that makes no jobs, as another user's copy may not, gives ads with submit_error.
  JobAds(const protocol::SetInfo& set, std::shared_ptr<const protocol::Submission> submission);

  const std::string& owner() const { return set_.owner(); }
  /// Throws std::runtime_error, with the reason, for such a submission.
  const submit::JobMaker& maker() const;
  const protocol::Submission& submission() const { return *submission_; }

  classad::Ad ad(std::uint32_t proc, const protocol::JobRecord& record) const;
  /// The same, and how many jobs from that one on would differ in nothing but their numbers.
  submit::JobMaker::Run twins(std::uint32_t proc, const protocol::JobRecord& record) const;
  /// Turns a job's ad into that of its twin.
  void renumber(classad::Ad& ad, std::uint32_t proc) const;

  /// How many jobs of the stretch, from `proc` on, are sure to give these attributes the same values as
  /// `job`, which is the ad of `proc`.
  std::uint32_t alike(const protocol::Stretch& stretch, std::uint32_t proc, const classad::Ad& job,
                      std::vector<std::string> attributes) const;

 private:
  submit::JobMaker::Run as_submitted(std::uint32_t proc) const;

  protocol::SetInfo set_;
  std::shared_ptr<const protocol::Submission> submission_;
  std::optional<submit::JobMaker> maker_;
  /// Why there is no maker.
  std::string fault_;
};

/// Whether the attribute says who a job is or what has happened to it, so that no edit may set it.
bool is_read_only(std::string_view attribute);

}  // namespace roost::ads
