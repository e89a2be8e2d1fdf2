#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <stdexcept>
#include <thread>
#include <tuple>

#include <fmt/core.h>

#include "engines/landing.h"
#include "engines/visit.h"
#include "text/strings.h"

namespace roost::engines {
namespace {

using namespace std::chrono_literals;
using protocol::Voyage;
using protocol::VoyageReport;

constexpr Shell::Limits limits{.silence = 2min, .in_all = 8min};
constexpr auto longest_wait_for_lock = 1min;

/// On a local disk, and gone after a reboot, as its holder is.
std::string lock_path(const protocol::Outlet& outlet) {
  return fmt::format("/tmp/roost-overflow-{}-{}.lock", ::geteuid(), outlet.tag());
}

/// Waits for the voyage of a controller that has died, since it may still be submitting. Returns no file if
/// there can be no lock. Then that voyage's jobs are found, and cancelled, by a later listing.
os::File take_turn(const protocol::Outlet& outlet) {
  const std::string path = lock_path(outlet);
  const auto give_up_at = Shell::Clock::now() + longest_wait_for_lock;
  while (true) {
    os::File lock{::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600)};
    struct stat status{};
    if (!lock || ::fstat(lock.fd(), &status) != 0 || status.st_uid != ::geteuid()) return {};
    if (::flock(lock.fd(), LOCK_EX | LOCK_NB) == 0) {
      ::futimens(lock.fd(), nullptr);
      return lock;
    }
    // A command that hangs has nobody to end it if its voyage was killed.
    const bool is_forsaken = std::chrono::seconds{std::time(nullptr) - status.st_mtime} > limits.in_all;
    if (is_forsaken && ::unlink(path.c_str()) == 0) continue;
    if (Shell::Clock::now() > give_up_at)
      throw std::runtime_error{"an earlier call to the cluster has yet to end"};
    std::this_thread::sleep_for(100ms);
  }
}

/// The prefix may name a file by a relative path.
void return_to_working_folder(const protocol::Route& route) {
  for (const std::string& entry : route.environment()) {
    if (entry.starts_with("PWD=")) std::ignore = ::chdir(entry.substr(4).c_str());
  }
}

/// One refusal stands for the rest: they are all alike.
void submit_all(const Voyage& voyage, const Engine& engine, Depot& depot, VoyageReport& report) {
  if (voyage.submits().empty()) return;
  int done = 0;
  try {
    depot.stock_agent();
    for (const protocol::Ticket& ticket : voyage.submits()) {
      depot.store(ticket);
      report.mutable_submitted(done)->set_job(engine.submit(depot, ticket.allocation()));
      ++done;
    }
  } catch (const std::runtime_error& refusal) {
    for (; done < report.submitted_size(); ++done)
      report.mutable_submitted(done)->set_refusal(refusal.what());
  }
}

void sweep_all(const Voyage& voyage, const Engine& engine, Depot& depot, VoyageReport& report) {
  for (const std::uint64_t allocation : voyage.ended()) {
    const std::string ending = engine.ending(depot, allocation);
    VoyageReport::LastWords& words = *report.add_last_words();
    words.set_allocation(allocation);
    words.set_text(end_of(fmt::format("{}\n{}", depot.sweep(allocation), ending)));
  }
  if (voyage.is_last()) depot.abandon();
}

void sail(const Voyage& voyage, VoyageReport& report) {
  const protocol::Outlet& outlet = voyage.outlet();
  // It goes into file names and commands as it is.
  if (outlet.tag().empty() ||
      !std::ranges::all_of(outlet.tag(), [](char c) { return text::is_letter(c) || text::is_digit(c); })) {
    throw std::runtime_error{"the outlet has no proper tag"};
  }
  const std::unique_ptr<Engine> engine = make_engine(outlet);
  const os::File lock = take_turn(outlet);
  return_to_working_folder(outlet.route());
  Shell shell{outlet.route(), limits, lock.fd()};
  prepare(shell, *engine, outlet.route().commands());
  engine->require_same_queue(shell);
  Depot depot{shell, outlet};

  const std::vector<std::string> cancels{voyage.cancels().begin(), voyage.cancels().end()};
  const Outcome cancelled = cancels.empty() ? Outcome{} : engine->cancel(shell, cancels);
  submit_all(voyage, *engine, depot, report);
  sweep_all(voyage, *engine, depot, report);
  KnownJobs known;
  for (const auto& [allocation, job] : voyage.jobs()) known[job] = allocation;
  for (const VoyageReport::Submitted& each : report.submitted()) known[each.job()] = each.allocation();
  known.erase("");
  for (Listed& job : engine->list(shell, known)) {
    const bool lives_on = job.state() != Listed::ENDING && job.state() != Listed::GONE;
    if (cancelled.status != 0 && lives_on && std::ranges::count(cancels, job.job()) > 0)
      report.set_trouble(cancelled.complaint("the cancel"));
    *report.add_listed() = std::move(job);
  }
  report.set_is_whole(true);
}

}  // namespace

VoyageReport make_voyage(const Voyage& voyage) {
  VoyageReport report;
  for (const protocol::Ticket& ticket : voyage.submits())
    report.add_submitted()->set_allocation(ticket.allocation());
  try {
    sail(voyage, report);
  } catch (const std::exception& error) {
    report.set_trouble(error.what());
    for (VoyageReport::Submitted& each : *report.mutable_submitted()) {
      if (each.job().empty() && each.refusal().empty()) each.set_refusal(error.what());
    }
  }
  if (voyage.is_last()) ::unlink(lock_path(voyage.outlet()).c_str());
  return report;
}

}  // namespace roost::engines
