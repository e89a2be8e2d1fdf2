#pragma once

#include <stdexcept>
#include <string>

#include "os/shared_install.h"

namespace roost {

/// Where a pool keeps its files.
class Home {
 public:
  /// $ROOST_HOME; or else the system pool, where one is installed; or else a folder for this host under the
  /// XDG state folder.
  static Home locate();
  static Home system() { return Home{os::shared_install::home}; }
  explicit Home(std::string absolute_path) : path_{std::move(absolute_path)} {}

  const std::string& path() const { return path_; }
  /// Whether it is the system pool, which serves every account, and which only systemd starts.
  bool is_shared() const { return path_ == os::shared_install::home; }
  std::string config_file() const {
    return is_shared() ? os::shared_install::settings : path_ + "/roost.conf";
  }
  /// Only a personal pool has one.
  std::string daemon_log() const { return path_ + "/roostd.log"; }

  /// Only the pool's owner can enter this.
  std::string state() const { return path_ + "/state"; }
  std::string store() const { return state() + "/queue.db"; }
  std::string runs() const { return state() + "/runs"; }
  std::string start_lock() const { return state() + "/start.lock"; }
  std::string daemon_lock() const { return state() + "/roostd.lock"; }
  std::string keeper_lock() const { return state() + "/keeper.lock"; }
  std::string worker_lock() const { return state() + "/worker.lock"; }

  /// Keys and certificates.
  std::string link() const { return state() + "/link"; }
  /// It is there if this is a node of another machine's pool.
  std::string joined() const { return link() + "/joined"; }
  std::string lease() const { return state() + "/lease"; }

  /// Scratch folders, and a personal pool's sockets. A link to a local disk if a personal pool's home is on a
  /// network file system.
  std::string local() const { return path_ + (is_shared() ? "/scratch" : "/local"); }
  std::string daemon_socket() const {
    return (is_shared() ? os::shared_install::daemon_folder : local()) + "/roostd.sock";
  }
  std::string calls_socket() const {
    return (is_shared() ? os::shared_install::daemon_folder : local()) + "/calls.sock";
  }
  /// Between roostd and roost-link, for them alone.
  std::string pipes_socket() const {
    return (is_shared() ? os::shared_install::daemon_folder : local()) + "/pipes.sock";
  }
  std::string keeper_socket() const {
    return is_shared() ? os::shared_install::keeper_socket : local() + "/keeper.sock";
  }

  /// Where commands keep the calling user's own files, such as the output of `roost run`.
  std::string user_files() const;

  bool has_store() const;
  /// A damaged store is kept under this, and still counts as one.
  static constexpr const char* damaged_suffix = ".damaged";
  /// Whether joined() is there. Of a shared install only its daemon can tell.
  bool is_member() const;

  /// Makes the folders that are missing. Throws if they are another user's.
  void prepare() const;
  /// The same for local(). Only for the holder of the daemon's lock.
  void prepare_local() const;

  /// Throws not_ours() if it is there already, and another user's.
  static void make_private_folder(const std::string& path);
  /// The same for a folder of scratch folders, which in a shared pool every user must be able to pass
  /// through.
  void make_scratch_root(const std::string& path) const;
  static std::runtime_error not_ours(const std::string& path);

 private:
  std::string path_;
};

}  // namespace roost
