#include "dialects/gridengine/waiting.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <thread>

#include <fmt/core.h>

#include "client/jobs.h"
#include "dialects/gridengine/attributes.h"
#include "protocol/phases.h"
#include "submit/words.h"
#include "term/output.h"

namespace roost::gridengine {
namespace {

volatile std::sig_atomic_t is_interrupted = 0;

/// A second interrupt ends the program, even if nothing answers.
void note_interrupt(int signal) {
  is_interrupted = 1;
  std::signal(signal, SIG_DFL);
}

class Attendant {
 public:
  Attendant(client::Pool& pool, SetId set, const Options& options)
      : pool_{pool}, set_{set}, options_{options} {
    jobs_.add_ranges()->set_set(set);
  }

  bool starts_at_once() {
    fmt::print(stderr, "Waiting for immediate job to be scheduled.\n\n");
    for (bool may_start = !options_.is_held; may_start && is_interrupted == 0;) {
      const protocol::Explanations waiting = pool_.explain(jobs_, false);
      if (waiting.jobs().empty()) {
        fmt::print(stderr, "Your immediate job {} has been successfully scheduled.\n",
                   id_with_tasks(set_, options_));
        return true;
      }
      may_start = waiting.jobs(0).obstacle().kind() == protocol::Obstacle::NONE;
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
    cancel("it could not start at once");
    fmt::print(stderr, "Your qsub request could not be scheduled; try again later.\n");
    return false;
  }

  int await_end() {
    protocol::Watch watch;
    *watch.mutable_selection() = jobs_;
    watch.set_timeout_ms(250);
    pool_.outlast_outages();
    do {
      if (is_interrupted != 0) {
        fmt::print(stderr, "\nInterrupted!\nPlease wait while qsub shuts down.\n");
        cancel("qsub -sync was interrupted");
        return 1;
      }
      const std::uint32_t held = watch.seen().held();
      *watch.mutable_seen() = pool_.watch(watch);
      if (watch.seen().held() > held) tell_of_error();
    } while (protocol::unfinished(watch.seen()) > 0);
    return report();
  }

 private:
  std::string id_of(std::uint32_t proc) const {
    if (!options_.tasks) return std::to_string(set_);
    return fmt::format("{}.{}", set_, options_.tasks->first + proc * options_.tasks->step);
  }

  void cancel(const char* reason) {
    protocol::Act act;
    act.set_verb(protocol::Act::CANCEL);
    *act.mutable_selection() = jobs_;
    act.set_reason(reason);
    pool_.act(act);
  }

  void tell_of_error() {
    if (has_told_of_error_) return;
    client::for_each_stretch(pool_, client::Listing::queue, jobs_, [&](const protocol::Stretch& jobs) {
      has_told_of_error_ = is_in_error(jobs.record());
      if (has_told_of_error_) {
        warn(fmt::format("job {} is in error until `qmod -cj` or `qdel`: {}", id_of(jobs.first()),
                         jobs.record().hold().reason()));
      }
      return !has_told_of_error_;
    });
  }

  /// In the order in which the tasks ended.
  int report() {
    std::optional<int> first_code;
    bool all_exited = true;
    client::for_each_stretch(
        pool_, client::Listing::history_oldest_first, jobs_, [&](const protocol::Stretch& jobs) {
          const protocol::JobRecord& record = jobs.record();
          const bool is_cancelled = record.phase() == protocol::CANCELLED;
          const launch::Exit& exit = is_cancelled ? record.run().state().exit() : record.exit();
          const bool has_exited = exit.has_code() && !is_cancelled;
          all_exited &= has_exited;
          if (has_exited && exit.code() != 0 && !first_code) first_code = exit.code();
          for (std::uint32_t proc = jobs.first(); proc < jobs.first() + jobs.count(); ++proc) {
            if (exit.has_signal()) {
              fmt::print(stderr, "Job {} exited because of signal {}\n", id_of(proc),
                         submit::signal_name(exit.signal()));
            } else if (!has_exited) {
              fmt::print(stderr, "Unable to run job {}\n", id_of(proc));
            } else if (exit.code() != 0 || !options_.is_terse) {
              fmt::print(exit.code() == 0 ? stdout : stderr, "Job {} exited with exit code {}.\n",
                         id_of(proc), exit.code());
            }
          }
          return true;
        });
    return all_exited ? first_code.value_or(0) : 1;
  }

  client::Pool& pool_;
  SetId set_;
  const Options& options_;
  protocol::Selection jobs_;
  bool has_told_of_error_ = false;
};

}  // namespace

void catch_interrupts() {
  for (const int signal : {SIGINT, SIGTERM}) {
    if (std::signal(signal, note_interrupt) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

int attend(client::Pool& pool, const protocol::SetInfo& set, const Options& options) {
  term::flush_stdout();
  Attendant attendant{pool, set.id(), options};
  if (options.is_immediate && !attendant.starts_at_once()) return 1;
  return options.is_awaited ? attendant.await_end() : 0;
}

std::string id_with_tasks(SetId id, const Options& options) {
  if (!options.tasks) return std::to_string(id);
  return fmt::format("{}.{}-{}:{}", id, options.tasks->first, options.tasks->last, options.tasks->step);
}

}  // namespace roost::gridengine
