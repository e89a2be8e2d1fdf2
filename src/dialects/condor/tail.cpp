#include "dialects/condor/tail.h"

#include <chrono>
#include <cstdio>
#include <thread>

#include <fmt/core.h>

#include "ads/streams.h"
#include "ads/values.h"
#include "client/job_files.h"
#include "client/jobs.h"
#include "dialects/condor/pool_flags.h"
#include "dialects/condor/table.h"
#include "protocol/phases.h"
#include "term/output.h"
#include "text/printable.h"

namespace roost::condor {
namespace {

constexpr auto flags =
    joined(std::to_array<Flag>({
               {"follow", 1, "", "Go on printing until the run ends"},
               {"maxbytes", 1, "<count>", "Start this far from the end; the default is 1024"},
               {"stderr", 1, "", "Print standard error instead of standard output"},
               {"no-stdout", 2, "", "Print only the files named"},
               {"auto-retry", 1, "", "Wait for the job to start"},
           }),
           pool_flags);
constexpr Usage usage{"condor_tail", "[options] <cluster>[.<proc>] [<file>...]", flags};

constexpr std::chrono::milliseconds pause{200};

struct Sighting {
  protocol::SetInfo set;
  classad::Ad ad;
  protocol::JobRecord record;

  bool is_finished() const { return protocol::is_finished(record.phase()); }
  /// Whether a run that is over, or still going on, has opened its files.
  bool has_output() const { return record.run().state().executing_at() != 0; }
};

Sighting look_up(client::Pool& pool, JobId id) {
  protocol::Selection selection;
  client::add_job(selection, id);
  std::optional<Sighting> found;
  for (const auto listing : {client::Listing::queue, client::Listing::history_newest_first}) {
    client::for_each_job(pool, listing, selection, [&](const client::Job& job) {
      found = {job.set(), job.ad(), job.record()};
      return false;
    });
    if (found) return std::move(*found);
  }
  throw std::runtime_error{fmt::format("No such job: {}", to_string(id))};
}

std::string stream_path(const Sighting& job, std::string_view attribute, std::string_view submit_key) {
  std::string path = ads::stream_path(job.ad, attribute);
  if (path == "/dev/null") {
    throw std::runtime_error{
        fmt::format("the job's submit file has no `{} =` line, so that is not kept", submit_key)};
  }
  return path;
}

client::Tail open_file(client::Source source, std::string_view name) {
  if (const auto piece = source(0, 0); piece && !piece->is_there) {
    throw std::runtime_error{fmt::format("Couldn't open {}: No such file or directory, or not a regular file",
                                         text::printable(name))};
  }
  return client::Tail{std::move(source)};
}

std::vector<client::Tail> open_files(const CommandLine& line, const Sighting& job, client::JobFiles& files,
                                     std::span<const std::string_view> names) {
  std::vector<client::Tail> tails;
  if (line.has("stderr")) {
    const std::string path = stream_path(job, "Err", "error");
    tails.push_back(open_file(files.stream(protocol::Stream::error, path), path));
  } else if (!line.has("no-stdout") && names.empty()) {
    const std::string path = stream_path(job, "Out", "output");
    tails.push_back(open_file(files.stream(protocol::Stream::output, path), path));
  }
  for (const std::string_view name : names)
    tails.push_back(open_file(files.file(std::string{name}, ads::string_of(job.ad, "Iwd")), name));
  if (tails.empty()) throw UsageError{"with -no-stdout, give -stderr or a file's name"};
  return tails;
}

void print_news(std::vector<client::Tail>& tails) {
  for (client::Tail& tail : tails) {
    for (std::string bytes; !(bytes = tail.read()).empty();) print_text(bytes);
  }
  term::flush_stdout();
}

}  // namespace

int tail_output(std::span<const std::string_view> arguments) {
  const auto line = CommandLine::parse(usage, arguments);
  if (!line) return 0;
  require_local_pool(*line);
  const std::vector<std::string_view> operands = line->operands();
  const auto pattern = operands.empty() ? std::nullopt : parse_job_pattern(operands.front());
  if (!pattern) throw UsageError{"name a job, as in: condor_tail 12.0"};
  const JobId id{pattern->set, pattern->proc.value_or(0)};
  const auto size = static_cast<std::size_t>(line->number("maxbytes").value_or(1024));

  client::Pool pool;
  if (line->has("follow") || line->has("auto-retry")) pool.outlast_outages();
  Sighting job = look_up(pool, id);
  protocol::PoolInfo info;
  client::JobFiles files{pool, job.set, job.record,
                         [&]() -> const protocol::PoolInfo& { return info = pool.describe(); }};
  for (; !job.has_output(); job = look_up(pool, id)) {
    if (job.is_finished()) throw std::runtime_error{fmt::format("job {} never ran", to_string(id))};
    if (!line->has("auto-retry") && !protocol::has_live_run(job.record)) {
      throw std::runtime_error{
          fmt::format("job {} is not running; -auto-retry waits until it is", to_string(id))};
    }
    std::this_thread::sleep_for(pause);
  }

  files.note(job.record);
  std::vector<client::Tail> tails = open_files(*line, job, files, std::span{operands}.subspan(1));
  for (client::Tail& tail : tails) tail.skip_to_last_bytes(size);
  print_news(tails);
  while (line->has("follow") && (protocol::has_live_run(job.record) || !files.trouble().empty())) {
    std::this_thread::sleep_for(pause);
    job = look_up(pool, id);
    files.note(job.record);
    print_news(tails);
  }
  if (const std::string trouble = files.trouble(); !trouble.empty()) throw std::runtime_error{trouble};
  return 0;
}

}  // namespace roost::condor
