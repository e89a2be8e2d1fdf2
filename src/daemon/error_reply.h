#pragma once

#include <string>
#include <utility>

#include "protocol/client.pb.h"

namespace roost::daemon {

inline protocol::Reply reply_with_error(std::string message) {
  protocol::Reply reply;
  reply.set_error(std::move(message));
  return reply;
}

}  // namespace roost::daemon
