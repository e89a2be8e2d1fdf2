#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "link/credentials.h"
#include "link/endpoint.h"
#include "loop/loop.h"

// Streams of messages over gRPC with TLS. This keeps its headers, which are slow to compile, in one file.
// All calls are made on the loop, and all callbacks come there.
namespace roost::link {

inline constexpr std::size_t largest_message = std::size_t{256} << 10;

/// For how long a node waits for the controller to greet on a pipe. A line goes on connecting
/// after that, so that a controller which many nodes call at once does no handshake in vain.
inline constexpr std::chrono::seconds patience{5};

enum class Method { pipe, enrol };

/// One read and one write may be under way at a time. Each calls back once, whatever happens.
class Stream {
 public:
  /// The message is valid until the next read. Nothing means that the stream has ended.
  using OnMessage = std::function<void(std::optional<std::string_view>)>;
  enum class Failure { other, no_such_host, refused, not_trusted, not_roost };

  virtual ~Stream() = default;
  /// The other side's writes stall when nobody reads.
  virtual void read(OnMessage callback) = 0;
  /// Copies the message.
  virtual void write(std::string_view message, std::function<void(bool is_sent)> callback) = 0;
  /// Ends the stream on both sides, and drops what is on its way.
  virtual void cancel() = 0;
  /// On the node's side, once a read has found the end.
  virtual Failure failure() const { return Failure::other; }
};

/// A stream that has come to the controller.
struct Arrival {
  std::shared_ptr<Stream> stream;
  Method method = Method::pipe;
  Endpoint from;
  /// In PEM, or empty. TLS has proved that the other side has its key, and nothing else of it.
  std::string certificate;
};

/// Comes before all else, once. gRPC is never shut down, so the process must end with _Exit.
void start_transport(Loop& loop);

/// A TCP connection of its own to the controller, which is there while it has streams. Those outlive this.
class Line {
 public:
  /// It counts as dead once it has been silent for three times the `pulse`.
  Line(const Endpoint& controller, const Credentials& credentials, std::chrono::seconds pulse);
  ~Line();

  /// The stream must begin with a write, and nothing else until that is done.
  std::shared_ptr<Stream> open(Method method);

  std::ptrdiff_t live_streams() const;
  /// It has tried each of the name's addresses, and would refuse streams for a while.
  bool has_failed() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Serves for ever on the TCP connections that are given to the function that it returns.
std::function<void(os::File)> start_server(const Credentials& credentials,
                                           std::function<void(Arrival)> on_arrival);

}  // namespace roost::link
