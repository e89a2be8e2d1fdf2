// HTCondor's imitation of `qsub`: Grid Engine's options with a few of Torque's, and defaults of its own.
#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "dialects/gridengine/attributes.h"
#include "dialects/gridengine/commands.h"
#include "dialects/gridengine/order.h"
#include "dialects/gridengine/places.h"
#include "dialects/gridengine/waiting.h"
#include "model/version.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

using Uses = std::vector<Flags::Use>;

constexpr Flag own_flags[] = {
    {"-d", "<folder>", "As -wd"},
    {"-f", "<script>", "Queue this script, and read its #PBS lines too"},
    {"-z", "", "Print no reply"},
    {"-test", "", "As -verify"},
    {"-print", "", "No effect"},
    {"-condor-keep-files", "", "No effect"},
    {"-verbose", "", "No effect"},
    {"-W", "<name=value>", "Refused: a job runs in place"},
    {"-I", "", "Refused: there are no interactive jobs"},
    {"-version", "", "Print the version"},
};

class CondorUsage {
 public:
  CondorUsage() : flags_{std::begin(own_flags), std::end(own_flags)} {
    for (const Flag& flag : qsub_usage.flags) {
      if (flag.name != "-@" && flag.name != "-C") flags_.push_back(flag);
    }
    usage.flags = flags_;
  }

  /// As getopt_long_only(3) allows: two dashes for one, and a value that is joined to its flag.
  std::vector<std::string> plain_words(std::vector<std::string> words) const {
    for (std::size_t at = 0; at < words.size() && words[at].starts_with('-') && words[at] != "--"; ++at) {
      const std::string word = words[at].substr(words[at].starts_with("--") && words[at] != "--help" ? 1 : 0);
      const std::size_t equals = word.find('=');
      const auto next = words.begin() + static_cast<std::ptrdiff_t>(at) + 1;
      const Flag* flag = find(word.substr(0, equals));
      if (flag == nullptr) {
        flag = find(word.substr(0, 2));
        if (flag == nullptr || flag->value.empty()) break;
        words.insert(next, word.substr(2));
      } else if (equals != std::string::npos) {
        words.insert(next, word.substr(equals + 1));
      }
      words[at] = flag->name;
      at += static_cast<std::size_t>(std::ranges::count(flag->value, '<'));
    }
    return words;
  }

  Usage usage{"condor_qsub",
              "Queue a job with the options of qsub, as HTCondor's command of this name does",
              {},
              qsub_usage.operands,
              qsub_usage.place};

 private:
  const Flag* find(std::string_view name) const {
    const auto flag = std::ranges::find(flags_, name, &Flag::name);
    return flag == flags_.end() ? nullptr : &*flag;
  }

  std::vector<Flag> flags_;
};

Uses translate(const Uses& uses) {
  Uses all;
  for (const auto& [flag, value] : uses) {
    if (flag == "-W" || flag == "-I") {
      const std::string_view help = std::ranges::find(own_flags, flag, &Flag::name)->help;
      throw Denial{fmt::format("{} is not supported{}", flag, help.substr(help.find(':')))};
    }
    if (flag == "-d") {
      all.push_back({"-wd", value});
    } else if (flag == "-test") {
      all.push_back({"-verify", ""});
    } else if (flag == "-j" && value.find_first_not_of("oe") == std::string::npos) {
      all.push_back({"-j", value.size() > 1 ? "y" : "n"});
    } else if (flag == "-print" || flag == "-condor-keep-files" || flag == "-verbose") {
      warn(fmt::format("{} has no effect: no submit file is made", flag));
    } else if (flag != "-f" && flag != "-z") {
      all.push_back({flag, value});
    }
  }
  return all;
}

/// Torque's `nodes=2:ppn=4:gpus=1`, whose cores all go to one node. Returns how many they are.
std::int64_t translate_nodes(std::string_view spec, std::vector<std::string>& resources) {
  const std::vector<std::string_view> parts = text::split(spec, ":");
  const auto count = parts.empty() ? std::nullopt : text::to_number<std::int32_t>(parts.front());
  std::int64_t cores = count.value_or(1);
  for (std::size_t at = count ? 1 : 0; at < parts.size(); ++at) {
    const auto [name, value] = split_pair(parts[at]);
    if (name == "ppn") {
      cores =
          std::int64_t{count.value_or(1)} * text::to_number<std::int32_t>(value.value_or("")).value_or(-1);
    } else {
      resources.push_back(fmt::format("{}{}", at == 0 ? "hostname=" : "", parts[at]));
    }
  }
  return cores;
}

/// The real one passes over what it does not know, so that draws only a warning.
void translate_resources(Options& options, const protocol::PoolInfo& pool) {
  const std::string list = options.label(label::hard_resources);
  const std::vector<Complex> known = complexes(pool);
  std::vector<std::string> resources;
  std::int64_t cores = 1, memory = 0;
  for (const std::string_view item : text::split(list, ",")) {
    const std::string_view name = split_pair(item).first, value = split_pair(item).second.value_or("TRUE");
    const auto bytes = [&] {
      if (const auto size = text::parse_size(value, text::SizeUnit::byte)) return *size;
      throw Denial{fmt::format("attribute \"{}\" is not a memory value", name)};
    };
    const auto is_it = [&](const Complex& each) { return each.name == name || each.shortcut == name; };
    if (name == "nodes" || name == "procs") {
      cores = translate_nodes(value, resources);
      if (cores < 1) throw Denial{fmt::format("\"{}\" asks for no cores", text::printable(item))};
      resources.push_back(fmt::format("slots={}", cores));
    } else if (name == "mem") {
      memory = bytes();
    } else if (name == "file") {
      resources.push_back(fmt::format("tmp_free={}", bytes()));
    } else if (name == "host" || name == "walltime") {
      resources.push_back(fmt::format("{}={}", name == "host" ? "hostname" : "h_rt", value));
    } else if (std::ranges::any_of(known, is_it) || attribute_clause(name, value, pool)) {
      resources.emplace_back(item);
    } else if (name != "opsys" || !text::equal_ignoring_case(value, "linux")) {
      warn(fmt::format("-l {} has no effect: there is no such resource", name));
    }
  }
  if (memory > 0) resources.push_back(fmt::format("h_vmem={}", memory / cores));
  if (!list.empty()) options.settings.labels[label::hard_resources] = text::join(resources, ",");
}

void fit_to_condor(Order& order, const protocol::PoolInfo& pool) {
  Options& options = order.options;
  auto& labels = options.settings.labels;
  translate_resources(options, pool);
  try {
    choose_queue(options.label(label::hard_queues), {}, pool);
  } catch (const Denial&) {
    warn(fmt::format("-q {} has no effect: there is no such queue",
                     labels.extract(label::hard_queues).mapped()));
  }
  // It always starts a shell, so callers may give a whole command as one word.
  std::error_code ignored;
  if (!order.script && order.command.front().find(' ') != std::string::npos &&
      !std::filesystem::exists(order.command.front(), ignored))
    options.uses_shell = true;
  for (const char* stream : {label::output_paths, label::error_paths}) {
    const std::string path = options.label(stream);
    const auto file =
        std::filesystem::status(std::filesystem::path{options.label(label::directory)} / path, ignored);
    const bool is_plain_file = !exists(file) || is_regular_file(file);
    if (options.tasks && is_plain_file && !path.ends_with('/') &&
        path.find("$TASK_ID") == std::string::npos && !path.empty())
      labels[stream] += ".$TASK_ID";
  }
}

int run(const Flags& flags) try {
  if (flags.has("-version")) {
    fmt::print("condor_qsub 0.2 (roost {})\n", version());
    return 0;
  }
  const CondorUsage condor;
  Uses uses = translate(flags.uses());
  Order order{.command = flags.rest()};
  if (const auto script = flags.value("-f")) order.command.emplace(order.command.begin(), *script);
  apply(order.options, uses, condor.usage);

  Uses directives{{"-cwd", ""}};
  if (!order.options.is_binary || order.command.empty() || flags.has("-f")) {
    order.script = read_job_script(order.command);
    std::vector<Line> lines = option_lines(*order.script, "#$");
    if (lines.empty() || flags.has("-f"))
      std::ranges::move(option_lines(*order.script, "#PBS"), std::back_inserter(lines));
    for (const auto& [place, words] : lines)
      std::ranges::move(translate(flags_of({place, condor.plain_words(words)}, condor.usage)),
                        std::back_inserter(directives));
  }
  Options& options = order.options = {};
  apply(options, directives, condor.usage);
  apply(options, uses, condor.usage);
  options.is_binary = !order.script;

  const bool attends = options.is_awaited || options.is_immediate;
  if (attends) catch_interrupts();
  client::Pool pool;
  fit_to_condor(order, pool.describe());
  const std::optional<protocol::SetInfo> set = queue(pool, order);
  if (!set) return 0;
  if (options.is_terse) {
    fmt::print("{}\n", id_with_tasks(set->id(), options));
  } else if (!flags.has("-z")) {
    fmt::print("Your job {} (\"{}\") has been submitted\n", set->id(),
               text::printable(*options.settings.name));
  }
  return attends ? attend(pool, *set, options) : 0;
} catch (const Denial& denial) {
  throw Refusal{fmt::format("condor_qsub: {}", denial.what())};
}

}  // namespace

int condor_qsub(std::span<const std::string_view> words) {
  const CondorUsage condor;
  const std::vector<std::string> plain = condor.plain_words({words.begin(), words.end()});
  return run_command(condor.usage, std::vector<std::string_view>{plain.begin(), plain.end()}, run);
}

}  // namespace roost::gridengine
