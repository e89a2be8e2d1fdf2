#include "engines/sbatch_options.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string_view>

#include <fmt/core.h>

#include "text/strings.h"

namespace roost::engines {
namespace {

using Words = std::vector<std::string>;

struct Option {
  std::string_view name;
  char letter = 0;
};

struct Reserved {
  Option option;
  std::string_view reason;
};

constexpr std::string_view one_task = "an allocation is one task on one node: use --cpus and --max";
constexpr std::string_view own_files = "roost keeps an allocation's files itself: use --folder";
constexpr std::string_view must_queue = "sbatch must queue the agent and return";
constexpr auto reserved = std::to_array<Reserved>({
    {{"array", 'a'}, one_task},
    {{"nodes", 'N'}, one_task},
    {{"ntasks", 'n'}, one_task},
    {{"ntasks-per-node"}, one_task},
    {{"ntasks-per-gpu"}, one_task},
    {{"cpus-per-gpu"}, "use --cpus"},
    {{"cpus-per-task", 'c'}, "use --cpus"},
    {{"time", 't'}, "give it to roost as --time"},
    {{"job-name", 'J'}, "roost finds its allocations by their names"},
    {{"chdir", 'D'}, own_files},
    {{"input", 'i'}, own_files},
    {{"output", 'o'}, own_files},
    {{"error", 'e'}, own_files},
    {{"requeue"}, "an allocation can join the pool only once"},
    {{"hold", 'H'}, "nobody would release it: use `roost overflow pause`"},
    {{"wrap"}, must_queue},
    {{"wait", 'W'}, must_queue},
    {{"test-only"}, must_queue},
    {{"quiet", 'Q'}, must_queue},
    {{"help", 'h'}, must_queue},
    {{"usage"}, must_queue},
    {{"version", 'V'}, must_queue},
});

/// "-p short" in one argument is what a person means by two.
Words separated(const protocol::Route& route) {
  Words words;
  for (const std::string& argument : route.submit_arguments()) {
    const std::vector<std::string_view> parts = text::split(argument, text::blanks);
    if (parts.size() > 1 && argument.starts_with('-') &&
        (parts[0].find('=') == std::string_view::npos || parts[1].starts_with('-'))) {
      words.insert(words.end(), parts.begin(), parts.end());
    } else {
      words.push_back(argument);
    }
  }
  return words;
}

/// The value of the option's last use. For one that takes none, that is whatever follows.
std::optional<std::string> find(const Words& words, Option option) {
  std::optional<std::string> value;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const bool is_short = option.letter != 0 && word.starts_with(std::string{'-', option.letter});
    const std::size_t name_size = is_short ? 2 : std::min(word.find('='), word.size());
    const bool is_long =  // Any start of a name will do.
        name_size > 2 && word.starts_with("--") && option.name.starts_with(word.substr(2, name_size - 2));
    if (!is_short && !is_long) continue;
    if (name_size < word.size()) {
      value = word.substr(is_short ? name_size : name_size + 1);
    } else {
      value = i + 1 < words.size() ? words[i + 1] : "";
    }
  }
  return value;
}

void refuse(const Words& words, Option option, std::string_view reason) {
  if (!find(words, option)) return;
  throw std::runtime_error{fmt::format("sbatch's --{}{} cannot be a submit argument: {}", option.name,
                                       option.letter != 0 ? fmt::format(" (-{})", option.letter) : "",
                                       reason)};
}

/// A kind of card can be asked for only in Slurm's own words, which then stand in place of ours.
void ask_for_gpus(Words& words, std::int64_t gpus) {
  const std::string others = find(words, {"gres"}).value_or("");
  if (others.find("gpu") != std::string::npos || find(words, {"gpus", 'G'}) ||
      find(words, {"gpus-per-node"}) || find(words, {"gpus-per-task"})) {
    if (gpus > 0) return;
    throw std::runtime_error{"the submit arguments ask for GPUs: say how many with --gpus too"};
  }
  if (gpus > 0) words.push_back(fmt::format("--gres={}{}gpu:{}", others, others.empty() ? "" : ",", gpus));
}

}  // namespace

SbatchOptions sbatch_options(const protocol::Outlet& outlet) {
  const protocol::Shape& shape = outlet.shape();
  Words words = separated(outlet.route());
  for (const auto& [option, reason] : reserved) refuse(words, option, reason);

  SbatchOptions options{
      .own_words = words.size(),
      .time = std::chrono::ceil<std::chrono::minutes>(std::chrono::milliseconds{shape.time_ms()}),
      .cluster = find(words, {"clusters", 'M'}),
      .may_pass_limits = find(words, {"qos", 'q'}) || find(words, {"reservation"}) ||
                         find(words, {"partition", 'p'}).value_or("").find(',') != std::string::npos};
  if (options.cluster && (*options.cluster == "all" || options.cluster->find(',') != std::string::npos))
    throw std::runtime_error{"sbatch's --clusters (-M) must name one cluster: add an outlet for each"};

  if (shape.memory_mib() > 0) {
    for (const std::string_view name : {"mem", "mem-per-cpu", "mem-per-gpu"})
      refuse(words, {name}, "--memory says how much already");
    words.push_back(fmt::format("--mem={}M", shape.memory_mib()));
  }
  if (shape.disk_kib() > 0) {
    refuse(words, {"tmp"}, "--disk says how much already");
    words.push_back(fmt::format("--tmp={}M", (shape.disk_kib() + 1023) / 1024));
  }
  ask_for_gpus(words, shape.gpus());
  words.insert(words.end(),
               {fmt::format("--cpus-per-task={}", shape.cpus()),
                fmt::format("--time={}", options.time.count()), "--nodes=1", "--ntasks=1", "--no-requeue"});
  options.words = std::move(words);
  return options;
}

}  // namespace roost::engines
