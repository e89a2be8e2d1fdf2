#include "keeper/shared_install.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <stdexcept>

#include <fmt/core.h>

#include "os/error.h"
#include "os/exists.h"
#include "os/file.h"
#include "os/identity.h"
#include "text/strings.h"
#include "text/utf8.h"

namespace roost::keeper {
namespace {

namespace places = os::shared_install;

/// Each lies in a folder that only root can change.
void make_folder(const char* path, mode_t mode, const os::Account& account = {}) {
  if (::mkdir(path, mode) != 0 && errno != EEXIST) os::throw_errno("mkdir", path);
  os::check(::chown(path, account.uid, account.gid), "chown", path);
  os::check(::chmod(path, mode), "chmod", path);
}

}  // namespace

uid_t prepare_shared_install() {
  if (::geteuid() != 0) throw std::runtime_error{"the system pool's keeper must run as root"};
  const std::optional<os::Account> daemon = os::find_account(places::daemon_account);
  if (!daemon || daemon->uid == 0) {
    throw std::runtime_error{
        fmt::format("the system pool needs an account: `useradd --system {}`", places::daemon_account)};
  }
  make_folder(places::home, 0755, *daemon);
  make_folder(places::daemon_folder, 0755, *daemon);
  make_folder(places::runs, 0700);
  make_folder(places::keeper_folder, 0755);
  // Unlike open, this follows no link that the daemon's account may have put there.
  if (::mknod(places::marker, S_IFREG | 0444, 0) != 0 && errno != EEXIST)
    os::throw_errno("make", places::marker);
  return daemon->uid;
}

std::vector<std::string> plain_setting(std::string_view name) {
  if (!os::exists(places::settings)) return {};
  const std::string file = text::replace_all(os::read_file(places::settings), text::byte_order_mark, "");
  std::vector<std::string_view> words;
  for (std::string_view line : text::split(file, "\r\n")) {
    line = line.substr(0, line.find('#'));
    const std::size_t equals = line.find('=');
    if (equals != std::string_view::npos &&
        text::equal_ignoring_case(text::trim(line.substr(0, equals)), name))
      words = text::split(line.substr(equals + 1));
  }
  return {words.begin(), words.end()};
}

}  // namespace roost::keeper
