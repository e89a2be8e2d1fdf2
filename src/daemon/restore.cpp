#include "daemon/restore.h"

#include <fcntl.h>
#include <grp.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <stdexcept>

#include <fmt/core.h>

#include "config/configuration.h"
#include "daemon/membership.h"
#include "daemon/succession.h"
#include "os/error.h"
#include "os/identity.h"
#include "os/lock.h"
#include "os/sync.h"
#include "store/backup.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::daemon {
namespace {

namespace fs = std::filesystem;

/// In a shared install root reads the backup and writes roost.conf. All else is in the daemon's folders, and
/// is done as the daemon.
class AsTheDaemon {
 public:
  explicit AsTheDaemon(const Home& home) : is_switched_{home.is_shared()} {
    if (!is_switched_) return;
    if (::geteuid() != 0) throw std::runtime_error{"only root may restore the system pool"};
    const auto account = os::find_account(os::shared_install::daemon_account);
    if (!account)
      throw std::runtime_error{fmt::format("there is no account {}", os::shared_install::daemon_account)};
    os::check(::setgroups(0, nullptr), "setgroups");
    os::check(::setegid(account->gid), "setegid");
    os::check(::seteuid(account->uid), "seteuid");
  }
  AsTheDaemon(const AsTheDaemon&) = delete;
  AsTheDaemon& operator=(const AsTheDaemon&) = delete;
  ~AsTheDaemon() {
    if (is_switched_) std::ignore = ::seteuid(0) == 0 && ::setegid(0) == 0;
  }

 private:
  bool is_switched_;
};

/// The store as it will be, until it takes its place.
struct Draft {
  explicit Draft(const Home& home) : path{home.store() + ".new"} {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { store::remove_store(path); }
  std::string path;
};

os::File open_backup(const std::string& name) {
  os::File file{name, O_RDONLY | O_NONBLOCK};
  store::check_backup(file, name);
  return file;
}

void replace_settings(const std::string& conf, std::string_view text) {
  os::replace_file(conf, text, fs::exists(conf) ? static_cast<mode_t>(fs::status(conf).permissions()) : 0644);
}

/// A store that cannot be read is what backups are for.
bool is_in_use(const std::string& path) try {
  store::Store store{path};
  const store::Recovered pool = store.recover();
  return !store.departure() &&
         (!pool.queue.empty() || !pool.members.empty() || !pool.overflow.outlets().empty());
} catch (const store::DiskFull&) {
  throw;
} catch (const std::runtime_error&) {
  return false;
}

void refuse_other_pool(const Home& home, const Belongings& old) {
  if (home.is_member() && (old.pin.empty() || load_membership(home).pin() != old.pin))
    throw std::runtime_error{"this machine is a node of another pool. `roost leave` ends that."};
  if (!fs::exists(home.store())) return;
  if (store::is_of_later_format(home.store()))
    throw std::runtime_error{
        fmt::format("'{}' is the store of a newer roost. Upgrade roost here.", home.store())};
  if (!is_in_use(home.store())) return;
  throw std::runtime_error{
      "this machine has a pool of its own, with jobs in its queue, nodes or outlets, and a restore would "
      "lose them. Let the jobs end or cancel them, and remove the others."};
}

/// roost.conf as it should be, and what follows from that.
struct Settings {
  std::string text, host, listen;
};

/// The machine keeps its own settings, and gets those of the pool's that it has no word on.
Settings merge_settings(const Home& home, const Belongings& old, bool is_same_place) {
  config::Configuration own{home.config_file(), config::options_of_daemon({})};
  Settings merged{fs::exists(home.config_file()) ? os::read_file(home.config_file()) : "",
                  own.value("NODE_NAME").value_or(""), own.value("LISTEN").value_or("")};
  if (merged.host.empty()) merged.host = os::host_name();
  const bool has_own_port = !merged.listen.empty(), takes_new_port = old.departure && !is_same_place;
  std::string added;
  for (const std::string_view line : text::split(old.pool_settings, "\n")) {
    const std::string_view name = line.substr(0, line.find(' '));
    if (own.definition(name) != nullptr || (name == "LISTEN" && takes_new_port)) continue;
    if (name == "LISTEN") merged.listen = text::trim(line.substr(line.find('=') + 1));
    added.append(line).append("\n");
  }
  if (takes_new_port && !has_own_port) {
    merged.listen = old.departure->address();
    added += fmt::format("LISTEN = {}\n", merged.listen);
  }
  if (is_same_place && own.table().size() == 0) return {old.settings, old.node.name(), merged.listen};
  if (!added.empty()) merged.text += "\n\n# The pool's settings, from a backup.\n" + added;
  return merged;
}

/// Or the pool would not start. It goes beside roost.conf, since root must not write wherever a backup says.
std::string supply_nodes_file(const Home& home, const std::string& conf, const std::string& nodes) {
  const std::string wanted = nodes_file(home);
  if (wanted.empty() || fs::exists(wanted)) return {};
  const std::string copy = fs::path{home.config_file()}.replace_filename("nodes.restored");
  os::replace_file(copy, nodes, 0644);
  replace_settings(conf, os::read_file(conf) + "\n\nNODES_FILE = nodes.restored\n");
  return fmt::format("There is no {} here, so NODES_FILE is now the backup's copy, {}.\n",
                     text::printable(wanted), copy);
}

void install_authority(const Home& home, const std::string& authority) {
  const std::string path = authority_file(home);
  if (authority.empty() || (fs::exists(path) && os::read_file(path) == authority)) return;
  Home::make_private_folder(home.link());
  if (fs::exists(path)) fs::rename(path, path + ".old");
  os::replace_file(path, authority, 0600);
}

/// Returns where the store that was there has gone, if there was one.
std::string install_store(const Home& home, const std::string& draft) {
  std::string aside = fs::exists(home.store()) ? store::set_aside(home.store(), ".old") : "";
  store::remove_store(home.store());
  fs::rename(draft, home.store());
  fs::remove(home.joined());  // It stays in the same pool, so its runs carry on.
  os::sync_paths(std::array{home.state(), home.link()});
  return aside;
}

std::string advice_on_nodes(const Belongings& old, const Settings& settings, std::size_t nodes,
                            bool is_same_place) {
  if (nodes == 0) return {};
  if (settings.listen.empty()) return "No node can reach the pool until LISTEN is set in roost.conf.\n";
  return fmt::format(
      "LISTEN is {}. {}\n"
      "No job in the backup starts until every node has reported, or has been declared dead. See: roost "
      "nodes\n",
      settings.listen,
      !old.departure  ? "If the nodes know another address, run `roost join ADDRESS` on each."
      : is_same_place ? "The move is undone, and the nodes come back by themselves."
                      : fmt::format("The nodes come to {} by themselves.", old.departure->address()));
}

}  // namespace

void check_backup(const std::string& file) { open_backup(file); }

std::string restore(const Home& home, const std::string& file) {
  const os::File backup = open_backup(file);
  std::optional<AsTheDaemon> as_the_daemon{std::in_place, home};
  home.prepare();
  const std::optional<os::File> lock = os::try_lock_file(home.daemon_lock());
  if (!lock) throw std::runtime_error{"the pool on this machine is running. Stop it first."};

  const Draft draft{home};
  const Belongings old = Belongings::unwrap(store::unpack_backup(backup, draft.path));
  refuse_other_pool(home, old);
  const bool is_same_place = old.place == place_of(home);
  const Settings settings = merge_settings(home, old, is_same_place);

  std::string advice;
  {
    store::Store store{draft.path};
    const store::Recovered pool = store.recover();
    advice = fmt::format("Restored the pool of {}, with {} in its queue and {}. Its controller is {}.\n",
                         text::printable(old.node.name()), text::counted(pool.sets.size(), "set"),
                         text::counted(pool.members.size(), "node"), settings.host);
    advice += advice_on_nodes(old, settings, pool.members.size(), is_same_place);
    advice += take_over(store, old, settings.host, is_same_place, current_time());
  }

  // The store comes last, so a restore that is cut short can be repeated.
  as_the_daemon.reset();
  const std::string conf = fs::weakly_canonical(home.config_file());
  replace_settings(conf, settings.text);
  advice += supply_nodes_file(home, conf, old.nodes);
  as_the_daemon.emplace(home);
  install_authority(home, old.authority);
  if (const std::string aside = install_store(home, draft.path); !aside.empty())
    advice += fmt::format("The store that was here is now {}.\n", aside);
  return advice;
}

}  // namespace roost::daemon
