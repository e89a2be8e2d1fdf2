#include "link/credentials.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <stdexcept>

#include <fmt/core.h>

#include "os/error.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/sync.h"

namespace roost::link {
namespace {

constexpr std::size_t largest_file = 65536;

std::optional<std::string> read_if_there(const std::string& path) {
  if (::access(path.c_str(), F_OK) < 0 && errno == ENOENT) return std::nullopt;
  return os::read_file(path, largest_file);
}

void save(const std::string& state, const std::string& path, std::string_view text) {
  if (::mkdir(state.c_str(), 0700) < 0 && errno != EEXIST) os::throw_errno("make", state);
  const std::string draft = path + ".new";
  ::unlink(draft.c_str());
  const os::File file{draft, O_WRONLY | O_CREAT | O_EXCL, 0600};
  os::write_all(file.fd(), text, draft);
  os::check(::fsync(file.fd()), "sync", draft);
  os::check(std::rename(draft.c_str(), path.c_str()), "rename", draft);
  os::sync_paths(std::array{state, state + "/.."});
}

/// A `roost-link` that has been dismissed may still be writing when the next one starts.
os::File await_turn(const std::string& state) { return os::lock_file(state + ".lock"); }

std::string key_path(const std::string& state) { return state + "/node.key"; }
std::string certificates_path(const std::string& state) { return state + "/node.crt"; }

}  // namespace

Authority Authority::open(const std::string& state) {
  const std::string path = state + "/authority.pem";
  if (const auto text = read_if_there(path)) {
    const auto key = Key::parse(*text);
    const auto certificate = Certificate::parse(*text);
    if (key && certificate && certificate->is_for(*key)) return {*key, *certificate};
    throw std::runtime_error{fmt::format(
        "the pool's key in {} is damaged; put a copy back, or delete it and have every node join again",
        path)};
  }
  const Key key = Key::generate();
  const Certificate certificate = Certificate::self_signed({"roost pool", Role::pool}, key);
  save(state, path, key.pem() + certificate.pem());
  return {key, certificate};
}

Credentials Authority::for_controller() const {
  const Key key = Key::generate();
  const Subject subject{"roost controller", Role::controller};
  return {key, certificate_.sign(subject, Certificate::self_signed(subject, key), key_), certificate_};
}

Certificate Authority::certify(const Certificate& holder, const std::string& name, bool may_submit,
                               Time now) const {
  return certificate_.sign({name, may_submit ? Role::submit_host : Role::node, now + term}, holder, key_);
}

std::optional<Subject> Authority::node_of(const Certificate& certificate) const {
  if (!certificate_.has_signed(certificate)) return std::nullopt;
  auto subject = certificate.subject();
  const bool is_node = subject && (subject->role == Role::node || subject->role == Role::submit_host);
  return is_node && !subject->name.empty() ? subject : std::nullopt;
}

/// One that ends too late was made while the clock was ahead.
bool Authority::is_due_for_renewal(const Subject& node, Time now) {
  return has_expired(node, now + term / 2) || *node.expires > now + 2 * term;
}

Key node_key(const std::string& state) {
  const os::File turn = await_turn(state);
  if (auto key = Key::parse(read_if_there(key_path(state)).value_or(""))) return *key;
  Key key = Key::generate();
  save(state, key_path(state), key.pem());
  return key;
}

void save_node_certificates(const std::string& state, const Credentials& credentials) {
  const os::File turn = await_turn(state);
  save(state, certificates_path(state), credentials.own.pem() + credentials.pool.pem());
}

Credentials load_node_credentials(const std::string& state) {
  const auto key = Key::parse(read_if_there(key_path(state)).value_or(""));
  const std::string both = read_if_there(certificates_path(state)).value_or("");
  const auto own = Certificate::parse(both);
  const auto pool = Certificate::parse(both.substr(std::min(both.rfind("-----BEGIN"), both.size())));
  if (key && own && pool && own->is_for(*key)) return {*key, *own, *pool};
  throw std::runtime_error{fmt::format(
      "this node's key or certificate in {} is missing or damaged; it must join again, with a new invitation",
      state)};
}

}  // namespace roost::link
