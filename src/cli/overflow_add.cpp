#include "cli/overflow_add.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "cli/listen_setting.h"
#include "cli/outlets.h"
#include "cli/suggestion.h"
#include "cli/wording.h"
#include "client/network.h"
#include "os/child.h"
#include "os/environment.h"
#include "os/error.h"
#include "os/exit_status.h"
#include "os/random.h"
#include "os/socket.h"
#include "os/spawn.h"
#include "protocol/outlets.h"
#include "protocol/voyage.pb.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using protocol::Outlet;
using Words = std::span<const std::string_view>;

constexpr std::string_view form = "roost overflow add slurm|htcondor NAME --cpus N --time TIME --max M";

Outlet::Engine engine_named(const Arguments& arguments, std::string_view word) {
  const std::string name = text::lower(word);
  if (name == "slurm") return Outlet::SLURM;
  if (name == "htcondor" || name == "condor") return Outlet::HTCONDOR;
  constexpr KnownName engines[] = {{"slurm", "sbatch"}, {"htcondor", "htc condor_submit"}};
  const auto meant = suggest(name, engines);
  throw arguments.misuse(fmt::format("the engine is slurm or htcondor, not {}{}", quote(word),
                                     meant ? fmt::format("; did you mean `{}`?", *meant) : ""));
}

/// By a shell's quotes and backslashes. What only a shell could do is refused, since none runs the prefix.
std::vector<std::string> words_of_prefix(std::string_view line) {
  std::vector<std::string> words;
  bool is_in_word = false;
  char open = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (open == 0 && text::is_blank(c)) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    const bool escapes =
        c == '\\' && at + 1 < line.size() && open != '\'' &&
        (open == 0 || std::string_view{"\"\\$`"}.find(line[at + 1]) != std::string_view::npos);
    if (escapes) {
      words.back() += line[++at];
    } else if (open == 0 ? c == '"' || c == '\'' : c == open) {
      open = open == 0 ? c : '\0';
    } else if (open == 0 && std::string_view{"|&;<>$`"}.find(c) != std::string_view::npos) {
      throw std::runtime_error{fmt::format(
          "no shell runs --prefix, so its {} would do nothing. Put it in quotes, or the prefix in a script.",
          c)};
    } else {
      words.back() += c;
    }
  }
  if (open != 0) throw bad_value("prefix", line, fmt::format("a command in which each {} is closed", open));
  if (words.empty()) throw bad_value("prefix", line, "a command such as 'ssh login-node'");
  return words;
}

std::string dialable_address(std::string_view typed) try {
  const config::Address address = config::parse_address(typed);
  if (address.is_wildcard() || address.port == 0) throw std::invalid_argument{"nobody can dial that"};
  return address.text();
} catch (const std::invalid_argument& error) {
  throw std::runtime_error{fmt::format("--address takes HOST:PORT, not {}: {}", quote(typed), error.what())};
}

protocol::Route route_from(const Arguments& arguments) {
  const auto path = [&](std::string_view flag) {
    const auto typed = arguments.value(flag);
    if (typed && (typed->empty() || text::has_control_characters(*typed)))
      throw bad_value(flag, *typed, "a path");
    return std::string{typed.value_or("")};
  };
  protocol::Route route;
  if (const auto prefix = arguments.value("prefix")) {
    for (std::string& word : words_of_prefix(*prefix)) route.add_prefix(std::move(word));
  }
  for (const auto& [flag, value] : arguments.uses()) {
    if (flag == "submit-arg") route.add_submit_arguments(std::string{value});
  }
  for (const std::string_view word : arguments.after_dashes()) route.add_submit_arguments(std::string{word});
  route.set_commands(path("commands"));
  route.set_folder(path("folder"));
  // The daemon reads it later, from another working folder.
  if (arguments.has("agent")) route.set_agent(std::filesystem::absolute(path("agent")).string());
  if (const auto address = arguments.value("address")) route.set_address(dialable_address(*address));
  return route;
}

protocol::Shape shape_from(const Arguments& arguments) {
  protocol::Shape shape;
  shape.set_cpus(arguments.number("cpus", 1).value_or(0));
  shape.set_time_ms(Duration{arguments.duration("time").value_or(std::chrono::seconds{})}.count());
  shape.set_memory_mib(arguments.size("memory", text::SizeUnit::mib).value_or(0));
  shape.set_disk_kib(arguments.size("disk", text::SizeUnit::kib).value_or(0));
  shape.set_gpus(arguments.number("gpus", 0).value_or(0));
  for (const std::string_view flag : {"cpus", "time"}) {
    if (!arguments.has(flag))
      throw arguments.misuse(fmt::format("say with --{} what each allocation is to ask for: {}", flag, form));
  }
  return shape;
}

Outlet outlet_from(const Arguments& arguments, Words operands) {
  operands = operands.first(operands.size() - std::min(operands.size(), arguments.after_dashes().size()));
  if (operands.size() < 2)
    throw arguments.misuse(fmt::format("give the cluster's engine, and a name of your choice: {}", form));
  Outlet outlet;
  outlet.set_engine(engine_named(arguments, operands[0]));
  if (operands.size() > 2) {
    throw arguments.misuse(fmt::format(
        "`roost overflow add` has no use for {}. A prefix goes in quotes, and submit arguments after `--`.",
        quote(operands[2])));
  }
  outlet.set_name(std::string{operands[1]});
  *outlet.mutable_shape() = shape_from(arguments);
  outlet.set_most_allocations(static_cast<std::uint32_t>(arguments.number("max", 0).value_or(1)));
  if (const auto idle = arguments.duration("idle")) outlet.set_idle_ms(Duration{*idle}.count());
  *outlet.mutable_route() = route_from(arguments);
  return outlet;
}

/// What the pool would refuse only after the cluster had been asked, and a port opened.
void refuse_early(const protocol::PoolInfo& pool, const Outlet& outlet) {
  if (const auto objection = protocol::objection_to(outlet)) throw std::runtime_error{*objection};
  if (!client::is_on_controller(pool)) {
    throw std::runtime_error{fmt::format("add it on {}: the controller runs the cluster's commands there",
                                         text::printable(pool.host()))};
  }
  for (const Outlet& other : pool.overflow().outlets()) {
    if (other.owner() != pool.user() || other.name() != outlet.name() || other.state() == Outlet::REMOVED)
      continue;
    throw std::runtime_error{fmt::format(
        "you already have an outlet {}. To change it, `roost overflow remove {}` and add it anew.",
        quote(outlet.name()), text::printable_shell_word(outlet.name()))};
  }
}

/// A program of its own runs the cluster's commands, now as later.
protocol::OutletCheck check_with_cluster(Outlet outlet) {
  for (std::string& entry : os::whole_environment())
    outlet.mutable_route()->add_environment(std::move(entry));
  auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
  const pid_t child = os::spawn({os::sibling_program("roost-overflow"), "check"}, {.input = theirs.fd()});
  theirs.close();
  std::optional<std::string> answer;
  if (os::send_frame(ours.fd(), outlet.SerializeAsString())) answer = os::FrameReader{}.receive(ours.fd());
  ours.close();
  const int status = os::shell_status(os::wait_for(child));

  protocol::OutletCheck check;
  if (!answer || !check.ParseFromString(*answer))
    throw std::runtime_error{fmt::format("roost-overflow gave no answer, and ended with status {}", status)};
  if (!check.refusal().empty()) throw std::runtime_error{std::string{text::trim(check.refusal())}};
  for (const std::string& warning : check.warnings()) note(fmt::format("warning: {}", warning));
  return check;
}

bool has_own_cpus(const protocol::PoolInfo& pool) {
  return std::ranges::any_of(pool.nodes(), [](const client::NodeStatus& status) {
    return !status.node().has_tenancy() && ads::amount_of(status.node().resources(), "Cpus") > 0;
  });
}

void tell_of_outlet(term::Output& out, const protocol::PoolInfo& pool, const protocol::OutletCheck& check) {
  const Outlet& outlet = check.outlet();
  print_wrapped(out, text::printable(fmt::format(
                         "Added {}: up to {} of {}, from {} as {}. None is asked for until a job needs it.",
                         outlet.name(), text::counted(outlet.most_allocations(), "allocation"),
                         describe(outlet.shape()), check.version(), check.account())));
  print_wrapped(
      out, has_own_cpus(pool)
               ? "A job of yours may go there if it has `roost run --overflow` or `+WantOverflow = true`."
               : "This pool has no CPUs of its own, so all of your jobs may go there.");
}

}  // namespace

protocol::Overflow change_outlet(client::Pool& pool, protocol::ChangeOutlet change) {
  change.set_key(os::random_bytes(16));
  protocol::Request request;
  *request.mutable_change_outlet() = std::move(change);
  return pool.call(request).overflow();
}

int add_outlet(const Arguments& arguments, Words operands) {
  const Outlet wanted = outlet_from(arguments, operands);
  client::Pool pool;
  const protocol::PoolInfo info = pool.describe();
  refuse_early(info, wanted);
  const std::string new_address = address_for_agents(pool, arguments.value("listen"));
  const protocol::OutletCheck check = check_with_cluster(wanted);

  protocol::ChangeOutlet change;
  change.set_verb(protocol::ChangeOutlet::ADD);
  *change.mutable_outlet() = check.outlet();
  protocol::Overflow after;
  const auto add = [&] { after = change_outlet(pool, change); };
  new_address.empty() ? add() : listen_for_agents(pool, new_address, add);

  const std::string listens_at = pool.describe().listens_at();
  if (!arguments.has("address") && !listens_at.empty() &&
      client::is_loopback(config::parse_address(listens_at))) {
    note(
        fmt::format("the pool is at {}, which only an allocation on this very machine can reach. For others, "
                    "change LISTEN, or give the far end of a tunnel with --address.",
                    listens_at));
  }
  term::Output out{STDOUT_FILENO};
  if (arguments.has("json")) {
    for (const OutletState& state : outlets_in(after)) {
      if (state.outlet->owner() == info.user() && state.outlet->name() == wanted.name() &&
          !state.is_removed())
        out.line(outlet_json(state).text());
    }
  } else {
    tell_of_outlet(out, info, check);
  }
  out.flush();
  return 0;
}

}  // namespace roost::cli
