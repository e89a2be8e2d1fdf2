#pragma once

#include <string>
#include <string_view>

#include "config/home.h"
#include "protocol/submission.pb.h"

namespace roost::client {

/// How this machine sends mail.
struct MailSettings {
  /// Reads the pool's roost.conf, and throws if that is broken. `search_path` is as PATH.
  MailSettings(const Home& home, std::string_view search_path);

  /// A full path. Empty if there is none.
  std::string sendmail;
  /// MAIL_FROM and EMAIL_DOMAIN. Either may be empty.
  std::string from, domain;
  /// Why no mail can be sent. Empty if it can.
  std::string trouble;
};

/// For a set that is about to be submitted. If it asks for notices, this adds what sending them takes of the
/// caller's environment, and warns of those that will not arrive.
void prepare_for_notices(protocol::Submission& submission, const Home& home);

}  // namespace roost::client
