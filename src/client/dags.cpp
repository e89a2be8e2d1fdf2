#include "client/dags.h"

#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <thread>

#include <fmt/core.h>

#include "ads/values.h"
#include "client/jobs.h"
#include "dag/progress.h"
#include "dag/rescue.h"
#include "macro/input.h"
#include "os/exists.h"
#include "os/lock.h"
#include "os/spawn.h"
#include "protocol/phases.h"
#include "submit/words.h"
#include "text/printable.h"

namespace roost::client {
namespace {

using namespace std::chrono_literals;

/// Tools know a DAG by the second, in its job's Cmd and among the processes.
constexpr std::string_view own_name = "roost-dag", usual_name = "condor_dagman";
constexpr auto glance = 20ms, time_to_leave = 5000ms;

struct QueuedDriver {
  JobId id;
  bool is_cancelled = false;
};

bool drives(const classad::Ad& job, const std::string& file) try {
  const std::string its_file =
      macro::resolve_path(ads::string_of(job, "Iwd"), options_of_driver(job).files.front());
  return std::filesystem::weakly_canonical(its_file) == std::filesystem::weakly_canonical(file);
} catch (const std::runtime_error&) {
  return false;
}

std::optional<QueuedDriver> queued_driver(Pool& pool, const std::string& file) {
  protocol::Selection drivers;
  const protocol::Sets queued = pool.queued_sets(pool.caller().name);
  for (const protocol::SetInfo& set : queued.sets()) {
    if (is_dag_driver(set) && set.finished_at() == 0) add_job(drivers, {set.id(), 0});
  }
  std::optional<QueuedDriver> found;
  if (drivers.ranges().empty()) return found;
  for_each_job(pool, Listing::queue, drivers, [&](const Job& job) {
    const protocol::Phase phase = job.record().phase();
    if (!protocol::is_finished(phase) && drives(job.ad(), file))
      found = {job.id(), phase == protocol::CANCELLING};
    return !found;
  });
  return found;
}

bool is_ending(const QueuedDriver& driver, const dag::Options& options) {
  if (driver.is_cancelled) return true;
  const dag::Progress progress = dag::read_progress(dag::progress_path(options), {});
  return progress.driver == driver.id.set && progress.exit_status;
}

void refuse_queued_driver(const dag::Options& options, Pool& pool) {
  const std::string& file = options.files.front();
  const auto deadline = std::chrono::steady_clock::now() + time_to_leave;
  while (const std::optional<QueuedDriver> driver = queued_driver(pool, std::filesystem::absolute(file))) {
    if (!is_ending(*driver, options) || std::chrono::steady_clock::now() >= deadline) {
      throw std::runtime_error{fmt::format("{} is already running, as job {}; wait for that{}",
                                           text::printable(file), to_string(driver->id),
                                           driver->is_cancelled ? " to end" : ", or cancel it")};
    }
    std::this_thread::sleep_for(glance);
  }
}

}  // namespace

bool is_dag_driver(const protocol::SetInfo& set) {
  const std::string_view command = set.command(), program = command.substr(0, command.find(' '));
  return set.job_count() == 1 && (program == own_name || program == usual_name);
}

dag::Options options_of_driver(const classad::Ad& job) {
  const std::vector<std::string> words = submit::job_arguments(job);
  return dag::from_arguments(std::vector<std::string_view>{words.begin(), words.end()});
}

std::vector<protocol::SetInfo> descendants(Pool& pool, SetId set) {
  std::vector<protocol::SetInfo> found;
  std::vector<SetId> parents{set};
  while (!parents.empty()) {
    protocol::ListSets request;
    request.set_parent(parents.back());
    parents.pop_back();
    protocol::Sets children = pool.list_sets(request);
    for (protocol::SetInfo& child : *children.mutable_sets()) {
      if (child.parent() != request.parent()) continue;
      if (is_dag_driver(child)) parents.push_back(child.id());
      found.push_back(std::move(child));
    }
  }
  return found;
}

CheckedDag check_dag(const dag::Options& options) {
  CheckedDag checked{dag::read(options)};
  if (!options.forces || options.rescue_from > 0 || !options.save_file.empty())
    checked.starting_point = dag::starting_point(options, checked.dag.settings);
  if (!checked.starting_point.empty()) dag::resume(checked.dag, checked.starting_point);
  for (const macro::Diagnostic& warning : checked.dag.warnings)
    fmt::print(stderr, "{}\n", macro::render(warning));
  return checked;
}

void refuse_second_driver(const dag::Options& options, Pool* pool) {
  const std::string& file = options.files.front();
  if (pool != nullptr) refuse_queued_driver(options, *pool);
  const std::string lock = dag::SideFiles{options}.lock;
  if (os::exists(lock) && os::lock_holder(lock)) {
    throw std::runtime_error{
        fmt::format("{} is already running: a driver has {}", text::printable(file), text::printable(lock))};
  }
}

void forget_earlier_runs(const dag::Options& options) {
  const dag::SideFiles files{options};
  for (const std::string& path : {files.submit, files.log, files.output, files.error, files.metrics})
    std::filesystem::remove(path);
  if (!options.recovers) {
    for (const std::string& path : {files.nodes_log, files.lock, dag::progress_path(options)})
      std::filesystem::remove(path);
  }
  dag::retire_rescue_files(options, options.rescue_from);
}

std::string driver_program() { return os::sibling_program(own_name); }

dag::DriverJob new_driver_job() {
  const std::string link = os::sibling_program(usual_name);
  return {.program = ::access(link.c_str(), X_OK) == 0 ? link : driver_program()};
}

Submitted submit_dag(Pool& pool, const dag::Options& options, const dag::Dag& dag,
                     const dag::DriverJob& job) {
  const dag::SideFiles files{options};
  os::write_file(files.submit, dag::submit_file_text(options, dag, job));
  std::filesystem::remove(files.halt);
  try {
    std::vector<Submitted> sets =
        submit_file(pool, {.file = files.submit}, {.single_set = true, .max_jobs = 1});
    if (sets.empty()) throw std::runtime_error{"the lines that were added leave no job to submit"};
    return std::move(sets.front());
  } catch (const std::runtime_error&) {
    ::unlink(files.submit.c_str());
    throw;
  }
}

}  // namespace roost::client
