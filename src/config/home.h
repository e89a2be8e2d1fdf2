#pragma once

#include <stdexcept>
#include <string>

namespace roost {

/// Where a pool keeps its files.
class Home {
 public:
  /// $ROOST_HOME, or else a folder for this host under the XDG state folder.
  static Home locate();
  explicit Home(std::string absolute_path) : path_{std::move(absolute_path)} {}

  const std::string& path() const { return path_; }
  std::string config_file() const { return path_ + "/roost.conf"; }
  std::string daemon_log() const { return path_ + "/roostd.log"; }

  /// Only the pool's owner can enter this.
  std::string state() const { return path_ + "/state"; }
  std::string store() const { return state() + "/queue.db"; }
  std::string runs() const { return state() + "/runs"; }
  std::string start_lock() const { return state() + "/start.lock"; }
  std::string daemon_lock() const { return state() + "/roostd.lock"; }
  std::string keeper_lock() const { return state() + "/keeper.lock"; }
  std::string worker_lock() const { return state() + "/worker.lock"; }

  /// Sockets and scratch folders. A link to a local disk if the home is on a network file system.
  std::string local() const { return path_ + "/local"; }
  std::string daemon_socket() const { return local() + "/roostd.sock"; }
  std::string keeper_socket() const { return local() + "/keeper.sock"; }

  bool has_store() const;

  /// Makes the folders that are missing. Throws if they are another user's.
  void prepare() const;
  /// The same for local(). Only for the holder of the daemon's lock.
  void prepare_local() const;

  /// Throws not_ours() if it is there already, and another user's.
  static void make_private_folder(const std::string& path);
  static std::runtime_error not_ours(const std::string& path);

 private:
  std::string path_;
};

}  // namespace roost
