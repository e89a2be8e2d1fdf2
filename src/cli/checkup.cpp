#include "cli/checkup.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "cli/probe.h"
#include "cli/wording.h"
#include "client/nodes.h"
#include "client/notifying.h"
#include "client/own_node.h"
#include "client/reconfigure.h"
#include "client/standstill.h"
#include "config/detected.h"
#include "model/troubles.h"
#include "model/version.h"
#include "os/environment.h"
#include "os/exists.h"
#include "os/file.h"
#include "os/identity.h"
#include "os/spawn.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

namespace fs = std::filesystem;
using enum Check::Verdict;
using Machine = protocol::PoolInfo::NodeStatus;

constexpr std::chrono::seconds patience{15};

std::string plural(std::int64_t count, std::string_view noun) {
  return text::counted(static_cast<std::size_t>(count), noun);
}

bool is_hung(const Home& home) {
  protocol::Request request;
  request.set_describe_node(true);
  return probe(home, request, patience).is_hung;
}

Check which_pool(const Home& home) {
  const bool was_named = !os::variable("ROOST_HOME").empty();
  if (home.is_shared())
    return {"pool", ok,
            fmt::format("the system pool, since {}",
                        was_named ? "ROOST_HOME names it" : "it is installed and ROOST_HOME is unset")};
  return {"pool", ok,
          fmt::format("a personal pool in {}, since {}", home.path(),
                      was_named ? "ROOST_HOME names it" : "no system pool is installed")};
}

Check check_settings(const Home& home) {
  const std::string file = home.config_file();
  try {
    const std::string warnings = client::check_settings(home);
    if (!warnings.empty())
      return {"settings", fault, std::string{text::trim(warnings)}, edit_settings(home, "mend those lines")};
  } catch (const std::exception& error) {
    return {"settings", fault, error.what(), edit_settings(home, "mend that line")};
  }
  return {"settings", ok, file + (os::exists(file) ? " has no errors" : " is absent, so the defaults hold")};
}

std::string read_log(const Home& home) {
  return home.is_shared()
             ? "journalctl -u roost  # its log says more"
             : fmt::format("tail {}  # its log may say more", text::shell_word(home.daemon_log()));
}

/// What the daemons have told. A node that is cut off, or no submit host, knows only of itself.
struct Told {
  std::optional<protocol::PoolInfo> own_node, pool;

  const Machine* this_machine() const {
    if (pool) return client::find_node(*pool, client::name_of_this_node(*pool));
    return own_node ? &own_node->nodes(0) : nullptr;
  }
};

Check check_daemon(const Home& home, Told& told) try {
  client::Pool pool{home};
  if (home.is_shared() && !pool.is_running()) {
    return {
        "daemon", fault, "the system pool is not running, so what it enforces is not known",
        fmt::format("{}  # if that fails: journalctl -u roost -u roost-keeper", client::start_system_pool)};
  }
  if (is_hung(home))
    return {"daemon", fault, fmt::format("it has not answered for {} s", patience.count()),
            restart_command(home)};
  told.own_node = client::describe_own_node(pool);
  const protocol::PoolInfo local = told.own_node ? *told.own_node : told.pool.emplace(pool.describe());
  if (local.version() != version())
    return {"daemon", fault,
            fmt::format("it is of release {}, and this command of {}", local.version(), version()),
            restart_command(home)};
  if (!told.own_node || (local.nodes(0).standing().is_connected() && local.nodes(0).standing().may_submit()))
    told.pool = pool.look();
  return {"daemon", ok, fmt::format("release {}, process {}", local.version(), local.pid())};
} catch (const std::exception& error) {
  return {"daemon", fault, error.what(), read_log(home)};
}

Check hardware_of(std::string_view name, const protocol::Hardware& has) {
  return {"machine", ok,
          fmt::format("{}: {}, {}, {}{} of memory", name, plural(has.cores(), "core"),
                      plural(has.threads(), "thread"),
                      has.numa_nodes() > 0 ? plural(has.numa_nodes(), "NUMA node") + ", " : "",
                      format_amount("Memory", has.memory_mib()))};
}

/// For when no daemon tells.
Check own_hardware() {
  const config::Detected detected = config::detect_from_sysfs();
  protocol::Hardware has;
  has.set_cores(detected.cores);
  has.set_threads(detected.threads);
  has.set_memory_mib(detected.memory_mib);
  return hardware_of(os::host_name(), has);
}

Check check_capacity(const Home& home, const protocol::Node& node) {
  const std::int64_t cpus = ads::amount_of(node.resources(), "Cpus"),
                     memory = ads::amount_of(node.resources(), "Memory");
  std::string finding =
      fmt::format("jobs can book {} and {} of memory", plural(cpus, "CPU"), format_amount("Memory", memory));
  if (node.reserved_cores() > 0 || node.reserved_memory_mib() > 0) {
    finding += fmt::format("; {} and {} are reserved for people", plural(node.reserved_cores(), "core"),
                           format_amount("Memory", node.reserved_memory_mib()));
  }
  std::int64_t in_slots = 0;
  for (const protocol::Slot& slot : node.slots()) in_slots += ads::amount_of(slot.resources(), "Cpus");
  if (in_slots > 0 && in_slots < cpus)
    finding += fmt::format("; but the slots hold only {}", plural(in_slots, "CPU"));
  if (cpus == 0) finding += "; NUM_CPUS = 0 keeps jobs off this machine";
  std::vector<std::string_view> too_high;
  if (node.pinning() == protocol::Node::OVERSUBSCRIBED || cpus > node.hardware().threads())
    too_high.emplace_back("NUM_CPUS");
  if (memory > node.hardware().memory_mib()) too_high.emplace_back("MEMORY");
  if (too_high.empty()) return {"capacity", ok, finding};
  return {"capacity", note, finding + ", which is more than the machine has",
          edit_settings(home, "lower or remove " + text::join(too_high, " and "))};
}

Check check_disk(std::string topic, const std::string& folder) {
  fs::path there = folder;
  struct statvfs disk{};
  for (; ::statvfs(there.c_str(), &disk) != 0; there = there.parent_path()) {
    if (!there.has_relative_path())
      return {std::move(topic), note, "cannot tell how full the disk is under " + folder};
  }
  constexpr std::uint64_t mib = 1 << 20;
  const std::uint64_t free = std::uint64_t{disk.f_bavail} * disk.f_frsize,
                      size = std::uint64_t{disk.f_blocks} * disk.f_frsize;
  const std::string finding = fmt::format(
      "{} has {} free", folder, text::format_size(static_cast<std::int64_t>(free), text::SizeUnit::byte));
  const std::string word = text::shell_word(there.string());
  if (disk.f_files > 0 && disk.f_favail == 0)
    return {std::move(topic), fault, finding + ", but the disk is full: it can hold no more files",
            fmt::format("df -i {}  # and remove files there", word)};
  if (free >= std::min(size / 20, 1024 * mib)) return {std::move(topic), ok, finding};
  return {std::move(topic), fault,
          fmt::format("{}: the disk is {}full", finding, free < mib ? "" : "nearly "),
          fmt::format("df -h {}  # and make room there", word)};
}

Check trouble(const Home& home, const char* topic, std::string_view what) {
  const auto mentions = [&](std::string_view word) { return what.find(word) != std::string_view::npos; };
  const bool lacks_room = mentions("disk") || mentions("space") || mentions("quota");
  return {topic, fault, fmt::format("no job starts: {}", text::printable(what)),
          what.starts_with(pool_has_moved) ? "roost restore FILE  # on the new controller"
          : lacks_room                     ? "df -h  # make room, and the pool goes on by itself"
                                           : read_log(home)};
}

Check no_keeper(const Home& home) {
  return {"keeper", fault, fmt::format("{}, so no job starts", keeper_is_away),
          home.is_shared() ? "sudo systemctl start roost-keeper" : "roost stop"};
}

void check_machine(const Home& home, const Machine& machine, Checkup& found) {
  const protocol::Node& node = machine.node();
  found.detected.insert(found.detected.end(),
                        {hardware_of(node.name(), node.hardware()), check_cards(node),
                         check_capacity(home, node), check_disk("scratch", node.scratch_root())});
  std::ranges::move(check_limits(home, node), std::back_inserter(found.limits));
  if (!node.trouble().empty())
    found.health.push_back(node.trouble() == keeper_is_away ? no_keeper(home)
                                                            : trouble(home, "node", node.trouble()));
  if (const std::string& trouble = machine.sighting().gpu_trouble(); !trouble.empty())
    found.health.push_back(check_gpu_trouble(trouble, node));
  if (machine.has_drain())
    found.health.push_back(
        {"drain", fault, client::drain_phrase(machine) + ", and starts no job", "roost resume"});
}

void check_accounts(const Home& home, const protocol::PoolInfo& pool, std::vector<Check>& health) {
  const std::string& group = pool.policy().admin_group();
  if (os::find_group(group)) {
    health.push_back({"admins", ok,
                      fmt::format("root and the group {}; you are {}one", group,
                                  pool.user_is_administrator() ? "" : "not ")});
  } else if (group.empty()) {
    health.push_back({"admins", ok, "only root"});
  } else {
    health.push_back({"admins", fault,
                      fmt::format("there is no group {}, so only root administers the pool", group),
                      "sudo groupadd --system " + text::shell_word(group)});
  }
  if (os::is_system_account(::geteuid()) &&
      std::ranges::count(pool.policy().allowed_system_accounts(), pool.user()) == 0) {
    health.push_back(
        {"account", note,
         fmt::format("{} is a system account, so its own jobs are refused; ordinary users can submit",
                     pool.user()),
         edit_settings(home, "set ALLOW_SYSTEM_ACCOUNTS = " + pool.user())});
  }
}

void check_proc(const Home& home, std::vector<Check>& health) {
  constexpr const char* mounts = "/proc/self/mounts";
  if (::access(mounts, R_OK) != 0) return;
  struct stat folder{};
  const uid_t daemon =
      home.is_shared() && ::stat(home.path().c_str(), &folder) == 0 ? folder.st_uid : ::geteuid();
  if (auto check = check_hidden_processes(os::read_file(mounts), home, os::find_account(daemon)))
    health.push_back(std::move(*check));
}

void check_mail(const Home& home, std::vector<Check>& health) try {
  const client::MailSettings mail{home, os::variable("PATH")};
  if (mail.trouble.empty())
    return health.push_back({"mail", ok, "notifications go through " + mail.sendmail});
  health.push_back({"mail", mail.sendmail.empty() ? note : fault, "no mail can be sent, as " + mail.trouble,
                    mail.sendmail.empty() ? "sudo apt install msmtp-mta  # or any other mail server"
                                          : edit_settings(home, "mend SENDMAIL")});
} catch (const std::runtime_error&) {
  return;  // The check of the settings tells of that.
}

/// Nothing unless another program of this name comes before ours.
std::optional<Check> check_command(std::string_view name, std::string_view package) {
  const fs::path program = os::sibling_program("roost");
  std::vector<fs::path> found;
  const std::string search_path = os::variable("PATH");
  for (const std::string_view folder : text::split(search_path, ":")) {
    fs::path command = fs::path{folder} / name;
    if (::access(command.c_str(), X_OK) == 0) found.push_back(std::move(command));
  }
  const auto is_ours = [&](const fs::path& command) {
    std::error_code gone;
    return fs::canonical(command, gone).filename() == "roost" || fs::equivalent(command, program, gone);
  };
  if (found.empty() || is_ours(found.front())) return std::nullopt;
  const auto ours = std::ranges::find_if(found, is_ours);
  const fs::path beside = program.parent_path() / name;
  const fs::path folder = ours != found.end() ? ours->parent_path()
                          : is_ours(beside)   ? program.parent_path()
                                              : "";
  return Check{"path", note,
               fmt::format("{} comes first on PATH, and is not roost's", found.front().string()),
               folder.empty() ? fmt::format("sudo apt install {}", package)
                              : fmt::format("export PATH={}:$PATH", text::shell_word(folder.string()))};
}

/// As one check, since JSON has a member for each topic.
void check_search_path(std::vector<Check>& health) {
  std::vector<std::string> findings, fixes;
  for (const auto& [name, package] : {std::pair{"condor_submit", "roost-condor"}, {"qsub", "roost-qsub"}}) {
    const std::optional<Check> check = check_command(name, package);
    if (!check) continue;
    findings.push_back(check->finding);
    if (std::ranges::count(fixes, check->fix) == 0) fixes.push_back(check->fix);
  }
  if (!findings.empty())
    health.push_back({"path", note, text::join(findings, "\n"), text::join(fixes, "\n")});
}

}  // namespace

std::string_view sudo_for(const Home& home) { return home.is_shared() ? "sudo " : ""; }

std::string restart_command(const Home& home) {
  return home.is_shared() ? "sudo systemctl restart roost" : "roost stop";
}

std::string edit_settings(const Home& home, std::string_view change) {
  return fmt::format("{0}${{EDITOR:-vi}} {1} && {0}roost reconfigure  # {2}", sudo_for(home),
                     text::shell_word(home.config_file()), change);
}

Checkup check_up(const Home& home) {
  Told told;
  Checkup found{.detected = {which_pool(home)},
                .health = {check_settings(home), check_daemon(home, told), check_disk("disk", home.path())}};
  if (const Machine* machine = told.this_machine()) {
    check_machine(home, *machine, found);
  } else {
    found.detected.push_back(own_hardware());
    if (told.pool) found.health.push_back(no_keeper(home));
  }
  if (told.own_node) found.health.push_back(check_uplink(home, *told.own_node));
  if (const auto& pool = told.pool) {
    if (!pool->trouble().empty()) found.health.push_back(trouble(home, "store", pool->trouble()));
    std::ranges::move(check_cluster(home, *pool), std::back_inserter(found.health));
    // It is the controller's accounts and settings that count.
    if (pool->is_shared() && !told.own_node) check_accounts(home, *pool, found.health);
    if (const std::uint32_t held = pool->counts().held(); held > 0) {
      found.health.push_back({"jobs", Check::Verdict::note,
                              fmt::format("{} held until someone releases {}", text::counted(held, "job"),
                                          held == 1 ? "it" : "them"),
                              "roost queue  # says why"});
    }
  }
  check_proc(home, found.health);
  check_mail(home, found.health);
  check_search_path(found.health);
  return found;
}

}  // namespace roost::cli
