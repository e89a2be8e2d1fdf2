#include "watch/driver.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "os/error.h"
#include "os/socket.h"
#include "text/strings.h"
#include "watch/nvml.h"

namespace roost::watch {
namespace {

using namespace std::chrono_literals;

constexpr Duration patience_with_driver = 3s, longest_hang = 2min;
constexpr Duration shortest_pause = 250ms, longest_pause = 10s, pause_without_library = 1min;

Reading broken(const char* fault) {
  Reading reading;
  reading.mutable_inventory()->set_state(Inventory::BROKEN);
  reading.mutable_inventory()->set_fault(fault);
  return reading;
}

Reading silence() { return broken("the NVIDIA driver does not answer"); }

/// A question is the span in milliseconds.
[[noreturn]] void answer_questions(int socket) noexcept {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(STDOUT_FILENO, STDIN_FILENO);  // The daemon must notice the watcher's end, even if we cannot die.
  os::FrameReader questions;
  while (const auto question = questions.receive(socket)) {
    const Duration span{text::to_number<Duration::rep>(*question).value_or(0)};
    if (!os::send_frame(socket, read_nvml(span).SerializeAsString())) break;
  }
  ::_exit(0);
}

}  // namespace

Reading Driver::read(Duration span) {
  if (asked_at_) await_answer(0ms);  // One that is this late says only that the driver is back.
  if (asked_at_) {
    if (Clock::now() < *asked_at_ + hang_limit_) return silence();
    hang_limit_ = std::min(2 * hang_limit_, longest_hang);  // It may just be slow to start.
    return rest_after(silence());
  }
  if (!socket_ && (Clock::now() < next_try_ || !start_child())) return failure_;

  asked_at_ = Clock::now();
  std::ignore = os::send_frame(socket_.fd(), std::to_string(span.count()));
  std::optional<Reading> reading = await_answer(patience_with_driver);
  if (!reading) return socket_ ? silence() : rest_after(broken("the NVIDIA driver's library has crashed"));
  if (reading->inventory().state() != Inventory::WORKING) return rest_after(std::move(*reading));
  pause_ = {};
  failure_ = silence();
  return std::move(*reading);
}

/// One that is stuck in the kernel outlives its killing, and another would only get stuck beside it.
bool Driver::start_child() {
  constexpr int most_glances = 100;
  for (int glances = 0; child_ != 0 && ::waitpid(child_, nullptr, WNOHANG) == 0; ++glances) {
    if (glances == most_glances) return false;
    ::poll(nullptr, 0, 2);
  }
  auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
  child_ = os::check(::fork(), "fork");
  if (child_ == 0) {
    ours.close();
    answer_questions(theirs.fd());
  }
  socket_ = std::move(ours);
  answers_ = {};
  return true;
}

/// Lets go of a child that has died.
std::optional<Reading> Driver::await_answer(Duration patience) {
  pollfd watched{socket_.fd(), POLLIN};
  while (::poll(&watched, 1, static_cast<int>(patience.count())) > 0) {
    const bool is_alive = answers_.fill(socket_.fd());
    const auto frame = answers_.next();
    if (is_alive && !frame) continue;
    asked_at_.reset();
    if (Reading reading; frame && reading.ParseFromString(*frame)) return reading;
    let_go();
    break;
  }
  return std::nullopt;
}

Reading Driver::rest_after(Reading failed) {
  asked_at_.reset();
  let_go();
  pause_ = std::clamp(2 * pause_, shortest_pause, longest_pause);
  next_try_ =
      Clock::now() + (failed.inventory().state() == Inventory::BROKEN ? pause_ : pause_without_library);
  failure_ = std::move(failed);
  return failure_;
}

void Driver::let_go() {
  if (!socket_ || asked_at_) return;
  ::kill(child_, SIGKILL);
  socket_.close();
}

}  // namespace roost::watch
