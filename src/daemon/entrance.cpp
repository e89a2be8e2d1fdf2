#include "daemon/entrance.h"

#include <unistd.h>

#include <fmt/core.h>

#include "daemon/descriptor_limit.h"
#include "daemon/journal.h"
#include "daemon/own_address.h"
#include "model/version.h"
#include "os/socket.h"
#include "protocol/revision.h"
#include "protocol/token.h"
#include "text/printable.h"

namespace roost::daemon {
namespace {

using namespace std::chrono_literals;

constexpr Duration patience_with_link = 30s, patience_with_pipe = 30s;
constexpr std::size_t largest_opening = 4096, longest_version = 40, longest_refusal = 2000;
/// So that its users cannot crowd out a node's agent.
constexpr std::size_t seats_for_agent = 64;

protocol::Opened blank_answer() {
  protocol::Opened opened;
  opened.set_revision(protocol::revision);
  opened.set_version(std::string{version()});
  return opened;
}

}  // namespace

std::optional<std::string> objection_to_release(const protocol::Opening& opening,
                                                std::uint32_t own_revision) {
  if (protocol::can_work_together(opening.revision(), own_revision)) return std::nullopt;
  return fmt::format(
      "the node has roost {} and the controller has roost {}, which are too far apart. Upgrade {}",
      opening.version(), version(), opening.revision() < own_revision ? "the node" : "the controller");
}

void Pipe::accept(bool may_submit, const std::string& owner) const {
  protocol::Opened opened = blank_answer();
  opened.set_may_submit(may_submit);
  opened.set_owner(owner);
  send_at_once(socket, opened.SerializeAsString());
}

void Pipe::refuse(std::string why, bool may_pass) const {
  protocol::Opened opened = blank_answer();
  if (why.size() > longest_refusal) why.resize(longest_refusal);
  if (why.ends_with('.')) why.pop_back();
  opened.set_refusal(why.empty() ? "the controller has refused" : std::move(why));
  opened.set_may_pass(may_pass);
  send_at_once(socket, opened.SerializeAsString());
}

Entrance::Entrance(Loop& loop, const Home& home, int journal, std::function<void(Pipe)> on_pipe)
    : loop_{loop},
      home_{home},
      on_pipe_{std::move(on_pipe)},
      patience_{loop, [this] { fail("roost-link does not answer"); }},
      link_{loop, journal, std::bind_front(&Entrance::take_news, this)} {}

void Entrance::listen(const std::string& address) try {
  if (address == address_ && failure_.empty()) return;
  address_ = address;
  failure_.clear();
  link_.stop();
  if (address_.empty()) {
    listener_.reset();
    note("no longer listening for nodes");
    return settle();
  }
  if (!listener_)
    listener_.emplace(loop_, home_.pipes_socket(), false,
                      [this](os::File socket) { admit(std::move(socket)); });
  is_settled_ = false;
  patience_.set(current_time() + patience_with_link);
  link_.run({"serve", home_.link(), address_, home_.pipes_socket()});
} catch (const std::exception& error) {
  fail(error.what());
}

void Entrance::take_news(const protocol::LinkNews& news) {
  if (!news.failure().empty()) return fail(news.failure());
  failure_.clear();
  pin_ = news.pin().substr(0, protocol::Token::part_size);
  port_ = news.port();
  note(fmt::format("listening for nodes at {}", address_));
  settle();
}

void Entrance::fail(const std::string& why) {
  const std::string failure = fmt::format("no node can reach the pool at {}: {}", address_, why);
  if (std::exchange(failure_, failure) != failure) report_failure(failure);
  settle();
}

void Entrance::when_settled(Callback callback) {
  is_settled_ ? callback() : waiters_.push_back(std::move(callback));
}

void Entrance::settle() {
  is_settled_ = true;
  patience_.set(std::nullopt);
  for (const Callback& callback : std::exchange(waiters_, {})) callback();
}

std::vector<std::string> Entrance::ways_in() const {
  return all_dialable({config::parse_address(address_).host, port_});
}

void Entrance::complete(protocol::Invited& invited, const std::string& secret) const {
  invited.set_address(dialable({config::parse_address(address_).host, port_}).text());
  invited.set_token(protocol::to_text({pin_, secret}));
}

void Entrance::admit(os::File socket) {
  if (os::peer_user(socket.fd()) != ::geteuid()) return;  // Whoever connects can claim to be any node.
  const std::uint64_t id = ++last_arrival_;
  arrivals_[id].reading.emplace(loop_, std::move(socket), largest_opening, patience_with_pipe,
                                std::bind_front(&Entrance::take_peer, this, id));
}

void Entrance::take_peer(std::uint64_t id, os::File socket, const std::string& frame) {
  auto& [pipe, reading] = arrivals_.at(id);
  if (socket && pipe.peer.ParseFromString(frame))
    pipe.seat = seats_.take(pipe.peer.name(), most_pipes_per_node() + seats_for_agent);
  if (!pipe.seat) {
    arrivals_.erase(id);
    return;
  }
  reading.emplace(loop_, std::move(socket), largest_opening, patience_with_pipe,
                  std::bind_front(&Entrance::take_opening, this, id));
}

void Entrance::take_opening(std::uint64_t id, os::File socket, const std::string& frame) {
  Pipe pipe = std::move(arrivals_.extract(id).mapped().pipe);
  pipe.socket = std::move(socket);
  protocol::Opening& opening = pipe.opening;
  if (!pipe.socket || !opening.ParseFromString(frame)) return;
  opening.set_version(text::printable(opening.version().substr(0, longest_version)));
  if (const auto objection = objection_to_release(opening, protocol::revision))
    return pipe.refuse(*objection, false);
  if (!opening.has_agent() && std::cmp_greater(pipe.seat.use_count(), most_pipes_per_node())) {
    return pipe.refuse(fmt::format("the node has {} commands and calls under way, which is the limit",
                                   most_pipes_per_node()),
                       true);
  }
  on_pipe_(std::move(pipe));
}

}  // namespace roost::daemon
