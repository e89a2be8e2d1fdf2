// Both ends of roost-link, above gRPC and TLS. This file takes the place of link/transport.cpp, so an input
// says what comes on each stream, and on each socket to the daemon.
#include <fcntl.h>
#include <sys/socket.h>

#include <deque>

#include "far_end.h"
#include "jail.h"
#include "link/dial.h"
#include "link/footprint.h"
#include "link/greeting.pb.h"
#include "link/relay.h"
#include "link/serve.h"
#include "os/frames.h"
#include "os/socket.h"
#include "target.h"
#include "traps.h"
#include "wire.h"

namespace roost::fuzz {
namespace {

/// The fields of an input. All but the first two concern the latest stream or socket.
enum Step : std::uint32_t {
  /// A stream comes to the controller, or the node's daemon connects. The value picks the certificate.
  begins = 1,
  begins_with_certificate,
  message,
  /// A greeting with a good certificate.
  renewal,
  stream_ends,
  frame,
  unframed_bytes,
  socket_falls_silent,
  socket_ends,
};

class PlayedStream : public link::Stream, public std::enable_shared_from_this<PlayedStream> {
 public:
  explicit PlayedStream(Loop& loop) : loop_{loop} {}

  void read(OnMessage callback) override {
    expect(!std::exchange(is_reading_, true), "one read is under way at a time");
    reader_ = std::move(callback);
    deliver();
  }

  void write(std::string_view bytes, std::function<void(bool)> callback) override {
    expect(!std::exchange(is_writing_, true), "one write is under way at a time");
    expect(bytes.size() <= link::largest_message, "a message has a bound");
    loop_.post([self = shared_from_this(), callback = std::move(callback)] {
      self->is_writing_ = false;
      callback(!self->has_ended_);
    });
  }

  void cancel() override {
    has_ended_ = true;
    unread_.clear();
    deliver();
  }

  void say(const std::string& bytes) {
    if (!has_ended_) unread_.push_back(bytes);
    deliver();
  }

 private:
  void deliver() {
    if (!reader_ || (unread_.empty() && !has_ended_)) return;
    std::optional<std::string> next;
    if (!has_ended_) next = unread_.front();
    if (!has_ended_) unread_.pop_front();
    loop_.post([self = shared_from_this(), reader = std::exchange(reader_, nullptr), next] {
      self->is_reading_ = false;
      reader(next);
    });
  }

  Loop& loop_;
  std::deque<std::string> unread_;
  OnMessage reader_;
  bool is_reading_ = false, is_writing_ = false, has_ended_ = false;
};

struct Papers {
  link::Certificate issued(Duration age) const {
    return authority.certify(applicant, "n2", true, current_time() - age);
  }

  std::string state = fmt::format("{}/link", pool_folder);
  link::Authority authority = link::Authority::open(state);
  link::Key key = link::node_key(state);
  link::Certificate applicant = link::Certificate::self_signed({"roost applicant"}, key);
  link::Credentials node{key, issued({}), authority.for_controller().pool};
  /// Good, due for renewal, expired, and not the pool's.
  std::array<std::string, 4> shown{node.own.pem(), issued(link::Authority::term * 3 / 4).pem(),
                                   issued(link::Authority::term * 2).pem(), applicant.pem()};
};

const Papers& papers() {
  static const Papers made;
  return made;
}

/// Once every stream and socket has ended, nothing of them may be kept.
class Stage {
 public:
  static inline Stage* present = nullptr;

  explicit Stage(std::string_view input) : steps_{input} { present = this; }

  std::shared_ptr<PlayedStream> new_stream() {
    auto stream = std::make_shared<PlayedStream>(loop);
    streams_.push_back(stream);
    return stream;
  }

  void run() {
    const WhenIdle when_idle{[this] {
      while (os::File socket{::accept4(listener.fd(), nullptr, nullptr, SOCK_CLOEXEC)})
        sockets_.emplace_back(std::move(socket));
      steps_.are_over() ? wind_up() : take(steps_.next());
      return true;
    }};
    loop.run();
    expect(std::ranges::all_of(streams_, &std::weak_ptr<PlayedStream>::expired), "an ended stream is let go");
  }

  Loop loop;
  const std::string socket_path = fmt::format("{}/pipes.sock", sockets_folder);
  /// These two are for the controller's end.
  os::File listener;
  std::function<void(link::Arrival)> on_arrival;

 private:
  void take(const Field& step) {
    constexpr std::size_t most_streams = 40;
    if (step.number <= begins_with_certificate && streams_.size() + sockets_.size() < most_streams)
      begin(step);
    if (const auto stream = streams_.empty() ? nullptr : streams_.back().lock()) {
      link::Greeting greeting;
      greeting.set_certificate(papers().shown[0]);
      if (step.number == message) stream->say(step.bytes);
      if (step.number == renewal) stream->say(greeting.SerializeAsString());
      if (step.number == stream_ends) stream->cancel();
    }
    if (sockets_.empty()) return;
    if (step.number == frame) sockets_.back().say_frame(step.bytes);
    if (step.number == unframed_bytes) sockets_.back().say(step.bytes);
    if (step.number == socket_falls_silent) sockets_.back().fall_silent();
    if (step.number == socket_ends) sockets_.pop_back();
  }

  void begin(const Field& step) {
    if (!on_arrival) return void(sockets_.emplace_back(os::connect_to(socket_path)));
    const std::string& shown = step.number == begins ? papers().shown.at(step.value / 2 % 4) : step.bytes;
    // A node that joins reads the subject of whatever it is shown.
    if (const auto certificate = link::Certificate::parse(step.bytes)) certificate->subject();
    on_arrival({new_stream(),
                step.value % 2 == 0 ? link::Method::pipe : link::Method::enrol,
                {"10.0.0.2", 1},
                shown});
  }

  void wind_up() {
    if (std::exchange(is_wound_up_, true) && sockets_.empty()) return loop.stop();
    sockets_.clear();
    for (const auto& weak : streams_) {
      if (const auto stream = weak.lock()) stream->cancel();
    }
  }

  Steps steps_;
  std::vector<std::weak_ptr<PlayedStream>> streams_;
  std::vector<FarEnd> sockets_;
  bool is_wound_up_ = false;
};

void try_serve(std::string_view input) {
  Stage stage{input};
  stage.listener = os::listen_at(stage.socket_path);
  ::fcntl(stage.listener.fd(), F_SETFL, O_NONBLOCK);
  const link::Server server{stage.loop, papers().state, {"*", 0}, stage.socket_path};
  stage.run();
}

void try_dial(std::string_view input) {
  Stage stage{input};
  link::save_node_certificates(papers().state, papers().node);
  const link::Dialer dialer{stage.loop, papers().state, {"head", 9620}, stage.socket_path};
  stage.run();
}

std::string relaying() {
  return to_wire({field(message, link::as_message("bytes")), field(frame, "answer"), field(message, "m"),
                  field(message, "s"), field(socket_falls_silent), field(socket_ends), field(message, "c")});
}

protocol::Opened refusal() {
  protocol::Opened opened;
  opened.set_refusal("the invitation has expired");
  return opened;
}

std::vector<std::string> from_nodes() {
  protocol::Opening enrolment;
  enrolment.mutable_enrol()->set_name("n3");
  protocol::Opened consent;
  consent.set_may_submit(true);
  return {to_wire({field(begins, 0)}) + relaying(),
          to_wire({field(begins, 2), field(frame, consent)}) + relaying(),
          to_wire({field(begins, 4), field(frame, refusal())}),
          to_wire({field(begins, 1), field(message, enrolment), field(frame, consent), field(message, "")}),
          to_wire({field(begins_with_certificate, papers().applicant.pem())})};
}

std::vector<std::string> from_the_controller() {
  protocol::Opening agent, answer;
  agent.set_agent(true);
  answer.set_answer(1);
  link::Greeting refused, forged;
  *refused.mutable_opened() = refusal();
  forged.set_certificate(papers().applicant.pem());
  return {to_wire({field(begins), field(frame, agent), field(renewal)}) + relaying(),
          to_wire({field(begins), field(frame, answer), field(message, forged)}) + relaying(),
          to_wire({field(begins), field(frame, answer), field(message, refused), field(begins),
                   field(frame, agent), field(stream_ends)})};
}

const Target controllers_end{"link-serve", try_serve, from_nodes};
const Target nodes_end{"link-dial", try_dial, from_the_controller};

}  // namespace
}  // namespace roost::fuzz

namespace roost::link {

struct Line::State {};
Line::Line(const Endpoint& /*controller*/, const Credentials& /*credentials*/,
           std::chrono::seconds /*pulse*/) {}
Line::~Line() = default;
std::shared_ptr<Stream> Line::open(Method /*method*/) { return fuzz::Stage::present->new_stream(); }
std::ptrdiff_t Line::live_streams() const { return 1; }
bool Line::has_failed() const { return false; }

std::function<void(os::File)> start_server(const Credentials& /*credentials*/,
                                           std::function<void(Arrival)> on_arrival) {
  fuzz::Stage::present->on_arrival = std::move(on_arrival);
  return [](os::File) {};
}

/// The real one keeps a timer of the first loop that it is given.
void shrink_when_quiet(Loop& /*loop*/) {}

}  // namespace roost::link
