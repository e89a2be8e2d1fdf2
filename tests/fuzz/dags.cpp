// A DAG, with the files beside it: job.dag.rescue001, job.dag.progress and job.dag.condor.sub.
#include <cstdlib>

#include "dag/graphviz.h"
#include "dag/progress.h"
#include "dag/rescue.h"
#include "dag/submit_file.h"
#include "dagman/diary.h"
#include "dagman/driver.h"
#include "dagman/scripts.h"
#include "dagman/side_file.h"
#include "files.h"
#include "os/file.h"
#include "service.h"
#include "target.h"
#include "traps.h"

namespace roost::fuzz {
namespace {

void try_dag(std::string_view input) {
  unpack_as("job.dag", input);
  dag::Options options{.files = {"job.dag"}};
  dag::Dag dag;
  if (!accepts([&] { dag = dag::read(options); })) return;
  expect(dag.graph.in_order().size() == dag.graph.vertex_count(), "a DAG that is accepted has no cycle");
  for (const macro::Diagnostic& warning : dag.warnings) macro::render(warning);
  for (const dag::Node& node : dag.nodes) dag.variables(node);
  dag::to_graphviz(dag, [](dag::NodeIndex) { return dag::Look{}; });
  accepts([&] { dag::keep_throttles(options, dag::SideFiles{options}.submit); });
  accepts([&] { dag::submit_file_text(options, dag, {.program = "/bin/true"}); });
  accepts([&] { dag::resume(dag, dag::rescue_path(options, 1)); });

  accepts([&] {
    const std::string path = dag::progress_path(options);
    const dag::Progress progress = dag::read_progress(path, dag);
    if (progress.driver == 0) return;
    const std::string text = dag::progress_text(progress, dag);
    os::write_file(path, text);
    expect_same(dag::progress_text(dag::read_progress(path, dag), dag), text, "progress reads back the same");
  });
}

/// Takes a plan through the driver's turns. Each byte of `choices` decides what happens next. After the last,
/// everything succeeds, and the DAG must come to its end.
class Rehearsal {
 public:
  Rehearsal(const dag::Options& options, const dag::Dag& dag, std::string_view choices)
      : options_{options}, dag_{dag}, choices_{choices}, log_{"job.dag.dagman.out", 3} {
    take_over();
  }

  void run() {
    for (int turn = 0; turn < most_turns && !plan_->progress().exit_status; ++turn) {
      plan_->advance(is_halted_ && !choices_.empty());
      if (plan_->progress().exit_status) break;
      bool has_acted = carry_out();
      hand_out();
      has_acted |= carry_out();
      const bool has_work = !scripts_.empty() || !plan_->census().sets().empty() || plan_->next_deadline();
      expect(has_acted || has_work || !choices_.empty(), "a DAG with nothing under way ends");
      choices_.empty() ? succeed() : take_event();
    }
    carry_out();
  }

 private:
  static constexpr int most_turns = 200;

  unsigned choose(std::size_t bound) {
    if (choices_.empty()) return 0;
    const auto choice = static_cast<unsigned char>(choices_.front());
    choices_.remove_prefix(1);
    return choice % bound;
  }

  void take_over() {
    const std::string path = dag::progress_path(options_);
    dag::Progress progress = dag::read_progress(path, dag_);
    progress.driver = 1;
    scripts_.clear();
    plan_.emplace(dag_, std::move(progress));
    journal_.emplace(dag_, path);
    diary_.emplace(options_, dag_, log_);
  }

  bool carry_out() {
    const dagman::Effects effects = plan_->take_effects();
    if (effects.kills_scripts) scripts_.clear();
    diary_->tell(effects.happenings);
    if (effects.writes_rescue) diary_->tell_failures(*plan_);
    std::ignore = journal_->record(plan_->progress(), effects, now_);
    for (dag::NodeIndex index = 0; index < dag_.nodes.size(); ++index) {
      const dag::NodeProgress& node = plan_->progress().nodes[index];
      const auto jobs = plan_->census().sets().find(node.set);
      expect(node.status != dag::NodeStatus::queued ||
                 (jobs != plan_->census().sets().end() && jobs->second.node == index),
             "a node that is queued has jobs");
    }
    return !effects.changed.empty() || !effects.happenings.empty() || effects.has_new_status;
  }

  void hand_out() {
    while (const auto script = plan_->next_script(now_))
      dagman::words_of(dag_, *plan_, scripts_.emplace_back(*script));
    while (const auto node = plan_->next_to_submit(0)) {
      while (plan_->census().sets().contains(++last_set_)) continue;
      const unsigned choice = choose(8);
      if (choice < 6) plan_->on_submitted(*node, last_set_, 1 + choice / 2);
      if (choice == 6) plan_->on_submit_failed(*node, "refused");
      if (choice == 7) plan_->put_back(*node);
    }
  }

  void take_event() {
    switch (choose(16)) {
      case 0: return take_over();
      case 1: return plan_->on_removal();
      case 2: is_halted_ = !is_halted_; return;
      case 3: now_ += std::chrono::minutes{1}; return;
      case 4:
      case 5:
      case 6:
      case 7: return end_script(static_cast<int>(choose(5)));
      default: return move_jobs();
    }
  }

  void end_script(int result) {
    if (scripts_.empty()) return;
    const auto script = scripts_.begin() + choose(scripts_.size());
    const dagman::ScriptRun ended = *script;
    scripts_.erase(script);
    plan_->on_script_ended(ended, result, {}, now_);
  }

  void move_jobs() {
    const auto& sets = plan_->census().sets();
    if (sets.empty()) return;
    const bool is_left_to_succeed = choices_.empty();
    const auto& [set, jobs] = *std::next(sets.begin(), choose(sets.size()));
    protocol::Stretch news;
    news.set_set(set);
    news.set_first(choose(2));
    news.set_count(static_cast<std::uint32_t>(jobs.phases.size()));
    protocol::JobRecord& record = *news.mutable_record();
    record.set_phase(is_left_to_succeed ? protocol::SUCCEEDED
                                        : static_cast<protocol::Phase>(choose(protocol::Phase_ARRAYSIZE)));
    record.mutable_exit()->set_code(static_cast<int>(choose(3)));
    plan_->on_news(news);
  }

  void succeed() {
    now_ = plan_->next_deadline().value_or(now_);
    scripts_.empty() ? move_jobs() : end_script(0);
  }

  const dag::Options& options_;
  const dag::Dag& dag_;
  std::string_view choices_;
  dagman::DebugLog log_;
  std::optional<dagman::Plan> plan_;
  std::optional<dagman::Journal> journal_;
  std::optional<dagman::Diary> diary_;
  std::vector<dagman::ScriptRun> scripts_;
  SetId last_set_ = 1;
  Time now_;
  bool is_halted_ = false;
};

/// The first line has the choices.
void try_plan(std::string_view input) {
  constexpr std::size_t most_nodes = 100;
  const auto [choices, files] = cut_line(input);
  unpack_as("job.dag", files);
  const dag::Options options{.files = {"job.dag"}};
  accepts([&] {
    dag::Dag dag = dag::read(options);
    accepts([&] { dag::resume(dag, dag::rescue_path(options, 1)); });
    const bool may_never_end = std::ranges::count(dag.categories, 0U, &dag::Category::max_jobs) > 0;
    if (dag.nodes.size() <= most_nodes && !may_never_end) Rehearsal{options, dag, choices}.run();
  });
}

/// All of roost-dag, as the pool's one held job. Its scripts cannot be started.
void try_driver(std::string_view input) {
  unpack_as("job.dag", input);
  unpack_as("job.ad", "ClusterId = 3\n");
  ::setenv("_CONDOR_JOB_AD", "job.ad", 1);
  serve_fresh_pool();
  const WhenIdle awaits_news{[] { return false; }};
  accepts([] { dagman::run_driver(std::array<std::string_view, 2>{"-Dag", "job.dag"}); });
}

const Target dag_files{"dag", try_dag};
const Target dag_plan{"dag-plan", try_plan};
const Target dag_driver{"dag-driver", try_driver};

}  // namespace
}  // namespace roost::fuzz
