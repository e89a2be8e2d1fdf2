#include "daemon/joining.h"

#include <stdexcept>

#include <fmt/core.h>

#include "config/address.h"
#include "config/pool_tag.h"
#include "daemon/configured.h"
#include "daemon/journal.h"
#include "daemon/link_process.h"
#include "daemon/membership.h"
#include "launch/lease.h"
#include "os/identity.h"
#include "protocol/token.h"
#include "text/printable.h"

namespace roost::daemon {
namespace {

constexpr std::size_t largest_news = 16 << 10;
/// Longer than roost-link's own.
constexpr Duration patience = std::chrono::seconds{40};

/// roost.conf is read afresh, since people set NODE_NAME just before they join.
std::string name_to_join_by(const Home& home) {
  std::string name = read_node_name(home);
  if (const auto objection = config::objection_to_node_name(name)) {
    throw std::runtime_error{fmt::format("this machine is called '{}', and {}. Set NODE_NAME in {}",
                                         text::printable(name), *objection, home.config_file())};
  }
  return name;
}

}  // namespace

std::string address_in(const protocol::Join& request) try {
  const config::Address address = config::parse_address(request.address());
  if (address.is_wildcard()) throw std::invalid_argument{"it names no machine"};
  return address.text();
} catch (const std::invalid_argument& error) {
  throw std::runtime_error{fmt::format("the controller's address must be HOST:PORT, and {}", error.what())};
}

std::string pin_in(const protocol::Join& request) {
  if (const auto token = protocol::parse_token(request.token())) return token->pin;
  throw std::runtime_error{
      fmt::format("{}. Paste the whole last line that `roost invite` prints on the controller",
                  request.token().empty() ? "this machine is not a node yet, so it needs a token"
                                          : "that is not an invitation's token")};
}

protocol::Reply reply_with(const protocol::Joined& joined) {
  protocol::Reply reply;
  reply.mutable_member()->set_name(joined.name());
  reply.mutable_member()->set_may_submit(joined.may_submit());
  return reply;
}

Joining::Joining(Loop& loop, const Home& home, int journal, const protocol::Join& request,
                 const std::optional<std::string>& known_as, OnReply on_reply, const std::string& owner)
    : home_{home}, changes_pools_{!known_as}, on_reply_{std::move(on_reply)} {
  joined_.set_address(address_in(request));
  joined_.set_pin(pin_in(request));
  joined_.set_name(known_as ? *known_as : name_to_join_by(home));

  protocol::Enrol enrol;
  enrol.set_secret(request.token());
  enrol.set_name(joined_.name());
  if (!home.is_shared()) enrol.set_user(owner.empty() ? os::current_account().name : owner);
  os::File link = start_link({"join", home.link(), joined_.address()}, journal);
  send_at_once(link, enrol.SerializeAsString());  // If it has died, we find that out below.
  news_.emplace(loop, std::move(link), largest_news, patience, std::bind_front(&Joining::conclude, this));
}

void Joining::conclude(const os::File& link, const std::string& frame) {
  protocol::LinkNews news;
  if (!link || !news.ParseFromString(frame)) news.set_failure("roost-link has died, or does not answer");
  protocol::Reply reply = settle(news);
  std::exchange(on_reply_, nullptr)(std::move(reply));
}

protocol::Reply Joining::settle(const protocol::LinkNews& news) try {
  if (!news.has_joined()) return reply_with_error(text::printable(news.failure()));
  if (const protocol::Opened& answer = news.joined(); !answer.refusal().empty()) {
    is_refused_ = !answer.may_pass();
    return reply_with_error(text::printable(answer.refusal()));
  }
  joined_.set_may_submit(news.joined().may_submit());
  joined_.set_owner(news.joined().owner());
  launch::note_contact(home_.lease(), launch::boot_ms());  // It takes its block while the disk has one.
  if (changes_pools_) disown_runs(home_);
  config::set_pool_tag(home_, joined_.pin());
  save_membership(home_, joined_);
  note(fmt::format("joined the pool at {} as {}", joined_.address(), joined_.name()));
  return reply_with(joined_);
} catch (const std::exception& error) {
  return reply_with_error(error.what());
}

}  // namespace roost::daemon
