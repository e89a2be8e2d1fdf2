#include "transfer/calling.h"

#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "call/call.h"

namespace roost::transfer {

using namespace std::chrono_literals;

Caller Caller::of(const protocol::TransferPlan& plan) {
  protocol::Call files;
  files.set_purpose(protocol::Call::FILES);
  files.set_run(plan.run());
  return {[files, socket = plan.calls_socket()] { return call::place(socket, files); }};
}

void Caller::converse(const std::function<void(Line&)>& talk,
                      const std::function<bool()>& can_do_without) const {
  using Clock = std::chrono::steady_clock;
  constexpr auto longest_pause = 3000ms;
  std::chrono::milliseconds allowed = patience;
  for (auto pause = 20ms;; pause = std::min(2 * pause, longest_pause)) {
    const Clock::time_point began = Clock::now();
    try {
      Line line{dial(), allowed};
      return talk(line);
    } catch (const call::Refused& refusal) {
      if (!refusal.may_pass) throw std::system_error{ECONNREFUSED, std::generic_category(), refusal.what()};
    } catch (const LineBroken&) {
      // The other side may only be slow, as when it syncs a great deal, and must get its chance in the end.
      if (Clock::now() - began >= allowed) allowed *= 2;
    }
    if (can_do_without && can_do_without()) return;
    std::this_thread::sleep_for(pause);
  }
}

wire::Request new_request() {
  static const mode_t mask = [] {
    const mode_t found = ::umask(0077);
    ::umask(found);
    return found;
  }();
  wire::Request request;
  request.set_umask(mask);
  return request;
}

}  // namespace roost::transfer
