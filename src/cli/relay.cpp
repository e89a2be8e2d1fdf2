#include "cli/relay.h"

#include <algorithm>

#include "ads/streams.h"
#include "ads/values.h"
#include "cli/wording.h"
#include "protocol/phases.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

// Files are polled, since that also works on NFS. The end of the job is not: the daemon answers at once.
constexpr std::uint32_t shortest_pause_ms = 10;
constexpr std::uint32_t longest_pause_ms = 250;

}  // namespace

std::string stream_path(const Job& job, Stream stream) {
  std::string path = ads::stream_path(job.ad, stream == Stream::output ? "Out" : "Err");
  if (job.record.has_run() && ads::integer_of(job.ad, "ExpandsSlotMacros") == 1) {
    path = text::replace_all(path, "$$(Machine)", job.record.run().node());
    path = text::replace_all(path, "$$(DOLLARDOLLAR)", "$$");
  }
  return path == "/dev/null" ? "" : path;
}

bool has_executed(const protocol::JobRecord& record) {
  return record.run().state().executing_at() != 0 || record.completions() > 0;
}

bool is_under_way(const protocol::JobRecord& record) {
  return protocol::has_live_run(record) ||
         !(protocol::is_finished(record.phase()) || record.phase() == protocol::HELD);
}

Relay::Relay(Jobs& jobs, Job job)
    : jobs_{jobs},
      job_{std::move(job)},
      files_{jobs.pool(), job_.set, job_.record,
             [&]() -> const protocol::PoolInfo& { return jobs.pool_info(); }} {}

void Relay::connect(Stream stream, Sink sink, std::optional<std::uint64_t> last_lines) {
  const std::string path = stream_path(job_, stream);
  if (path.empty() || std::ranges::count(channels_, path, &Channel::path) > 0) return;
  channels_.push_back({path, client::Tail{files_.stream(stream, path)}, std::move(sink)});
  if (last_lines && has_executed(job_.record)) channels_.back().tail.skip_to_last_lines(*last_lines);
}

void Relay::drain() {
  pass_on_news();
  if (const std::string trouble = files_.trouble(); !trouble.empty()) throw std::runtime_error{trouble};
}

bool Relay::pass_on_news() {
  if (!has_executed(job_.record)) return false;
  bool found_any = false;
  // The streams take turns, so that a flood on one does not hold up the other.
  for (bool found = true; found; found_any |= found) {
    found = false;
    for (Channel& channel : channels_) {
      const std::string piece = channel.tail.read();
      if (piece.empty()) continue;
      channel.sink(piece);
      found = true;
    }
    if (between_) between_();
  }
  return found_any;
}

void Relay::follow(const std::function<void()>& between) {
  between_ = between;
  protocol::Watch watch;
  *watch.mutable_selection() = to_message({job_.id.set, job_.id.proc, job_.id.proc + 1});
  // The record is older than the read that follows it, so nothing is written after the last read.
  for (bool found = pass_on_news(), has_told = false; is_under_way(job_.record) || !files_.trouble().empty();
       found = pass_on_news()) {
    if (const std::string trouble = files_.trouble(); !trouble.empty() && !std::exchange(has_told, true))
      hint(trouble + ". Waiting for that to pass.");
    if (between_) between_();
    watch.set_timeout_ms(found ? shortest_pause_ms
                               : std::clamp(watch.timeout_ms() * 2, shortest_pause_ms, longest_pause_ms));
    watch.clear_seen();
    protocol::Counts& seen = *watch.mutable_seen();
    if (!protocol::is_finished(job_.record.phase())) protocol::count(seen, job_.record, 1);
    jobs_.pool().watch(watch);
    job_ = jobs_.fetch(job_.id);
    files_.note(job_.record);
  }
}

}  // namespace roost::cli
