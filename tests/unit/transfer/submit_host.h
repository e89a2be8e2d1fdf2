#pragma once

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <thread>
#include <vector>

#include "os/socket.h"
#include "transfer/answer.h"
#include "transfer/calling.h"

namespace roost::transfer {

/// Answers calls as the daemons and a worker would, over a network with faults of the test's choosing.
class SubmitHost {
 public:
  enum class Way { inward, outward };
  /// It strikes one call, once so many bytes have gone one way.
  struct Fault {
    enum class Kind { cut, stall, damage, refusal, final_refusal };
    Kind kind;
    Way way = Way::inward;
    std::uint64_t after = 0;
  };

  SubmitHost() = default;
  SubmitHost(const SubmitHost&) = delete;
  SubmitHost& operator=(const SubmitHost&) = delete;
  ~SubmitHost() { finish(); }

  os::File dial(const protocol::Brief& brief) {
    ++calls;
    std::optional<Fault> fault;
    if (!faults.empty()) {
      fault = faults.front();
      faults.pop_front();
    }
    if (fault && fault->kind >= Fault::Kind::refusal)
      throw call::Refused{"it is away", fault->kind == Fault::Kind::refusal};
    auto [callers, near] = os::socket_pair(SOCK_STREAM);
    auto [far, workers] = os::socket_pair(SOCK_STREAM);
    workers_.emplace_back(answer, call::Incoming{std::move(workers), brief});
    carriers_.emplace_back([this, fault](os::File a, os::File b) { carry(a, b, fault); }, std::move(near),
                           std::move(far));
    return std::move(callers);
  }

  static protocol::Brief brief_of(const protocol::TransferPlan& plan) {
    protocol::Brief brief;
    *brief.mutable_transfer() = plan;
    return brief;
  }

  Caller caller(const protocol::TransferPlan& plan) {
    return {[this, brief = brief_of(plan)] { return dial(brief); }, patience};
  }

  /// These wait for the lines of all calls so far, and for their workers.
  void await_hang_ups() {
    for (std::thread& thread : std::exchange(carriers_, {})) thread.join();
  }
  void finish() {
    await_hang_ups();
    for (std::thread& thread : std::exchange(workers_, {})) thread.join();
  }

  std::deque<Fault> faults;
  std::chrono::milliseconds patience = std::chrono::minutes{1};
  int calls = 0;
  std::atomic<std::uint64_t> bytes_inward = 0;

 private:
  /// One thread will do, since the two sides take turns.
  void carry(const os::File& node, const os::File& worker, std::optional<Fault> fault) {
    std::vector<char> buffer(64 << 10);
    for (bool is_stalled = false;;) {
      std::array<pollfd, 2> ends{{{node.fd(), POLLIN}, {worker.fd(), POLLIN}}};
      ::poll(ends.data(), ends.size(), -1);
      const Way way = ends[0].revents != 0 ? Way::outward : Way::inward;
      const auto [from, to] =
          way == Way::outward ? std::pair{node.fd(), worker.fd()} : std::pair{worker.fd(), node.fd()};
      const ssize_t count = ::read(from, buffer.data(), buffer.size());
      if (count <= 0) return;
      if (fault && fault->way == way && fault->after < static_cast<std::uint64_t>(count)) {
        if (fault->kind == Fault::Kind::cut) return;
        is_stalled = fault->kind == Fault::Kind::stall;
        buffer[fault->after] ^= 1;
        fault.reset();
      } else if (fault && fault->way == way) {
        fault->after -= count;
      }
      if (is_stalled) continue;
      if (way == Way::inward) bytes_inward += count;
      if (::send(to, buffer.data(), count, MSG_NOSIGNAL) != count) return;
    }
  }

  std::vector<std::thread> workers_, carriers_;
};

}  // namespace roost::transfer
