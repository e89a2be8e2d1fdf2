#include "cli/listen_setting.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/wording.h"
#include "client/network.h"
#include "client/nodes.h"
#include "client/reconfigure.h"
#include "config/address.h"
#include "config/configuration.h"
#include "os/error.h"
#include "os/exists.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

constexpr std::uint16_t usual_port = 9620;

std::string checked_address(std::string_view typed) try {
  return config::parse_address(typed).text();
} catch (const std::invalid_argument& error) {
  throw std::runtime_error{fmt::format("--listen takes HOST:PORT, not {}: {}", quote(typed), error.what())};
}

bool may_write(const std::string& file) {
  return ::access(os::exists(file) ? file.c_str() : std::filesystem::path{file}.parent_path().c_str(),
                  W_OK) == 0;
}

/// The end of the input is no.
bool agrees_to(std::string_view question) {
  for (std::array<char, 64> line{};;) {
    fmt::print(stderr, "{} [Y/n] ", question);
    if (std::fgets(line.data(), line.size(), stdin) == nullptr) break;
    const std::string answer = text::lower(text::trim(line.data()));
    if (answer.empty() || answer == "y" || answer == "yes") return true;
    if (answer == "n" || answer == "no") return false;
  }
  std::fputs("\n", stderr);
  return false;
}

std::runtime_error left_to_the_user(std::string_view problem, const Home& home, const std::string& address) {
  const std::string_view sudo = home.is_shared() && !may_write(home.config_file()) ? "sudo " : "";
  return std::runtime_error{
      fmt::format("{}. Add this line to {}, and invite again:\n\n    LISTEN = {}\n\n"
                  "Or have it added: {}roost invite --listen {}",
                  problem, home.config_file(), address, sudo, text::shell_word(address))};
}

std::string apply_settings(client::Pool& pool) {
  std::fputs(client::reconfigure(pool.home()).warnings.c_str(), stderr);
  std::string address = pool.describe().listens_at();
  if (address.empty())
    throw std::runtime_error{
        "the controller does not listen, in spite of LISTEN. `roost doctor` may say why."};
  return address;
}

/// It only appends, so the file keeps its owner, mode and links. A line is taken back if it does not work, or
/// its purpose throws.
std::string add_and_apply(client::Pool& pool, const std::string& line,
                          const std::function<void()>& purpose = {}) {
  const std::string path = pool.home().config_file();
  const bool is_new = !os::exists(path);
  const os::File file{path, O_RDWR | O_APPEND | O_CREAT, 0644};
  if (is_new && pool.home().is_shared()) os::check(::fchmod(file.fd(), 0644), "chmod", path);
  const std::string before = os::read_all(file.fd(), os::no_limit, path);
  try {
    os::write_all(file.fd(), appendix_for(before, line), path);
    os::check(::fsync(file.fd()), "sync", path);
    std::string address = apply_settings(pool);
    if (purpose) purpose();
    note(fmt::format("added `{}` to {}", line, path));
    return address;
  } catch (const std::runtime_error& error) {
    os::check(is_new ? ::unlink(path.c_str()) : ::ftruncate(file.fd(), static_cast<off_t>(before.size())),
              "restore", path);
    // The daemon may have taken the setting even though it could not listen.
    try {
      client::reconfigure(pool.home());
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the first error is told.
      // Then another line is at fault, and it has taken nothing.
    }
    throw std::runtime_error{fmt::format("{}\n`{}` was not added to {}.", error.what(), line, path)};
  }
}

/// A LISTEN that is only in the file so far is applied. Throws if the caller has `asked` for another address.
std::string present_address(client::Pool& pool, const protocol::PoolInfo& info, std::string_view asked) {
  std::string address = info.listens_at();
  const bool may_reconfigure =
      client::is_on_controller(info) && (!info.is_shared() || info.user_is_administrator());
  if (address.empty() && may_reconfigure && !listen_setting(pool.home()).empty())
    address = apply_settings(pool);
  if (asked.empty() || asked == address || (address.empty() && client::is_on_controller(info)))
    return address;
  throw std::runtime_error{fmt::format(
      "the controller already listens at {}. To change that, edit LISTEN in its roost.conf.", address)};
}

}  // namespace

std::string listen_setting(const Home& home) {
  return config::Configuration{home.config_file(), {.is_pool_file = true}}.value("LISTEN").value_or("");
}

std::string appendix_for(std::string_view settings, std::string_view line) {
  const std::size_t last = settings.find_last_of("\r\n");
  const std::string_view end = last == std::string_view::npos                   ? "\n"
                               : settings.substr(0, last + 1).ends_with("\r\n") ? "\r\n"
                                                                                : settings.substr(last, 1);
  // The empty line ends a last statement that a backslash continues.
  const std::string gap =
      settings.empty() ? "" : fmt::format("{}{}", settings.ends_with(end) ? "" : end, end);
  return fmt::format("{}{}{}", gap, line, end);
}

std::string make_controller_listen(client::Pool& pool, std::optional<std::string_view> wanted) {
  const Home& home = pool.home();
  const std::string asked = wanted ? checked_address(*wanted) : "";
  const protocol::PoolInfo info = pool.describe();
  if (info.is_shared() && !info.user_is_administrator()) {
    throw std::runtime_error{fmt::format("only root and the members of the group {} may invite a node",
                                         info.policy().admin_group())};
  }
  std::string address = present_address(pool, info, asked);
  if (!address.empty() || !client::is_on_controller(info)) return address;

  address = wanted ? asked : config::Address{client::own_host_for_others(), usual_port}.text();
  const std::string line = "LISTEN = " + address;
  constexpr std::string_view closed = "no node can reach this pool, since LISTEN is not set";
  if (!may_write(home.config_file()))
    throw left_to_the_user(fmt::format("{}, and you may not write its file", closed), home, address);
  if (!wanted) {
    const bool can_ask = home.is_shared() && ::isatty(STDIN_FILENO) == 1 && ::isatty(STDERR_FILENO) == 1;
    const std::string question =
        fmt::format("Nodes need a TCP port to reach this pool. Add `{}` to {}?", line, home.config_file());
    if (!can_ask || !agrees_to(text::printable(question))) throw left_to_the_user(closed, home, address);
  }
  return add_and_apply(pool, line);
}

std::string address_for_agents(client::Pool& pool, std::optional<std::string_view> wanted) {
  const Home& home = pool.home();
  std::string asked = wanted ? checked_address(*wanted) : "";
  if (asked.ends_with(":0")) throw bad_value("listen", *wanted, "a port that stays the same after a restart");
  const protocol::PoolInfo info = pool.describe();
  if (!present_address(pool, info, asked).empty()) return "";
  const bool may_set = (!info.is_shared() || info.user_is_administrator()) && may_write(home.config_file());
  if (may_set && wanted) return asked;
  if (may_set && !info.is_shared()) return fmt::format("*:{}", client::free_port());

  const std::string address =
      wanted ? asked : config::Address{client::own_host_for_others(), usual_port}.text();
  throw std::runtime_error{fmt::format(
      "no allocation could reach this pool, since it does not listen. {} this line to {}, and {} `{}roost "
      "reconfigure`:\n\n    LISTEN = {}",
      may_set || !info.is_shared() ? "Add" : "Ask an administrator to add", home.config_file(),
      may_set || !info.is_shared() ? "run" : "to run", info.is_shared() ? "sudo " : "", address)};
}

void listen_for_agents(client::Pool& pool, const std::string& address, const std::function<void()>& purpose) {
  add_and_apply(pool, fmt::format("LISTEN = {}", address), purpose);
  note("agents reach the pool at that port. To close it, delete the line and run `roost reconfigure`.");
}

}  // namespace roost::cli
