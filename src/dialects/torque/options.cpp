#include "dialects/torque/options.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <limits>

#include <fmt/core.h>

#include "ads/wishes.h"
#include "dialects/torque/attributes.h"
#include "dialects/torque/ids.h"
#include "dialects/torque/node_specs.h"
#include "os/identity.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t longest_name = 1024, most_directives = 10'000;

[[noreturn]] void refuse(const Flag& flag, std::string_view advice) {
  refuse_value(fmt::format("-{}", flag.letter), flag.value, advice);
}

std::int64_t number_in(const Flag& flag, std::int64_t least,
                       std::int64_t most = std::numeric_limits<int>::max()) {
  const std::string_view digits = text::trim(flag.value);
  const auto number = text::to_number<std::int64_t>(digits.substr(digits.starts_with('+') ? 1 : 0));
  if (!number || *number < least || *number > most)
    refuse(flag, fmt::format("give a whole number from {} to {}", least, most));
  return *number;
}

std::string letters_in(const Flag& flag, std::string_view allowed, std::string_view advice) {
  std::string letters = text::lower(flag.value);
  if (letters.find_first_not_of(allowed) != npos) refuse(flag, advice);
  return letters;
}

std::string join_in(const Flag& flag) {
  std::string join = text::lower(flag.value);
  if (join == "y" || join == "yes")
    refuse(flag, "Torque's is -j oe; this is not Grid Engine's qsub, because SGE_ROOT is not set");
  if (join != "oe" && join != "eo" && join != "n") refuse(flag, "give oe, eo or n");
  return join;
}

void take_mail_points(Options& options, const Flag& flag) {
  enum Notification { never, always, complete, error, start };
  const std::string points = letters_in(flag, "abefjnp", "give n, or some of a, b, e and f");
  const auto has = [&](std::string_view any) { return points.find_first_of(any) != npos; };
  const Notification when = has("b")    ? (has("aef") ? always : start)
                            : has("e")  ? complete
                            : has("af") ? error
                                        : never;
  options.settings.labels[attribute::mail_points] = points;
  std::vector<std::string_view> occasions;
  for (const auto& [letter, words] :
       {std::pair{"a", "abort,cancel"}, {"b", "start"}, {"e", "exit,cancel"}, {"f", "failure"}}) {
    if (has(letter)) occasions.emplace_back(words);
  }
  options.settings.labels[ads::notify_on] = occasions.empty() ? "never" : text::join(occasions, ",");
  options.attributes["JobNotification"] = std::to_string(when);
}

void take_array(Options& options, const Flag& flag) {
  const std::size_t percent = flag.value.find('%');
  if (percent != 0) options.tasks = read_tasks(std::string_view{flag.value}.substr(0, percent));
  options.settings.max_running_tasks.reset();
  if (percent != npos)
    options.settings.max_running_tasks = number_in({flag.letter, flag.value.substr(percent + 1)}, 1);
  options.is_pro_array = flag.letter == 'J';
}

/// Takes a value up to its comma off the list. Quotes round it, or a backslash, make a comma part of it.
std::string take_value(std::string_view& list) {
  if (list.starts_with('"') || list.starts_with('\'')) {
    const std::string closing = {list.front(), ','};
    std::size_t end = list.find(closing, 1);
    if (end == npos && list.size() > 1 && list.back() == list.front()) end = list.size() - 1;
    if (end != npos) {
      std::string value{list.substr(1, end - 1)};
      list.remove_prefix(end + 1);
      return value;
    }
  }
  std::string value;
  for (; !list.empty() && list.front() != ','; list.remove_prefix(1)) {
    if (list.starts_with("\\,")) list.remove_prefix(1);
    value += list.front();
  }
  return value;
}

void take_variables(Options& options, std::string_view list) {
  while (!list.empty()) {
    const std::size_t end = std::min(list.find_first_of("=,"), list.size());
    const std::string name{text::trim(list.substr(0, end))};
    list.remove_prefix(end);
    if (list.starts_with('=')) {
      list.remove_prefix(1);
      if (name.empty()) refuse_value("-v", "=" + take_value(list), "a variable needs a name");
      options.variables[name] = take_value(list);
    } else if (const char* own = std::getenv(name.c_str())) {
      options.variables[name] = own;
    } else if (!name.empty()) {
      warn(
          fmt::format("-v {} exports nothing, as no such variable is set; a value with commas needs quotes: "
                      "-v \"A='x,y'\"",
                      name));
    }
    if (!list.empty()) list.remove_prefix(1);
  }
}

/// Commas part the attributes, and also the items of one: "depend=afterok:1,afterany:2,umask=022".
void take_extras(Options& options, const Flag& flag) {
  std::string* value = nullptr;
  for (const std::string_view piece : text::split(flag.value, ",")) {
    const std::size_t equals = piece.find_first_of("=:@");
    if (equals == npos || piece[equals] != '=') {
      // Torque takes what has no name for an extension of Moab's.
      if (value == nullptr) value = &options.extras["x"];
      value->append(value->empty() ? "" : ",").append(piece);
      continue;
    }
    const std::string name = text::lower(text::trim(piece.substr(0, equals)));
    value = &options.extras[name];
    if (!name.starts_with("stage") && name != "x") value->clear();
    std::string_view typed = text::trim(piece.substr(equals + 1));
    value->append(value->empty() ? "" : ",").append(typed);
  }
  // A list may stand in quotes that the shell has left.
  for (auto& [name, text] : options.extras) {
    if (text.size() > 1 && (text.front() == '"' || text.front() == '\'') && text.back() == text.front())
      text = text.substr(1, text.size() - 2);
  }
}

void require_own_user(const Flag& flag) {
  const std::string own = os::current_account().name;
  for (const std::string_view user : text::split(flag.value, ",")) {
    if (user.substr(0, user.find('@')) != own) refuse(flag, "a job runs as the user who submits it");
  }
}

/// Torque lets only a manager name a proxy user. From others it is PBS Pro's project, which Nextflow sends.
void take_project(Options& options, const Flag& flag) {
  if (::geteuid() == 0 &&
      os::find_account(flag.value.substr(0, flag.value.find(':'))).value_or(os::Account{}).uid != 0)
    refuse(flag, "a job runs as the user who submits it, so use `sudo -u USER qsub`");
  options.settings.labels.try_emplace(attribute::account, flag.value);
}

/// Makes one line of a directive that backslashes continue, or the shell would run the rest of it. The lines
/// after it keep their numbers.
std::string unfolded(std::string_view rest, std::string_view prefix) {
  std::string head;
  for (std::size_t folds = 0; !rest.empty();) {
    const std::size_t end = std::min(rest.find('\n'), rest.size());
    std::string_view line = rest.substr(0, end);
    const std::string_view bare = text::trim(line);
    const bool is_directive = folds > 0 || bare.starts_with(prefix);
    if (!is_directive && !bare.empty() && !bare.starts_with('#') && !bare.starts_with(':')) break;
    rest.remove_prefix(std::min(end + 1, rest.size()));
    if (folds > 0 && bare.starts_with(prefix)) line = bare.substr(prefix.size());
    // A list goes on where it broke off, however the next line is indented.
    if (folds > 0 && head.ends_with(',')) line = text::trim(line);
    if (is_directive && line.ends_with('\\')) {
      head += line.substr(0, line.size() - 1);
      ++folds;
    } else {
      head.append(line).append(std::exchange(folds, 0) + 1, '\n');
    }
  }
  return head.append(rest);
}

void take_directive(Options& options, const posix::Directive& directive, std::vector<std::string> words) {
  // A template may leave a value empty, and so the flag last on its line.
  words.emplace_back();
  const Flags flags = read_flags(std::vector<std::string_view>{words.begin(), words.end()}, qsub_letters);
  for (const Flag& flag : flags.given) options.take(flag);
  if (!flags.operands.empty() && !flags.operands.front().empty())
    warn(fmt::format("{}: '{}' is no option, and is ignored", directive.place, flags.operands.front()));
}

}  // namespace

posix::Tasks read_tasks(std::string_view text) {
  std::optional<posix::Tasks> tasks = posix::Tasks::parse(text);
  if (!tasks) refuse_value("-t", text, "list numbers and rising ranges, as in 0-9,12");
  return std::move(*tasks);
}

void Options::take(const Flag& flag) {
  const std::string& value = flag.value;
  std::map<std::string, std::string>& labels = settings.labels;
  switch (flag.letter) {
    case 'E':
    case 'n': resources["naccesspolicy"] = "singlejob"; return;
    case 'f': return warn("-f has no effect: a job that loses a node starts again");
    case 'h': is_held = true; return;
    case 'I': is_interactive = true; return;
    case 'x': runs_command = true; return;
    case 'V': exports_all = true; return;
    case 'X': return warn("-X has no effect: X11 is not forwarded");
    case 'z': is_quiet = true; return;
    default: break;
  }
  if (value.empty()) return;
  switch (flag.letter) {
    case 'a':
      settings.starts_after = posix::parse_start_time(value, std::time(nullptr));
      if (!settings.starts_after) refuse(flag, "give a time as [[[[CC]YY]MM]DD]hhmm[.SS]");
      return;
    case 'A': labels[attribute::account] = value; return;
    case 'b':
      if (value == "y" || value == "n")
        refuse(flag,
               "Torque's -b takes seconds; this is not Grid Engine's qsub, because SGE_ROOT is not set");
      retry_seconds = number_in(flag, std::numeric_limits<int>::min());
      return;
    case 'c':
      labels[attribute::checkpoint] = value;
      if (value != "n" && value != "none" && value != "u")
        warn(fmt::format("-c {} has no effect: roost makes no checkpoints", value));
      return;
    case 'd': start_folder = value; return;
    case 'D':
      if (value != "/") refuse(flag, "a job cannot have another root directory");
      return;
    case 'e': error = value; return;
    case 'F': arguments = posix::words_of({"-F", value}); return;
    case 'i': attributes["JobMaterializeMaxIdle"] = std::to_string(number_in(flag, 1)); return;
    case 'j': labels[attribute::join_path] = join_in(flag); return;
    case 'J':
    case 't': return take_array(*this, flag);
    case 'k': labels[attribute::keep_files] = letters_in(flag, "oedn", "give o, e, oe or n"); return;
    case 'K': attributes["JobMaxVacateTime"] = std::to_string(number_in(flag, 0)); return;
    case 'l': return add_resources(resources, value);
    case 'L': return add_resources(resources, "select=" + chunks_of_tasks(value));
    case 'm': return take_mail_points(*this, flag);
    case 'M': labels[ads::notify_user] = value; return;
    case 'N':
      if (value.size() > longest_name) refuse(flag, fmt::format("a name has at most {} bytes", longest_name));
      settings.name = value;
      return;
    case 'o': output = value; return;
    case 'p': settings.priority = number_in(flag, -1024, 1023); return;
    case 'P': return take_project(*this, flag);
    case 'q':
      settings.queue = queue_of(value);
      if (settings.queue->empty()) settings.queue.reset();
      return;
    case 'r':
      if (value.size() > 1) refuse(flag, "give y or n");
      labels[attribute::rerunable] = letters_in(flag, "yn", "give y or n");
      return;
    case 'S': labels[attribute::shell_path_list] = value; return;
    case 'T': return warn(fmt::format("-T {} has no effect: nodes have no prologues of their own", value));
    case 'u': return require_own_user(flag);
    case 'v': return take_variables(*this, value);
    case 'w': work_folder = value; return;
    case 'W': return take_extras(*this, flag);
    default: return;  // -C is read before the directives, and means nothing among them.
  }
}

void Options::take_directives(posix::Script& script, std::string_view prefix) {
  script.text = unfolded(script.text, prefix);
  const std::vector<posix::Directive> directives =
      posix::directives_of(script, prefix, posix::Reach::to_first_command);
  if (directives.size() > most_directives) {
    throw std::runtime_error{fmt::format("{} has more than the limit of {} directives",
                                         text::printable(script.path), most_directives)};
  }
  for (const posix::Directive& directive : directives) {
    try {
      take_directive(*this, directive, posix::words_of(directive));
    } catch (const UsageError& fault) {
      throw std::runtime_error{fmt::format("{}: {}", directive.place, text::printable(fault.what()))};
    }
  }

  const std::string in_lower_case = text::lower(prefix);
  if (in_lower_case != prefix && posix::has_options_after(script, in_lower_case))
    warn(fmt::format("lines that begin {} are comments; a directive begins {}", in_lower_case, prefix));

  // Those in a here-document are another script's.
  if (script.text.find("<<") != npos) return;
  const char* read_up_to = directives.empty() ? script.text.data() : directives.back().text.data();
  for (const posix::Directive& late : posix::directives_of(script, prefix, posix::Reach::whole_script)) {
    if (late.text.data() > read_up_to && late.text.starts_with('-'))
      return warn(
          fmt::format("{}: this directive comes after the first command, and is ignored", late.place));
  }
}

std::string Options::label(const char* attribute) const {
  const auto entry = settings.labels.find(attribute);
  return entry == settings.labels.end() ? "" : entry->second;
}

std::string Options::extra(std::string_view name) const {
  const auto entry = extras.find(name);
  return entry == extras.end() ? "" : entry->second;
}

}  // namespace roost::torque
