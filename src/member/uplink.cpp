#include "member/uplink.h"

#include <stdexcept>

#include <fmt/core.h>

#include "model/version.h"
#include "os/socket.h"
#include "protocol/revision.h"
#include "text/printable.h"

namespace roost::member {
namespace {

constexpr std::size_t largest_answer = 16 << 10;

}  // namespace

Uplink::Uplink(Loop& loop, const Home& home, std::string socket, int journal, Callback on_news)
    : loop_{loop},
      state_{home.link()},
      socket_{std::move(socket)},
      on_news_{std::move(on_news)},
      process_{loop, journal, std::bind_front(&Uplink::take_news, this)} {}

void Uplink::dial(std::string address) {
  address_ = std::move(address);
  trouble_ = fmt::format("this node has yet to reach the controller at {}", address_);
  process_.run({"dial", state_, address_, socket_});
}

void Uplink::take_news(const protocol::LinkNews& news) {
  trouble_ = text::printable(news.failure());
  on_news_();
}

os::File Uplink::connect() const {
  if (!trouble_.empty()) throw std::runtime_error{trouble_};
  if (os::File pipe = os::connect_to(socket_)) return pipe;
  throw std::runtime_error{fmt::format("roost-link does not listen at '{}'", socket_)};
}

Knock::Knock(const Uplink& uplink, protocol::Opening opening, Duration patience, OnOpened on_opened)
    : excuse_{fmt::format("the controller at {} does not answer", uplink.address())},
      on_opened_{std::move(on_opened)},
      failure_{uplink.loop_, [this] { give_up(); }} {
  opening.set_revision(protocol::revision);
  opening.set_version(std::string{version()});
  try {
    os::File pipe = uplink.connect();
    send_at_once(pipe, opening.SerializeAsString());  // If it does not go, no answer comes.
    answer_.emplace(uplink.loop_, std::move(pipe), largest_answer, patience,
                    std::bind_front(&Knock::take_answer, this));
  } catch (const std::exception& error) {
    excuse_ = error.what();
    failure_.set(current_time());
  }
}

void Knock::take_answer(os::File pipe, const std::string& frame) {
  protocol::Opened opened;
  if (!pipe || !opened.ParseFromString(frame)) return give_up();
  opened.set_refusal(text::printable(opened.refusal()));
  if (!opened.refusal().empty()) pipe.close();
  std::exchange(on_opened_, nullptr)(std::move(pipe), opened);
}

void Knock::give_up() {
  protocol::Opened opened;
  opened.set_refusal(excuse_);
  opened.set_may_pass(true);
  std::exchange(on_opened_, nullptr)({}, opened);
}

}  // namespace roost::member
