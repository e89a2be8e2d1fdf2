#include "ranks/answer.h"

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <tuple>

#include "os/exists.h"
#include "os/frames.h"
#include "os/socket.h"
#include "ranks/places.h"
#include "ranks/relay.h"

namespace roost::ranks {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t largest_hello = 16 << 20;
/// A gang's runs are ordered together, and a run's first act is to make its scratch folder.
constexpr Clock::duration longest_without_scratch = 20s;
constexpr int longest_pause_ms = 200;

bool is_beside(const std::filesystem::path& one, const std::filesystem::path& other) {
  return one.parent_path() == other.parent_path() && one == one.lexically_normal();
}

}  // namespace

void answer(call::Incoming incoming) {
  const auto frame = os::FrameReader{largest_hello}.receive(incoming.line.fd());
  if (!frame) return;
  Hello hello;
  if (!hello.ParseFromString(*frame) || !is_beside(hello.scratch(), incoming.brief.scratch()))
    return refuse(incoming.line, "the gang has no such run there");
  hand_over(incoming.line, hello);
}

void hand_over(const os::File& line, const Hello& hello) {
  const Clock::time_point deadline = Clock::now() + longest_without_scratch;
  bool has_begun = false;
  for (int pause_ms = 2;; pause_ms = std::min(2 * pause_ms, longest_pause_ms)) {
    if (const os::File run = os::connect_to(hello.scratch() + sessions_socket)) {
      // Should this fail, the caller finds its line closed, and calls again.
      std::ignore = os::send_file(run.fd(), line.fd()) && os::send_frame(run.fd(), hello.SerializeAsString());
      return;
    }
    const bool has_scratch = os::exists(hello.scratch());
    if (!has_scratch && (has_begun || Clock::now() > deadline))
      return refuse(line, "the job's run there has ended");
    has_begun = has_scratch;
    pollfd hang_up{line.fd(), POLLRDHUP};
    if (::poll(&hang_up, 1, pause_ms) > 0) return;
  }
}

}  // namespace roost::ranks
