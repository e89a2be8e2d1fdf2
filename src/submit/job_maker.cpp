#include "submit/job_maker.h"

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <vector>

#include "classad/effort.h"
#include "protocol/submission.pb.h"
#include "submit/draft.h"
#include "submit/limits.h"
#include "submit/rules.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

/// What every job has unless a rule says otherwise. All sets share it.
std::shared_ptr<const classad::Ad> defaults() {
  static const auto shared = [] {
    auto ad = std::make_shared<classad::Ad>();
    ad->set("MyType", "Job");
    ad->set("TargetType", "Machine");
    for (const char* name : {"MinHosts", "MaxHosts", "ImageSize", "DiskUsage", "ExecutableSize"})
      ad->set(name, 1);
    for (const char* name :
         {"JobPrio", "JobNotification", "NumJobStarts", "NumJobCompletions", "NumRestarts", "NumSystemHolds",
          "TotalSuspensions", "CumulativeSuspensionTime", "ExitStatus"}) {
      ad->set(name, 0);
    }
    for (const char* name : {"Rank", "RemoteWallClockTime", "RemoteUserCpu", "RemoteSysCpu"})
      ad->set(name, 0.0);
    for (const char* name : {"LeaveJobInQueue", "ExitBySignal"}) ad->set(name, false);
    for (const char* name : {"In", "Out", "Err"}) ad->set(name, "/dev/null");
    ad->set("Environment", "");
    return ad;
  }();
  return shared;
}

using Step = std::function<void(Draft&)>;

/// What these take apart from their expressions, for whoever counts the thread's steps.
constexpr std::uint64_t steps_per_set = 4000, steps_per_job = 300, steps_per_rule = 20;

}  // namespace

/// Each rule runs once for the first job. One whose inputs hold for the whole set has then written its
/// attributes into the shared ad for good; only the others run for each job.
struct JobMaker::State {
  State(std::shared_ptr<const protocol::Submission> submission, SetIdentity given)
      : index{std::move(submission)}, identity{std::move(given)} {}

  void try_rule(Draft& draft, classad::Ad& shared, std::string_view attributes, Step step) {
    classad::Ad written;
    draft.write_to(written);
    draft.scope().forget_answers();
    step(draft);
    if (draft.scope().holds_until() == index.job_count()) {
      for (const auto& [name, expr] : written.own_attributes()) shared.set(name, expr);
      return;
    }
    for (const std::string_view name : text::split(attributes)) writers.emplace(name, varying.size());
    varying.push_back(std::move(step));
  }

  SetIndex index;
  SetIdentity identity;
  std::shared_ptr<const classad::Ad> parent;
  std::vector<Step> varying;
  /// By attribute, into `varying`.
  std::unordered_multimap<std::string, std::size_t, macro::NameHash, macro::NameEqual> writers;
  ParseCache cache;
};

JobMaker::JobMaker(std::shared_ptr<const protocol::Submission> submission, SetIdentity identity)
    : state_{std::make_unique<State>(std::move(submission), std::move(identity))} {
  State& state = *state_;
  classad::count_steps(steps_per_set + (state.index.submission().ByteSizeLong() / classad::bytes_per_step) +
                       (state.index.names().size() * steps_per_rule));
  const classad::Allowance allowance{max_job_steps};
  auto shared = std::make_shared<classad::Ad>(defaults());
  shared->set("ClusterId", std::int64_t{state.identity.id});
  shared->set("Owner", state.identity.owner);
  shared->set("QDate", to_seconds(state.identity.submitted_at));
  shared->set("EnteredCurrentStatus", to_seconds(state.identity.submitted_at));

  // Most sets have the requirements of one before them.
  thread_local ParseCache first_job_cache;
  Draft draft{state.index, state.identity, 0, first_job_cache};
  for (const auto rules :
       {program_rules(), transfer_rules(), resource_rules(), memory_rules(), policy_rules()}) {
    for (const Rule& rule : rules) state.try_rule(draft, *shared, rule.attributes, rule.apply);
  }
  for (const Command& command : all_commands()) {
    if (command.type == Type::ruled || state.index.spellings_of(command.name).empty()) continue;
    state.try_rule(draft, *shared, command.attribute,
                   [&command](Draft& job) { apply_by_type(job, command); });
  }
  for (const Name* name : state.index.custom_resources()) {
    state.try_rule(draft, *shared, request_attribute(*name),
                   [name](Draft& job) { request_resource(job, *name); });
  }
  for (const Name* name : state.index.custom_attributes()) {
    state.try_rule(draft, *shared, *custom_attribute(name->spelling),
                   [name](Draft& job) { job.set_custom(*name); });
  }
  state.parent = std::move(shared);
}

JobMaker::~JobMaker() = default;

std::uint32_t JobMaker::job_count() const { return state_->index.job_count(); }

const SetIndex& JobMaker::index() const { return state_->index; }

const SetIdentity& JobMaker::identity() const { return state_->identity; }

classad::Ad JobMaker::make(std::uint32_t proc) const { return make_run(proc).first; }

JobMaker::Run JobMaker::make_run(std::uint32_t proc) const {
  classad::count_steps(steps_per_job + (state_->varying.size() * steps_per_rule));
  const classad::Allowance allowance{max_job_steps};
  Draft draft{state_->index, state_->identity, proc, state_->cache};
  classad::Ad ad{state_->parent};
  ad.set("ProcId", std::int64_t{proc});
  draft.write_to(ad);
  for (const Step& step : state_->varying) step(draft);
  return {std::move(ad), draft.scope().holds_until() - proc};
}

std::uint32_t JobMaker::alike(std::uint32_t proc, std::span<const std::string> attributes) const {
  const classad::Allowance allowance{max_job_steps};
  Draft draft{state_->index, state_->identity, proc, state_->cache};
  classad::Ad discarded;
  draft.write_to(discarded);
  for (const std::string& attribute : attributes) {
    if (text::equal_ignoring_case(attribute, "ProcId")) return 1;
    const auto [first, last] = state_->writers.equal_range(attribute);
    for (auto writer = first; writer != last; ++writer) {
      state_->varying[writer->second](draft);
      if (draft.scope().holds_until() == proc + 1) return 1;
    }
  }
  return draft.scope().holds_until() - proc;
}

}  // namespace roost::submit
