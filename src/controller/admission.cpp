#include "controller/admission.h"

#include <array>
#include <limits>
#include <stdexcept>

#include <fmt/core.h>

#include "ads/job_ads.h"
#include "ads/values.h"
#include "controller/commands.h"
#include "submit/limits.h"
#include "submit/words.h"
#include "text/printable.h"

namespace roost::controller {
namespace {

constexpr std::size_t longest_summary = 300;

std::string summary(std::string text) {
  if (text.size() <= longest_summary) return text;
  std::size_t length = longest_summary;
  while (length > 0 && (text[length] & 0xc0) == 0x80) --length;  // Not within a UTF-8 character.
  return text.substr(0, length) + "...";
}

std::string command_line(const classad::Ad& job) {
  const std::string program = ads::string_of(job, "Cmd");
  std::string line = text::shell_word(program.substr(program.rfind('/') + 1));
  for (const std::string& word : submit::job_arguments(job)) line += ' ' + text::shell_word(word);
  return line;
}

std::vector<protocol::Stretch> first_records(const submit::JobMaker& maker, const protocol::SetInfo& set) {
  const std::array<std::string, 1> status{"JobStatus"};
  std::vector<protocol::Stretch> stretches;
  for (std::uint32_t proc = 0, count = 0; proc < maker.job_count(); proc += count) {
    count = maker.alike(proc, status);
    const bool is_held =
        ads::integer_of(maker.make(proc), "JobStatus") == static_cast<std::int64_t>(JobStatus::held);
    const protocol::Phase phase = is_held ? protocol::HELD : protocol::WAITING;
    if (stretches.empty() || stretches.back().record().phase() != phase) {
      protocol::Stretch& jobs = stretches.emplace_back();
      jobs.set_set(set.id());
      jobs.set_first(proc);
      protocol::JobRecord& record = *jobs.mutable_record();
      record.set_phase(phase);
      record.set_phase_since(set.submitted_at());
      if (is_held)
        *record.mutable_hold() =
            make_hold(HoldCode::submitted_on_hold, "submitted on hold at user's request");
    }
    stretches.back().set_count(stretches.back().count() + count);
  }
  return stretches;
}

}  // namespace

std::vector<Admitted> admit(protocol::Submit request, protocol::SetInfo first) {
  const std::size_t sets = request.submissions().size();
  if (sets > submit::max_sets || sets > std::size_t{std::numeric_limits<std::int32_t>::max()} - first.id()) {
    throw std::length_error{fmt::format("one submit may make {} sets at most", submit::max_sets)};
  }
  std::vector<Admitted> admitted;
  std::uint64_t jobs = 0;
  for (protocol::Submission& submission : *request.mutable_submissions()) {
    store::Set set{first, std::make_shared<protocol::Submission>(std::move(submission))};
    first.set_id(first.id() + 1);
    const ads::JobAds ads{set.info, set.submission};
    const submit::JobMaker& maker = ads.maker();
    jobs += maker.job_count();
    if (maker.job_count() == 0 || jobs > submit::max_jobs) {
      throw std::length_error{fmt::format("one submit makes from 1 to {} jobs", submit::max_jobs)};
    }
    const classad::Ad job = maker.make(0);
    set.info.set_job_count(maker.job_count());
    set.info.set_name(summary(ads::string_of(job, "JobBatchName")));
    set.info.set_command(summary(command_line(job)));
    admitted.push_back({set, first_records(maker, set.info)});
  }
  return admitted;
}

SubmitKeys::SubmitKeys(std::span<const store::SubmitKey> keys) {
  for (const store::SubmitKey& key : keys) remember(key);
}

std::vector<SetId> SubmitKeys::sets_of(const std::string& key) const {
  std::vector<SetId> ids;
  for (auto [set, end] = sets_.equal_range(key); set != end; ++set) ids.push_back(set->second);
  return ids;
}

void SubmitKeys::remember(const store::SubmitKey& key) {
  if (key.key.empty()) return;
  oldest_first_.push_back(sets_.emplace(key.key, key.set));
  if (oldest_first_.size() <= store::remembered_keys) return;
  sets_.erase(oldest_first_.front());
  oldest_first_.pop_front();
}

}  // namespace roost::controller
