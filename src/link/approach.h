#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "link/greeting.pb.h"
#include "link/transport.h"

namespace roost::link {

struct Reception {
  std::shared_ptr<Stream> stream;
  /// If the controller was not reached, this is a refusal that says why.
  Greeting greeting;
};

/// Begins a new stream to the controller with a message, and waits so long for the greeting.
void approach(Loop& loop, const std::shared_ptr<Stream>& stream, const Endpoint& controller,
              std::string_view message, Duration wait, std::function<void(const Reception&)> callback);

/// Why the controller was not reached, as a sentence.
std::string describe(Stream::Failure failure, const Endpoint& controller);

}  // namespace roost::link
