#include "loop/loop.h"

#include <algorithm>
#include <cstdint>

// Asio sets its timerfd to the clock's first nanosecond to mean now, which under libfaketime never comes.
// Without one, it uses epoll's timeout.
#include <asio/detail/config.hpp>
#undef ASIO_HAS_TIMERFD

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>

namespace roost {
namespace {

/// Asio still calls a handler that was ready when its object went away.
template <typename Owner>
auto while_alive(const std::shared_ptr<Owner>& owner, Callback callback) {
  return [weak = std::weak_ptr{owner}, callback = std::move(callback)](const asio::error_code& error) {
    if (error != asio::error::operation_aborted && !weak.expired()) callback();
  };
}

}  // namespace

struct Loop::State {
  asio::io_context context{1};
  std::optional<asio::signal_set> signals;
};

Loop::Loop() : state_{std::make_unique<State>()} {}
Loop::~Loop() = default;

void Loop::run() {
  const auto until_stopped = asio::make_work_guard(state_->context);
  state_->context.run();
}

void Loop::catch_up() { state_->context.poll(); }
void Loop::stop() { state_->context.stop(); }
void Loop::post(Callback callback) { asio::post(state_->context, std::move(callback)); }

void Loop::on_signals(std::initializer_list<int> signals, const std::function<void(int)>& callback) {
  if (!state_->signals) state_->signals.emplace(state_->context);
  for (const int signal : signals) state_->signals->add(signal);
  state_->signals->async_wait([this, callback](const asio::error_code& error, int signal) {
    if (error) return;
    on_signals({}, callback);
    callback(signal);
  });
}

struct Timer::State {
  asio::steady_timer timer;
  Callback callback;
  std::optional<Time> time;
  std::uint64_t settings = 0;
};

Timer::Timer(Loop& loop, Callback callback)
    : state_{std::make_shared<State>(State{asio::steady_timer{loop.state_->context}, std::move(callback)})} {}

void Timer::set(std::optional<Time> time) {
  if (std::exchange(state_->time, time) == time) return;
  const std::uint64_t setting = ++state_->settings;
  state_->timer.cancel();
  if (!time) return;
  // Whoever is woken early, by the bound or by a clock that was set back, sets the timer again.
  state_->timer.expires_after(
      std::clamp<Duration>(*time - current_time(), Duration{0}, std::chrono::hours{1}));
  state_->timer.async_wait(while_alive(state_, [state = state_.get(), setting] {
    if (setting != state->settings) return;  // Asio cannot cancel a wait that has expired.
    state->time.reset();
    Callback{state->callback}();  // It may destroy the timer.
  }));
}

struct Descriptor::State {
  asio::posix::stream_descriptor descriptor;
};

Descriptor::Descriptor(Loop& loop, os::File file)
    : state_{std::make_shared<State>(
          State{asio::posix::stream_descriptor{loop.state_->context, file.release()}})} {
  state_->descriptor.native_non_blocking(true);
}

int Descriptor::fd() const { return state_->descriptor.native_handle(); }

os::File Descriptor::release() { return os::File{state_->descriptor.release()}; }

void Descriptor::when_readable(Callback callback) {
  state_->descriptor.async_wait(asio::posix::descriptor_base::wait_read,
                                while_alive(state_, std::move(callback)));
}

void Descriptor::when_hung_up(Callback callback) {
  state_->descriptor.async_wait(asio::posix::descriptor_base::wait_error,
                                while_alive(state_, std::move(callback)));
}

void Descriptor::when_writable(Callback callback) {
  state_->descriptor.async_wait(asio::posix::descriptor_base::wait_write,
                                while_alive(state_, std::move(callback)));
}

}  // namespace roost
