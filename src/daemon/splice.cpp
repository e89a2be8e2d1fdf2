#include "daemon/splice.h"

#include <sys/socket.h>

#include <cerrno>
#include <map>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace roost::daemon {
namespace {

constexpr std::size_t chunk_size = std::size_t{256} << 10;

bool would_block() { return errno == EAGAIN || errno == EINTR; }

/// One direction. It moves a chunk and then lets the others have their turn.
class Flow {
 public:
  Flow(Descriptor& from, Descriptor& to, std::vector<char>& chunk, Callback on_end)
      : from_{from}, to_{to}, chunk_{chunk}, on_end_{std::move(on_end)} {
    await_bytes();
  }
  Flow(const Flow&) = delete;
  Flow& operator=(const Flow&) = delete;

 private:
  void await_bytes() {
    from_.when_readable([this] {
      const ssize_t count = ::recv(from_.fd(), chunk_.data(), chunk_.size(), 0);
      if (count < 0 && would_block()) return await_bytes();
      if (count <= 0) return end();
      write({chunk_.data(), static_cast<std::size_t>(count)});
    });
  }

  void write(std::string_view bytes) {
    const ssize_t count = ::send(to_.fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && !would_block()) return end();
    std::string{bytes.substr(count < 0 ? 0 : count)}.swap(unsent_);
    if (unsent_.empty()) return await_bytes();
    to_.when_writable([this] { write(unsent_); });
  }

  /// The other direction goes on: a side that has stopped reading may have had a last word.
  void end() {
    ::shutdown(from_.fd(), SHUT_RD);
    ::shutdown(to_.fd(), SHUT_WR);
    on_end_();
  }

  Descriptor &from_, &to_;
  std::vector<char>& chunk_;
  Callback on_end_;
  std::string unsent_;
};

class Joint {
 public:
  Joint(Loop& loop, os::File one, os::File other, std::vector<char>& chunk, Callback on_end)
      : one_{loop, std::move(one)},
        other_{loop, std::move(other)},
        on_end_{std::move(on_end)},
        there_{one_, other_, chunk, [this] { end_flow(); }},
        back_{other_, one_, chunk, [this] { end_flow(); }} {}

 private:
  void end_flow() {
    if (--flows_ == 0) on_end_();
  }

  Descriptor one_, other_;
  Callback on_end_;
  int flows_ = 2;
  Flow there_, back_;
};

}  // namespace

struct Splicer::State {
  using Endings = std::map<std::uint64_t, Callback>;

  // The owner's thread's. News of an end may be on its way when the splicer goes.
  std::uint64_t last_id = 0;
  std::shared_ptr<Endings> endings = std::make_shared<Endings>();

  // Its own thread's.
  Loop loop;
  std::vector<char> chunk = std::vector<char>(chunk_size);
  std::map<std::uint64_t, Joint> joints;
  std::thread thread{[this] { loop.run(); }};
};

Splicer::Splicer(Loop& loop) : loop_{loop} {}

Splicer::~Splicer() {
  if (!state_) return;
  state_->loop.stop();
  state_->thread.join();
}

Splicer::State& Splicer::state() {
  if (!state_) state_ = std::make_unique<State>();
  return *state_;
}

Splice::Splice(Splicer& splicer, os::File one, os::File other, Callback on_end)
    : splicer_{splicer.state()}, id_{++splicer_.last_id} {
  splicer_.endings->emplace(id_, std::move(on_end));
  const Callback report_end = [&home = splicer.loop_, endings = splicer_.endings, id = id_] {
    home.post([endings, id] {
      if (const auto ended = endings->extract(id)) ended.mapped()();
    });
  };
  const auto files = std::make_shared<std::pair<os::File, os::File>>(std::move(one), std::move(other));
  splicer_.loop.post([&state = splicer_, id = id_, files, report_end] {
    try {
      state.joints.try_emplace(id, state.loop, std::move(files->first), std::move(files->second), state.chunk,
                               report_end);
    } catch (const std::exception&) {
      report_end();  // The kernel will watch no more descriptors. Both sides find the line closed.
    }
  });
}

Splice::~Splice() {
  splicer_.endings->erase(id_);
  splicer_.loop.post([&state = splicer_, id = id_] { state.joints.erase(id); });
}

}  // namespace roost::daemon
