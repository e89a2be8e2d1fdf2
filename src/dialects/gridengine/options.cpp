#include "dialects/gridengine/options.h"

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <filesystem>

#include <fmt/core.h>

#include "ads/wishes.h"
#include "dialects/gridengine/attributes.h"
#include "dialects/gridengine/job_list.h"
#include "dialects/posix/listing.h"
#include "text/calendar.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

constexpr int bad_value_status = 7;

using Labelled = std::pair<std::string_view, const char*>;

constexpr Labelled plain_labels[] = {
    {"-A", label::account},     {"-P", label::project},     {"-o", label::output_paths},
    {"-e", label::error_paths}, {"-i", label::input_paths}, {"-S", label::shells},
    {"-wd", label::directory},
};
constexpr Labelled switched_labels[] = {
    {"-j", label::merges_streams}, {"-r", label::reruns}, {"-R", label::reserves}};

constexpr Labelled described_labels[] = {
    {"account", label::account},
    {"project", label::project},
    {"cwd", label::directory},
    {"stdin_path_list", label::input_paths},
    {"stdout_path_list", label::output_paths},
    {"stderr_path_list", label::error_paths},
    {"merge", label::merges_streams},
    {"shell_list", label::shells},
    {"hard resource_list", label::hard_resources},
    {"soft resource_list", label::soft_resources},
    {"hard_queue_list", label::hard_queues},
    {"soft_queue_list", label::soft_queues},
    {"master hard queue_list", label::master_queues},
    {"jid_predecessor_list (req)", label::predecessors},
    {"ja_ad_predecessor_list (req)", label::array_predecessors},
    {"mail_options", label::mail_options},
    {"mail_list", label::mail_list},
    {"jobshare", label::job_share},
    {"reserve", label::reserves},
    {"restart", label::reruns},
    {"context", label::context},
    {"binding", label::binding},
};

constexpr std::pair<std::string_view, bool Options::*> switches[] = {
    {"-b", &Options::is_binary},        {"-shell", &Options::uses_shell},
    {"-sync", &Options::is_awaited},    {"-now", &Options::is_immediate},
    {"-h", &Options::is_held},          {"-terse", &Options::is_terse},
    {"-V", &Options::exports_all},      {"-verify", &Options::only_verifies},
    {"-verbose", &Options::is_verbose}, {"-nostdin", &Options::takes_no_input},
};

constexpr std::pair<std::string_view, std::string_view> without_effect[] = {
    {"-dl", "a deadline raises no job's priority"}, {"-c", "there are no checkpoints"},
    {"-he", "there are no advance reservations"},   {"-pty", "a batch job gets no terminal"},
    {"-u", "a job runs as its submitter"},          {"-ot", "shares are set in roost.conf"},
};

template <typename Value, std::size_t Size>
const Value* find_in(const std::pair<std::string_view, Value> (&table)[Size], std::string_view flag) {
  const auto* row = std::ranges::find(table, flag, &std::pair<std::string_view, Value>::first);
  return row == std::end(table) ? nullptr : &row->second;
}

/// At commas, but for those in a value that stands in quotes.
std::vector<std::string_view> split_pairs(std::string_view text) {
  std::vector<std::string_view> pairs;
  while (!text.empty()) {
    std::size_t end = text.find_first_of("=,");
    if (end < text.size() - 1 && text[end] == '=' && (text[end + 1] == '"' || text[end + 1] == '\'')) {
      if (const std::size_t closing = text.find(text[end + 1], end + 2); closing != std::string_view::npos)
        end = closing;
    }
    end = std::min(text.find(',', end), text.size());
    if (end > 0) pairs.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pairs;
}

/// Empty if any is malformed.
std::vector<posix::TaskRange> parse_task_ranges(std::string_view list) {
  std::vector<posix::TaskRange> ranges;
  for (const std::string_view item : text::split(list, ",")) {
    const auto range = parse_task_range(item);
    if (!range) return {};
    ranges.push_back(*range);
  }
  return ranges;
}

/// Reads the flags of one source.
class Reader {
 public:
  Reader(Options& options, const Usage& usage) : options_{options}, usage_{usage} {}

  void read(std::string_view flag, const std::string& value) {
    flag_ = flag;
    value_ = value;
    // These name jobs or files, or are for `qalter` itself to act on.
    if (flag.empty() || flag.starts_with("--") || flag == "-help" || flag == "-@") return;
    if (flag == "-inherit") return;
    if (flag == "-pty" && options_.is_interactive) return void(options_.wants_terminal = is_yes());
    if (flag == "-noshell") return void(options_.uses_shell = false);
    if (flag == "-display") return void(options_.variables["DISPLAY"] = value);
    if (alters() && (flag == "-h" || flag == "-t" || flag == "-u")) return;
    if (const auto* attribute = find_in(plain_labels, flag)) return set(*attribute, value);
    if (const auto* attribute = find_in(switched_labels, flag)) return set(*attribute, is_yes() ? "y" : "n");
    if (const auto* member = find_in(switches, flag)) {
      options_.*(*member) = described().value.empty() || is_yes();
      return;
    }
    if (const auto* why = find_in(without_effect, flag)) {
      if (value != "n") options_.warnings.insert(fmt::format("{} has no effect: {}", flag, *why));
      return;
    }
    if (flag == "-clear") return void(options_ = default_options(options_.is_interactive));
    if (flag == "-hard" || flag == "-soft") return void(is_soft_ = flag == "-soft");
    if (flag == "-C") return void(options_.directive_prefix = value);
    if (flag == "-cwd") return set(label::directory, std::filesystem::current_path());
    if (flag == "-notify") return set(label::notifies, "y");
    if (flag == "-l") return add(is_soft_ ? label::soft_resources : label::hard_resources, alters());
    if (flag == "-q") return add(is_soft_ ? label::soft_queues : label::hard_queues, true);
    if (flag == "-masterq") return add(label::master_queues, true);
    if (flag == "-hold_jid") return add(label::predecessors, alters());
    if (flag == "-hold_jid_ad") return add(label::array_predecessors, alters());
    if (flag == "-ac" || flag == "-dc" || flag == "-sc") return read_context();
    if (flag == "-N") return read_name();
    if (flag == "-pe") return read_slots();
    if (flag == "-t") return read_tasks();
    if (flag == "-v") return read_variables();
    if (flag == "-m") return read_mail();
    if (flag == "-M") return read_mail_list();
    if (flag == "-binding") return read_binding();
    if (flag == "-w") return read_validation();
    if (flag == "-a") return read_time();
    if (flag == "-p" || flag == "-tc" || flag == "-js") return read_number();
    const std::string_view help = described().help;
    throw Denial{fmt::format("{} is not supported{}", flag, help.substr(help.find(':')))};
  }

 private:
  const Flag& described() const { return *std::ranges::find(usage_.flags, flag_, &Flag::name); }
  bool alters() const { return &usage_ == &qalter_usage; }

  /// `sentence` has `{}` for the value.
  [[noreturn]] void refuse(std::string_view sentence, int status = bad_value_status) const {
    throw Refusal{
        fmt::format("{}: {}", usage_.program, text::replace_all(sentence, "{}", text::printable(value_))),
        status};
  }

  [[noreturn]] void refuse_value() const {
    refuse(fmt::format("invalid option argument \"{} {{}}\"", flag_));
  }

  bool is_yes() const {
    const std::string word = text::lower(value_);
    if (flag_ == "-j" && (word == "oe" || word == "eo"))
      refuse(
          "invalid option argument \"-j {}\", which is Torque's. This is Grid Engine's qsub, as SGE_ROOT is "
          "set");
    if (word != "y" && word != "yes" && word != "n" && word != "no") refuse_value();
    return word.starts_with('y');
  }

  void set(const char* attribute, std::string text) { options_.settings.labels[attribute] = std::move(text); }

  void add(const char* attribute, bool replaces_other_sources) {
    std::string& list = options_.settings.labels[attribute];
    if (begun_.insert(attribute).second && replaces_other_sources) list.clear();
    if (text::equal_ignoring_case(value_, "none")) return;
    // A job's name may hold blanks.
    for (const std::string_view item : text::split(value_, flag_.starts_with("-hold") ? "," : ", \t"))
      list.append(list.empty() ? "" : ",").append(item);
  }

  void read_context() {
    const std::string old = flag_ == "-sc" ? "" : options_.label(label::context);
    std::vector<std::string_view> pairs = split_pairs(old);
    for (const std::string_view pair : split_pairs(value_)) {
      const auto same = std::ranges::find(pairs, split_pair(pair).first,
                                          [](std::string_view each) { return split_pair(each).first; });
      const auto place = same == pairs.end() ? same : pairs.erase(same);
      if (flag_ != "-dc") pairs.insert(place, pair);
    }
    set(label::context, text::join(pairs, ","));
  }

  void read_name() {
    if (value_.empty()) throw Denial{"job rejected cause there is no job_name in the request"};
    if (std::ranges::all_of(value_.substr(0, value_.find('.')), text::is_digit) && value_.front() != '.') {
      throw Denial{fmt::format("denied: \"{}\" is not a valid object name (cannot start with a digit)",
                               text::printable(value_))};
    }
    options_.settings.name = value_;
  }

  void read_slots() {
    const std::size_t comma = value_.find(',');
    const std::string_view range = value_.substr(comma + 1);
    if (range == "0") throw Denial{"\"job\" rejected: pe range must be greater than zero"};
    set(label::parallel_environment, std::string{value_.substr(0, comma)});
    set(label::slot_range, std::string{range});
    value_ = range;
    if (parse_slot_ranges(range).empty())
      refuse("-pe needs a number of slots, or a range as in 2-8, not \"{}\"");
  }

  void read_tasks() {
    if (value_.substr(0, value_.find_first_of("-:")) == "0")
      throw Denial{"job rejected: 0 is an invalid task id"};
    options_.tasks = parse_task_range(value_);
    if (options_.tasks) return;
    // A list will do if it comes to one range.
    std::vector<posix::TaskRange> ranges = parse_task_ranges(value_);
    if (ranges.empty()) refuse("-t needs tasks as in 1-9 or 1-9:2, not \"{}\"");
    const posix::Tasks list{std::move(ranges)};
    const std::uint32_t first = list.task_of(0), step = list.size() > 1 ? list.task_of(1) - first : 1;
    for (std::uint32_t proc = 0; proc < list.size(); ++proc) {
      if (list.task_of(proc) != first + proc * step) refuse("-t option only allows one range specification");
    }
    options_.tasks = {first, list.task_of(list.size() - 1), step};
  }

  void read_variables() {
    for (const std::string_view pair : split_pairs(value_)) {
      const auto [typed_name, value] = split_pair(pair);
      const std::string name{text::trim(typed_name)};
      if (name.empty() && value)
        refuse("Wrong variable list format -v \"{}\" or environment variable not set");
      const char* own = std::getenv(name.c_str());
      if (!name.empty()) options_.variables[name] = value.value_or(own != nullptr ? own : "");
    }
  }

  void read_mail() {
    if (value_.find_first_not_of("beasn,") != std::string_view::npos)
      refuse("Wrong mail options list format \"{}\" specified to -m option");
    const std::string all = (alters() ? "" : options_.label(label::mail_options)).append(value_);
    std::string letters;
    std::vector<std::string_view> occasions;
    for (const auto& [letter, words] :
         {std::pair{'a', "abort,cancel,requeue"}, {'b', "start"}, {'e', "exit,cancel"}, {'s', "suspend"}}) {
      if (all.find(letter) == std::string::npos || value_.find('n') != std::string_view::npos) continue;
      letters += letter;
      occasions.emplace_back(words);
    }
    set(label::mail_options, value_.find('n') == std::string_view::npos ? letters : "n");
    set(ads::notify_on, occasions.empty() ? "never" : text::join(occasions, ","));
  }

  void read_mail_list() {
    set(label::mail_list, std::string{value_});
    set(ads::notify_user, std::string{value_});
  }

  void read_binding() {
    std::string binding{value_};
    const std::size_t comma = binding.find(',');
    const bool has_instance = comma < binding.find(':') && comma != std::string::npos;
    const std::string_view strategy = has_instance ? value_.substr(comma + 1) : value_;
    if (!strategy.starts_with("linear") && !strategy.starts_with("striding:") &&
        !strategy.starts_with("explicit:"))
      refuse("-binding option contains errors: couldn't parse binding parameter (no strategy found)", 2);
    set(label::binding, has_instance ? binding.replace(comma, 1, " ") : "set " + binding);
  }

  void read_validation() {
    if (value_.size() != 1 || value_.find_first_of("ewnpv") != 0) refuse_value();
    options_.validation = value_.front();
  }

  void read_time() {
    const bool has_day = value_.substr(0, value_.find('.')).size() >= 8 || usage_.program == "condor_qsub";
    options_.settings.starts_after = posix::parse_start_time(value_, std::time(nullptr));
    if (!has_day || !options_.settings.starts_after)
      refuse("Wrong date/time format \"{}\" specified to -a option");
  }

  void read_number() {
    const auto number = text::to_number<std::int32_t>(value_.starts_with('+') ? value_.substr(1) : value_);
    if (flag_ == "-p") {
      if (!number || *number < -1023 || *number > 1024)
        refuse("invalid priority \"{}\".  Must be an integer from -1023 to 1024");
      options_.settings.priority = *number;
    } else if (flag_ == "-tc") {
      if (number.value_or(-1) < 0)
        refuse("invalid task concurrency number \"{}\". Must be an integer greater or equal to 0.");
      options_.settings.max_running_tasks = *number;
    } else {
      if (number.value_or(-1) < 0) refuse("invalid jobshare, must be an unsigned integer", 2);
      set(label::job_share, std::to_string(*number));
    }
  }

  Options& options_;
  const Usage& usage_;
  std::string_view flag_, value_;
  bool is_soft_ = false;
  /// The lists that this source has added to.
  std::set<std::string_view> begun_;
};

}  // namespace

std::string Options::label(const char* attribute) const {
  const auto found = settings.labels.find(attribute);
  return found == settings.labels.end() ? "" : found->second;
}

void apply(Options& options, std::span<const Flags::Use> flags, const Usage& usage) {
  Reader reader{options, usage};
  for (const auto& [flag, value] : flags) reader.read(flag, value);
}

void warn_of_unheeded(const Options& options, std::int64_t slots) {
  for (const std::string& sentence : options.warnings) warn(sentence);
  if (const std::string share = options.label(label::job_share); !share.empty() && share != "0")
    warn("-js has no effect: -p orders your own jobs");
  const std::string binding = options.label(label::binding);
  const std::string strategy = binding.substr(binding.find(' ') + 1);
  if (!binding.empty() && strategy != "linear" && strategy != "linear:slots" &&
      strategy != fmt::format("linear:{}", slots)) {
    warn(fmt::format("-binding {} has no effect: a job is bound to a core for each of its slots", strategy));
  }
}

void describe(const Options& options, std::span<const std::string> command) {
  const auto line = [](std::string_view key, std::string_view value, std::string_view prefix = "") {
    if (!value.empty()) fmt::print("{:28}{}{}\n", fmt::format("{}: ", key), prefix, text::printable(value));
  };
  const auto number = [](const auto& given) { return given ? std::to_string(*given) : ""; };
  const posix::Settings& settings = options.settings;
  line("job_number", "unassigned");
  if (settings.starts_after)
    line("execution_time", text::calendar_time("%a %b %e %T %Y", *settings.starts_after * 1000));
  line("job_name", settings.name.value_or(""));
  for (const auto& [key, attribute] : described_labels)
    line(key, options.label(attribute),
         key.ends_with("path_list") ? "NONE:NONE:"
         : key == "shell_list"      ? "NONE:"
                                    : "");
  line("notify", options.is_on(label::notifies) ? "TRUE" : "FALSE");
  line("priority", number(settings.priority));
  std::vector<std::string> variables;
  variables.reserve(options.variables.size());
  for (const auto& [name, value] : options.variables) variables.push_back(fmt::format("{}={}", name, value));
  line("env_list", text::join(variables, ","));
  if (!command.empty()) {
    line("job_args", text::join(command.subspan(1), ","));
    line("script_file", command.front());
  }
  if (const std::string name = options.label(label::parallel_environment); !name.empty())
    line("parallel environment", fmt::format("{} range: {}", name, options.label(label::slot_range)));
  if (const auto& tasks = options.tasks)
    line("job-array tasks", fmt::format("{}-{}:{}", tasks->first, tasks->last, tasks->step));
  line("maximum concurrency", number(settings.max_running_tasks));
}

std::pair<std::string_view, std::optional<std::string_view>> split_pair(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) return {text, std::nullopt};
  return {text.substr(0, equals), text.substr(equals + 1)};
}

std::vector<posix::TaskRange> parse_slot_ranges(std::string_view text) {
  std::string closed;
  for (const std::string_view item : text::split(text, ","))
    closed +=
        fmt::format("{}{}{},", item.starts_with('-') ? "1" : "", item, item.ends_with('-') ? "9999999" : "");
  return parse_task_ranges(closed);
}

}  // namespace roost::gridengine
