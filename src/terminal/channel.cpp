#include "terminal/channel.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>

#include "os/error.h"

namespace roost::terminal {
namespace {

/// What a new client gets of the screen is the largest.
constexpr std::size_t largest_note = 1 << 20;

std::size_t weight_of(const Piece& piece) { return sizeof piece + piece.data().size(); }

}  // namespace

void await(std::vector<pollfd>& watched, Clock::time_point deadline) {
  using namespace std::chrono;
  const auto wait = ceil<milliseconds>(std::clamp<Clock::duration>(deadline - Clock::now(), 0s, 24h));
  const int timeout = deadline == never ? -1 : static_cast<int>(wait.count());
  if (::poll(watched.data(), watched.size(), timeout) < 0 && errno != EINTR) os::throw_errno("poll");
}

void Channel::attach(os::File line, std::string greeting) {
  os::check(::fcntl(line.fd(), F_SETFL, O_NONBLOCK), "fcntl");
  line_ = std::move(line);
  incoming_ = os::FrameReader{largest_note};
  outgoing_ = std::move(greeting);
  next_to_send_ = 0;
  is_open_ = false;
  owes_answer_ = true;
  unanswered_since_ = Clock::now();
}

void Channel::start_over() {
  arrived_.clear();
  posted_ = expected_ = taken_ = 0;
  for (Piece& piece : unconfirmed_) piece.set_number(posted_++);
}

pollfd Channel::interest() const {
  const bool has_more = is_open_ && (owes_answer_ || (!unconfirmed_.empty() && next_to_send_ < posted_));
  return {line_.fd(), static_cast<short>(POLLIN | (has_more || !outgoing_.empty() ? POLLOUT : 0))};
}

std::vector<Note> Channel::receive() {
  std::vector<Note> notes;
  if (line_ && !incoming_.fill(line_.fd())) close();
  while (line_) {
    const auto frame = incoming_.is_oversized() ? std::nullopt : incoming_.next();
    Note note;
    if (frame ? !note.ParseFromString(*frame) : incoming_.is_oversized()) close();
    if (!frame || !line_) break;

    unanswered_since_.reset();
    while (!unconfirmed_.empty() && unconfirmed_.front().number() < note.taken()) forget_oldest();
    if (note.kind_case() == Note::KIND_NOT_SET) continue;
    owes_answer_ = true;
    if (!note.has_piece()) {
      notes.push_back(std::move(note));
    } else if (note.piece().number() >= expected_) {
      has_missed_pieces_ |= note.piece().number() > expected_;
      expected_ = note.piece().number() + 1;
      arrived_.push_back(std::move(*note.mutable_piece()));
    }
  }
  return notes;
}

void Channel::flush() {
  if (!line_) return;
  const std::uint64_t oldest = posted_ - unconfirmed_.size();
  next_to_send_ = std::max(next_to_send_, oldest);
  while (is_open_ && next_to_send_ < posted_ && outgoing_.size() < largest_piece) {
    Note note;
    *note.mutable_piece() = unconfirmed_[next_to_send_++ - oldest];
    tell(std::move(note));
  }
  if (is_open_ && owes_answer_ && outgoing_.empty()) add_frame({});
  if (outgoing_.empty()) return;
  const ssize_t count = ::send(line_.fd(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL);
  // A broken line stays until it has been read to its end, where last words may wait.
  if (count >= 0 || (errno != EAGAIN && errno != EINTR))
    outgoing_.erase(0, count >= 0 ? count : outgoing_.size());
}

void Channel::post(Piece piece) {
  piece.set_number(posted_++);
  backlog_ += weight_of(piece);
  unconfirmed_.push_back(std::move(piece));
}

void Channel::tell(Note note) {
  if (!line_) return;
  if (!unanswered_since_) unanswered_since_ = Clock::now();
  add_frame(std::move(note));
}

void Channel::add_frame(Note note) {
  note.set_taken(taken_);
  outgoing_ += os::make_frame(note.SerializeAsString());
  owes_answer_ = false;
}

void Channel::shed_to(std::size_t backlog) {
  while (backlog_ > backlog) forget_oldest();
}

void Channel::forget_oldest() {
  backlog_ -= weight_of(unconfirmed_.front());
  unconfirmed_.pop_front();
}

void Channel::confirm_arrived() {
  taken_ = arrived_.front().number() + 1;
  arrived_.pop_front();
  owes_answer_ = true;
}

}  // namespace roost::terminal
