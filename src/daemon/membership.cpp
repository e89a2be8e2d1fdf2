#include "daemon/membership.h"

#include <array>
#include <filesystem>
#include <stdexcept>

#include <fmt/core.h>

#include "config/pool_tag.h"
#include "os/file.h"
#include "os/sync.h"

namespace roost::daemon {
namespace {

namespace fs = std::filesystem;

void sync(const std::string& path) { os::sync_paths(std::array{path}); }

std::string disowned_mark(const Home& home) { return home.state() + "/disowned"; }

}  // namespace

protocol::Joined load_membership(const Home& home) {
  protocol::Joined joined;
  if (joined.ParseFromString(os::read_file(home.joined())) && !joined.address().empty()) return joined;
  throw std::runtime_error{fmt::format(
      "'{}' is damaged. Delete it, and join the pool again with a new invitation.", home.joined())};
}

void save_membership(const Home& home, const protocol::Joined& joined) {
  os::replace_file(home.joined(), joined.SerializeAsString(), 0600);
}

void end_membership(const Home& home) {
  disown_runs(home);
  fs::remove(home.joined());
  fs::remove(home.link() + "/node.crt");
  config::clear_pool_tag(home);
  sync(home.link());
}

void disown_runs(const Home& home) {
  os::write_file(disowned_mark(home), "", 0600);
  sync(home.state());
}

bool has_disowned_runs(const Home& home) { return fs::exists(disowned_mark(home)); }

void note_disowned_runs_gone(const Home& home) {
  fs::remove(disowned_mark(home));
  sync(home.state());
}

}  // namespace roost::daemon
