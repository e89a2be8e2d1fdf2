#include "cli/advice.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "cli/wording.h"
#include "client/outsiders.h"
#include "client/reasons.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

/// A few jobs that are slowed by too few cores cost less than all of them booking too many.
constexpr double most_jobs = 0.9;
/// Of a card's time.
constexpr double hardly_any = 0.05;
/// A job that was stopped tells only that it needs more.
constexpr double after_a_stop = 2;

std::int64_t whole(double amount) { return static_cast<std::int64_t>(std::ceil(amount)); }
std::string size(double mib) { return text::format_size(whole(mib * 1024), text::SizeUnit::kib); }

/// 256, 320, 384, 448, 512, 640 and so on.
std::int64_t round_size(double mib) {
  constexpr double smallest = 32;
  return whole(round_up(std::max(mib, smallest), 2));
}

/// No more than there is, unless that is too little anyway or is unknown.
std::int64_t within(std::int64_t amount, double there_is, double used) {
  return there_is > used ? std::min(amount, whole(there_is)) : amount;
}

/// For a peak that is held to a limit.
std::int64_t enough_for(const Measure& measure) {
  if (static_cast<double>(measure.to_try) > measure.used.most()) return measure.to_try;
  return std::max(memory_for(measure.used.most()), round_size(after_a_stop * measure.stopped_at));
}

std::int64_t round_time(double seconds) {
  constexpr std::int64_t minute = 60, hour = 3600;
  const std::int64_t step = seconds > hour ? hour : seconds > 10 * minute ? 10 * minute : minute;
  return std::max<std::int64_t>(whole(seconds / static_cast<double>(step)), 1) * step;
}

/// Where a few jobs need far more than the rest: the request for a first try that books least in all, with
/// `top` for the second try of those that it is too little for. Otherwise it is `top`.
std::int64_t first_try(const Measure& memory, std::int64_t top) {
  constexpr double worth_a_retry = 0.7, least_saving = 64;
  const auto jobs = static_cast<double>(memory.used.count()), second = static_cast<double>(top);
  std::int64_t best = top;
  double best_cost = std::min(worth_a_retry * second, second - least_saving);
  for (const double share : {0.8, 0.85, 0.9, 0.95, 0.99}) {
    const std::int64_t request = memory_for(memory.used.quantile(share));
    const auto again =
        static_cast<double>(std::max(memory.used.count_above(static_cast<double>(request)), memory.stopped));
    const double cost = static_cast<double>(request) + second * again / jobs;
    if (again == 0 || cost >= best_cost) continue;
    best = request;
    best_cost = cost;
  }
  return best;
}

bool varies(const Distribution& amounts) { return amounts.least() != amounts.most(); }

class Adviser {
 public:
  explicit Adviser(const Survey& survey) : survey_{survey} {}

  Advice advise() && {
    tell_of_jobs();
    if (survey_.time.used.empty()) return std::move(advice_);
    advise_on_cores();
    advise_on_memory();
    advise_on_disk();
    advise_on_gpus();
    advise_on_time();
    return std::move(advice_);
  }

 private:
  void ask(std::string_view command, std::string_view flag, std::string_view amount) {
    advice_.lines.push_back(fmt::format("{} = {}", command, amount));
    advice_.flags.push_back(fmt::format("--{} {}", flag, amount));
  }

  void say(std::string sentence) { advice_.notes.push_back(std::move(sentence)); }

  /// "3 jobs were" or "1 job was"
  static std::string jobs(std::uint64_t count, std::string_view one, std::string_view many) {
    return fmt::format("{} {}", text::counted(count, "job"), count == 1 ? one : many);
  }

  void tell_of_stops(const Measure& measure, std::string_view what, std::string_view at) {
    if (measure.stopped == 0) return;
    say(fmt::format("{} stopped for lack of {}, at {}. That is only a lower bound, so {} is a guess.",
                    jobs(measure.stopped, "was", "were"), what, at,
                    measure.to_try > 0 ? typed_size(enough_for(measure)) : "twice as much"));
  }

  void tell_of_jobs() {
    if (survey_.failed_at_once > 0)
      say(jobs(survey_.failed_at_once, "failed at once, and is", "failed at once, and are") + " left out.");
    if (survey_.ended == 0 && !survey_.time.used.empty()) {
      say("No job has run to its end, so the jobs may need more than they have used so far.");
    } else if (survey_.running > 0) {
      say(jobs(survey_.running, "still runs, and counts", "still run, and count") + " with the use so far.");
    }
    if (survey_.too_short > 0)
      say(jobs(survey_.too_short, "was", "were") + " too short to measure the use of cores.");
    if (varies(survey_.cpus.asked) || varies(survey_.gpus.asked) ||
        (survey_.gpu_memory_request > 0 && varies(survey_.gpu_memory.asked)) ||
        (varies(survey_.memory.asked) && !survey_.is_auto))
      say("The jobs did not all ask for the same. To see some of them alone, name them, as in 12.0-9.");
  }

  void advise_on_cores() {
    const Measure& cpus = survey_.cpus;
    const double asked = std::max(cpus.asked.most(), 1.0), used = cpus.used.quantile(most_jobs);
    const double threads = survey_.threads.used.quantile(0.5);
    // A shell, a helper thread or a core's second thread is no crowd.
    const bool is_crowded = threads >= 2 * asked + 2;
    const std::int64_t cores = cpus.used.empty() ? whole(asked) : cores_for(used);
    ask("request_cpus", "cpus", std::to_string(cores));
    if (!is_crowded) return;
    say(fmt::format(
        "A typical job had {} threads on {}. {}", threads, client::measured_cpus(asked),
        used >= 0.75 * asked
            ? "They had to take turns: ask for more cores, or tell the program to start fewer threads."
            : "They did not keep that busy, so more cores may not help."));
  }

  void advise_on_memory() {
    const Measure& memory = survey_.memory;
    if (survey_.is_auto) {
      if (memory.stopped > 0)
        say(fmt::format("{} stopped for lack of memory, at {}. That is only a lower bound.",
                        jobs(memory.stopped, "was", "were"), size(memory.stopped_at)));
      return ask("request_memory", "memory", "auto");
    }
    if (memory.used.empty() && memory.stopped == 0) return;
    const std::int64_t top = within(enough_for(memory), survey_.machine_memory, memory.used.most());
    const std::int64_t first = memory.used.empty() ? top : first_try(memory, top);
    tell_of_stops(memory, "memory", size(memory.stopped_at));
    if (first == top) {
      if (memory.stopped > 0) say("With request_memory = auto, roost finds the amount by itself.");
      return ask("request_memory", "memory", typed_size(top));
    }
    advice_.lines.push_back("request_memory = " + typed_size(first));
    advice_.lines.push_back("retry_request_memory = " + typed_size(top));
    advice_.flags.emplace_back("--memory auto");
    const std::uint64_t hungry =
        std::max(memory.used.count_above(static_cast<double>(first)), memory.stopped);
    say(
        fmt::format("{} far more memory than the rest. Let {} run again with more, or use request_memory = "
                    "auto. If a job must not start twice, ask for {}.",
                    jobs(hungry, "needs", "need"), hungry == 1 ? "it" : "those", typed_size(top)));
  }

  void advise_on_disk() {
    constexpr double trifle = 16;
    const Measure& disk = survey_.disk;
    if (disk.used.empty() || (!disk.is_stated && disk.used.most() < trifle)) return;
    tell_of_stops(disk, "scratch space", size(disk.stopped_at));
    if (!disk.is_stated)
      say("Without request_disk, only the files that a job leaves in its scratch folder are measured.");
    ask("request_disk", "disk", typed_size(enough_for(disk)));
  }

  void keep_gpu_memory() {
    const double asked = std::max(survey_.gpu_memory_request, survey_.gpu_memory.asked.most());
    if (survey_.gpu_memory_request > 0) ask("request_gpu_memory", "gpu-memory", typed_size(whole(asked)));
  }

  void advise_on_gpus() {
    const Measure &gpus = survey_.gpus, &memory = survey_.gpu_memory;
    if (gpus.asked.empty()) return;
    if (memory.used.empty() && gpus.used.empty()) {
      say("The use of GPUs was not measured: the jobs were too short, or the cards are only declared.");
      ask("request_GPUs", "gpus",
          format_fraction(gpus.asked.most() < 1 ? gpus.asked.most() : std::ceil(gpus.asked.most())));
      return keep_gpu_memory();
    }
    if (memory.used.most() == 0 && gpus.used.most() == 0) {
      say("No job was seen to use its GPU. If they should, check that the program finds the card.");
      return ask("request_GPUs", "gpus", "0");
    }

    const double cards = std::ceil(gpus.asked.most()), load = gpus.used.quantile(most_jobs);
    ask("request_GPUs", "gpus", format_fraction(cards));
    const bool is_light = !gpus.used.empty() && load < cards / 2;
    if (is_light && cards > 1 && load <= 1) {
      say(fmt::format("The jobs kept at most one of their {} GPUs busy. Fewer may do.", cards));
    } else if (is_light && load < hardly_any) {
      say("The GPU was hardly used. The jobs may be waiting for their data, or do as well without one.");
    }
    tell_of_stops(memory, "GPU memory", size(memory.stopped_at));
    if (memory.used.most() == 0) return keep_gpu_memory();
    const std::int64_t share = enough_for(memory);
    if (survey_.gpu_memory_request > 0)
      return ask("request_gpu_memory", "gpu-memory",
                 typed_size(within(share, survey_.card_memory, memory.used.most())));
    const double part = static_cast<double>(share) / std::max(survey_.card_memory, 1.0);
    // Two jobs that each keep a card busy gain nothing by sharing it.
    if (survey_.shares_gpus ? part < 1 : is_light && part <= 0.5) {
      if (!survey_.shares_gpus) say("The jobs leave most of a card unused, so several can share one.");
      ask("request_gpu_memory", "gpu-memory", typed_size(share));
    }
  }

  /// A limit lets a job fill a gap, which is of no use to one that takes seconds.
  void advise_on_time() {
    constexpr double margin = 2, trifle = 60;
    const Measure& time = survey_.time;
    if (survey_.ended + time.stopped == 0 || (!time.is_stated && time.used.most() < trifle)) return;
    tell_of_stops(time, "time", text::format_duration(std::chrono::seconds{whole(time.stopped_at)}));
    const std::int64_t limit = round_time(margin * (time.stopped > 0 ? time.stopped_at : time.used.most()));
    advice_.lines.push_back(
        fmt::format("allowed_{}_duration = {}", survey_.limits_whole_run ? "job" : "execute", limit));
    advice_.flags.push_back(limit % 3600 == 0 ? fmt::format("--time {}h", limit / 3600)
                                              : fmt::format("--time {}m", limit / 60));
  }

  const Survey& survey_;
  Advice advice_;
};

/// Whether even the least that any job asked for is several times what the hungriest used.
bool is_far_above(const Measure& measure, double needed, double trifle) {
  constexpr double several = 3;
  const double asked = measure.asked.least();
  return !measure.used.empty() && measure.stopped == 0 && asked >= several * needed &&
         asked - needed >= trifle;
}

}  // namespace

std::int64_t cores_for(double used) {
  constexpr double noise = 0.15;
  return std::max<std::int64_t>(whole(used - noise), 1);
}

std::int64_t memory_for(double peak) {
  constexpr double margin = 1.2, least_margin = 16;
  return round_size(std::max(peak * margin, peak + least_margin));
}

std::string typed_size(std::int64_t mib) { return text::exact_size(mib, text::SizeUnit::mib); }

Advice advise(const Survey& survey) { return Adviser{survey}.advise(); }

std::string excess_of(const Survey& survey) {
  constexpr double trifling_memory = 256, trifling_cores = 2, trifling_disk = 10240;
  constexpr double shortest_for_cores = 1, shortest_for_gpus = 30;
  // Jobs that did not get to their end may have had their peak before them.
  if (survey.ended <= survey.cut_short + survey.running + survey.not_run) return "";
  const Measure &memory = survey.memory, &cpus = survey.cpus, &disk = survey.disk, &gpus = survey.gpus;
  std::vector<std::string> parts;
  if (memory.is_stated && !survey.is_auto && is_far_above(memory, memory.used.most(), trifling_memory))
    parts.push_back(fmt::format("{} of memory and used at most {}", size(memory.asked.least()),
                                size(memory.used.most())));
  if (survey.time.used.quantile(0.5) >= shortest_for_cores &&
      is_far_above(cpus, static_cast<double>(cores_for(cpus.used.most())), trifling_cores)) {
    parts.push_back(fmt::format("{} and kept at most {:.1f} busy", client::measured_cpus(cpus.asked.least()),
                                cpus.used.most()));
  }
  if (survey.time.used.quantile(0.5) >= shortest_for_gpus && !survey.shares_gpus && !gpus.used.empty() &&
      gpus.used.most() < hardly_any) {
    parts.push_back(fmt::format("{} and hardly used {}", client::named_amount("GPUs", gpus.asked.least()),
                                gpus.asked.least() > 1 ? "them" : "it"));
  }
  if (disk.is_stated && is_far_above(disk, disk.used.most(), trifling_disk))
    parts.push_back(
        fmt::format("{} of disk and used at most {}", size(disk.asked.least()), size(disk.used.most())));
  return parts.empty() ? "" : "asked for " + text::join(parts, ", and for ");
}

}  // namespace roost::cli
