#include "link/approach.h"

#include <fmt/core.h>

namespace roost::link {

void approach(Loop& loop, const std::shared_ptr<Stream>& stream, const Endpoint& controller,
              std::string_view message, Duration wait, std::function<void(const Reception&)> callback) {
  const auto deadline = std::make_shared<Timer>(loop, [stream] { stream->cancel(); });
  deadline->set(current_time() + wait);
  auto on_greeting = [=, callback = std::move(callback)](std::optional<std::string_view> greeting) {
    deadline->set(std::nullopt);
    Reception reception{stream};
    if (!greeting || !reception.greeting.ParseFromString(std::string{*greeting})) {
      protocol::Opened& opened = *reception.greeting.mutable_opened();
      opened.set_refusal(describe(greeting ? Stream::Failure::not_roost : stream->failure(), controller));
      opened.set_may_pass(true);
    }
    callback(reception);
  };
  // If the write fails, the read finds out why.
  stream->write(message, [stream, on_greeting = std::move(on_greeting)](bool) { stream->read(on_greeting); });
}

std::string describe(Stream::Failure failure, const Endpoint& controller) {
  const std::string address = to_text(controller);
  switch (failure) {
    case Stream::Failure::no_such_host:
      return fmt::format("cannot find the controller's host {}", controller.host);
    case Stream::Failure::refused:
      return fmt::format("nothing listens at {}, the controller's address", address);
    case Stream::Failure::not_trusted:
      return fmt::format("what answers at {} is not this pool's controller", address);
    case Stream::Failure::not_roost:
      return fmt::format("what answers at {} is not a roost controller", address);
    case Stream::Failure::other: break;
  }
  return fmt::format("the controller at {} does not answer", address);
}

}  // namespace roost::link
