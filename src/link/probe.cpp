#include "link/probe.h"

#include <poll.h>

#include <cstring>
#include <stdexcept>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "link/approach.h"
#include "os/error.h"

namespace roost::link {
namespace {

using Clock = std::chrono::steady_clock;

bool wait_for(const os::File& socket, short event, Clock::time_point deadline) {
  pollfd wanted{socket.fd(), event};
  return os::uninterrupted([&] {
           const Duration left = std::chrono::ceil<Duration>(deadline - Clock::now());
           return left.count() > 0 ? ::poll(&wanted, 1, static_cast<int>(left.count())) : 0;
         }) > 0;
}

/// Returns 0, or the errno.
int connect_by(const os::File& socket, const SocketAddress& address, Clock::time_point deadline) {
  if (::connect(socket.fd(), address.get(), address.size) < 0 && errno != EINPROGRESS) return errno;
  int error = ETIMEDOUT;
  socklen_t size = sizeof error;
  if (wait_for(socket, POLLOUT, deadline)) ::getsockopt(socket.fd(), SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

os::File connect_to(const Endpoint& controller) {
  const std::vector<SocketAddress> addresses = resolve(controller);
  int error = 0;
  for (const SocketAddress& address : addresses) {
    os::File socket{::socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
    const auto deadline = Clock::now() + Duration{patience} / std::ssize(addresses);
    const int outcome = socket ? connect_by(socket, address, deadline) : errno;
    if (outcome == 0) return socket;
    if (error != ECONNREFUSED) error = outcome;
  }
  const std::string address = to_text(controller);
  if (error == ECONNREFUSED)
    throw std::runtime_error{fmt::format(
        "nothing listens at {}; check that the controller runs, and its setting LISTEN", address)};
  if (error == ETIMEDOUT)
    throw std::runtime_error{
        fmt::format("{} does not answer; check the address, and that no firewall closes the port", address)};
  throw std::runtime_error{fmt::format("cannot reach {}: {}", address, std::strerror(error))};
}

}  // namespace

Certificate probe(const Endpoint& controller) {
  const os::File socket = connect_to(controller);
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
  const std::unique_ptr<SSL, void (*)(SSL*)> tls{SSL_new(context.get()), SSL_free};
  if (!tls || SSL_set_fd(tls.get(), socket.fd()) != 1) throw std::runtime_error{"OpenSSL cannot start TLS"};

  const auto deadline = Clock::now() + patience;
  for (int result = 0; (result = SSL_connect(tls.get())) != 1;) {
    const int need = SSL_get_error(tls.get(), result);
    if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE) break;
    if (!wait_for(socket, need == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline))
      throw std::runtime_error{
          fmt::format("what listens at {} does not answer: it is stuck, or is not a roost controller",
                      to_text(controller))};
  }
  ERR_clear_error();

  const auto* chain = SSL_get_peer_cert_chain(tls.get());
  for (int index = 0; index < sk_X509_num(chain); ++index) {
    Certificate shown = Certificate::share(sk_X509_value(chain, index));
    if (const auto subject = shown.subject(); subject && subject->role == Role::pool) return shown;
  }
  throw std::runtime_error{describe(Stream::Failure::not_roost, controller)};
}

}  // namespace roost::link
