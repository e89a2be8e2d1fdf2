#include "dagman/submitter.h"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "ads/values.h"
#include "submit/job_maker.h"
#include "text/strings.h"

namespace roost::dagman {
namespace {

constexpr std::size_t first_bundle = 16, largest_bundle = 256, most_bundle_bytes = 4 << 20;
/// Nodes often share a file, and so its warnings.
constexpr std::uint32_t most_warnings = 100;
constexpr Duration first_pause = std::chrono::seconds{1};
constexpr std::uint32_t most_doublings = 4;

/// As Pegasus marks its jobs.
std::string tag_of(const client::Bundle::Added& added) {
  const classad::Ad job = submit::JobMaker{added.submission, {}}.make(0);
  const std::string name = ads::string_of(job, "job_tag_name");
  std::string tag =
      ads::string_of(job, name.empty() ? "pegasus_site" : name.substr(name.starts_with('+') ? 1 : 0));
  std::ranges::replace_if(tag, text::is_blank, '_');
  return tag;
}

}  // namespace

Submitter::Submitter(const dag::Options& options, const dag::Dag& dag, const QueuedJob& driver, Plan& plan,
                     PoolLink& pool, Diary& diary, DebugLog& log)
    : dag_{dag},
      nodes_{options, dag, driver},
      plan_{plan},
      pool_{pool},
      diary_{diary},
      log_{log},
      bundle_size_{first_bundle} {}

/// Returns how many jobs it has. With none, it has failed.
std::uint32_t Submitter::add(NodeIndex node, client::Bundle& bundle) {
  try {
    const client::Bundle::Added added = nodes_.add(node, plan_, bundle);
    for (const macro::Diagnostic& warning : added.warnings) {
      if (++warnings_ <= most_warnings)
        log_.say(DebugLog::normal, "Submit warning: " + macro::render(warning));
    }
    if (!dag_.jobstate_log.empty()) diary_.set_tag(node, tag_of(added));
    return added.jobs;
  } catch (const client::PoolStopped&) {
    throw;
  } catch (const std::runtime_error& error) {
    plan_.on_submit_failed(node, error.what());
    return 0;
  }
}

/// `nodes` begins with one that is out already, and ends with those that are in the bundle.
void Submitter::gather(client::Bundle& bundle, std::vector<NodeIndex>& nodes) {
  std::uint32_t jobs = 0;
  for (std::size_t read = 1;; ++read) {
    const std::uint32_t more = add(nodes.back(), bundle);
    if (more == 0) nodes.pop_back();
    jobs += more;
    if (read >= bundle_size_ || bundle.bytes() >= most_bundle_bytes) return;
    const std::optional<NodeIndex> next = plan_.next_to_submit(jobs);
    if (!next) return;
    nodes.push_back(*next);
  }
}

bool Submitter::submit_some(Time now) {
  if (next_attempt_ > now && plan_.census().totals().completed == completed_at_refusal_) return false;
  next_attempt_.reset();
  const std::optional<NodeIndex> first = plan_.next_to_submit(0);
  if (!first) return false;
  std::vector<NodeIndex> nodes{*first};
  bool is_pool_well = false;
  const std::optional<std::string> trouble = pool_.attempt([&](client::Pool& pool) {
    client::Bundle bundle{pool};
    is_pool_well = bundle.pool().trouble().empty();
    gather(bundle, nodes);
    if (nodes.empty()) return;
    const protocol::Sets sets = bundle.send();
    for (int i = 0; i < sets.sets_size(); ++i)
      plan_.on_submitted(nodes[i], sets.sets(i).id(), sets.sets(i).job_count());
  });
  if (trouble) {
    // A limit on what a user may queue is lifted by our own jobs' ends.
    recover(std::move(nodes), *trouble, !is_pool_well || plan_.count(NodeStatus::queued) > 0);
  } else {
    refusals_ = 0;
    bundle_size_ = std::min(bundle_size_ * 2, largest_bundle);
  }
  return true;
}

void Submitter::recover(std::vector<NodeIndex> nodes, const std::string& trouble, bool is_passing) {
  // It may be only the answer that was lost.
  for (const NodeSet& set : pool_.sets_after(plan_.progress().last_set, plan_.progress().driver)) {
    const std::optional<NodeIndex> node = dag_.find(set.node);
    if (node && std::erase(nodes, *node) > 0) plan_.on_submitted(*node, set.info.id(), set.info.job_count());
  }
  bundle_size_ = 1;
  if (nodes.size() == 1 && !is_passing && ++refusals_ >= dag_.settings.max_submit_attempts) {
    refusals_ = 0;
    return plan_.on_submit_failed(nodes.front(), trouble);
  }
  for (const dag::NodeIndex node : nodes | std::views::reverse) plan_.put_back(node);
  if (nodes.size() != 1) return;  // One at a time may be taken.
  const Duration pause = first_pause * (1 << std::min(refusals_ - std::min(refusals_, 1U), most_doublings));
  next_attempt_ = current_time() + pause;
  completed_at_refusal_ = plan_.census().totals().completed;
  if (std::exchange(last_trouble_, trouble) != trouble)
    log_.say(DebugLog::error,
             fmt::format("ERROR: submit attempt failed, and will be made again: {}", trouble));
}

}  // namespace roost::dagman
