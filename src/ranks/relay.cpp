#include "ranks/relay.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "call/call.h"
#include "os/error.h"

namespace roost::ranks {
namespace {

constexpr std::size_t largest_piece = 64 << 10;
/// Past either, the sources wait. That bounds both sides' memory while a line is down or a reader is slow.
constexpr std::size_t most_unconfirmed_bytes = 1 << 20, most_unconfirmed_pieces = 4096;

bool may_work_later() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

void Relay::end_with(int status) {
  our_status_ = status;
  send_status_if_due();
  write_line();
}

void Relay::attach(os::File line, Opener opener) {
  os::check(::fcntl(line.fd(), F_SETFL, O_NONBLOCK), "fcntl");
  line_ = std::move(line);
  incoming_ = os::FrameReader{2 * largest_piece};
  outgoing_.clear();
  is_open_ = opener == Opener::we;
  next_to_send_ = 0;
  confirmed_.reset();
  write_line();
}

void Relay::watch(std::vector<pollfd>& watched) const {
  if (line_) watched.push_back({line_.fd(), static_cast<short>(POLLIN | (outgoing_.empty() ? 0 : POLLOUT))});
  if (!undelivered_.empty()) watched.push_back({sinks_.at(undelivered_.front().stream()).fd(), POLLOUT});
  if (unconfirmed_bytes_ >= most_unconfirmed_bytes || unconfirmed_.size() >= most_unconfirmed_pieces) return;
  for (const os::File& source : sources_) {
    if (source) watched.push_back({source.fd(), POLLIN});
  }
}

void Relay::act(const pollfd& ready) {
  if (ready.revents == 0) return;
  if (ready.fd == line_.fd()) read_line();
  for (const Piece::Stream stream : {Piece::INPUT, Piece::OUTPUT, Piece::ERROR}) {
    if (ready.fd == sources_.at(stream).fd()) read_source(stream);
  }
  deliver();
  write_line();
}

void Relay::read_source(Piece::Stream stream) {
  std::array<char, largest_piece> buffer;
  const ssize_t count = ::read(sources_.at(stream).fd(), buffer.data(), buffer.size());
  if (count < 0 && may_work_later()) return;
  Piece piece;
  piece.set_stream(stream);
  if (count > 0) piece.set_data(buffer.data(), count);
  send(std::move(piece));
  if (count > 0) return;
  sources_.at(stream).close();
  send_status_if_due();
}

void Relay::send(Piece piece) {
  piece.set_number(made_++);
  unconfirmed_bytes_ += piece.data().size();
  unconfirmed_.push_back(std::move(piece));
}

void Relay::send_status_if_due() {
  if (!our_status_ || std::ranges::any_of(sources_, &os::File::operator bool)) return;
  Piece last;
  last.set_status(*our_status_);
  send(std::move(last));
  has_sent_status_ = true;
}

void Relay::read_line() {
  if (!incoming_.fill(line_.fd())) return line_.close();
  while (!incoming_.is_oversized()) {
    const auto frame = incoming_.next();
    if (!frame) return;
    Note note;
    if (!note.ParseFromString(*frame) || !Piece::Stream_IsValid(note.piece().stream())) break;
    take(std::move(note));
  }
  line_.close();
}

void Relay::take(Note note) {
  if (!note.refusal().empty()) throw call::Refused{note.refusal(), false};
  is_open_ = true;
  while (!unconfirmed_.empty() && unconfirmed_.front().number() < note.taken()) {
    unconfirmed_bytes_ -= unconfirmed_.front().data().size();
    unconfirmed_.pop_front();
  }
  if (note.has_piece() && note.piece().number() == taken_ + undelivered_.size())
    undelivered_.push_back(std::move(*note.mutable_piece()));
}

void Relay::deliver() {
  for (; !undelivered_.empty(); undelivered_.pop_front(), ++taken_) {
    Piece& piece = undelivered_.front();
    os::File& sink = sinks_.at(piece.stream());
    if (piece.has_status()) {
      their_status_ = piece.status();
    } else if (sink) {
      const ssize_t count =
          piece.data().empty() ? 0 : ::write(sink.fd(), piece.data().data(), piece.data().size());
      if (count < 0 && may_work_later()) return;
      // A command need not read all of its input.
      if (count < 0 && errno != EPIPE) os::throw_errno("write");
      if (count <= 0) sink.close();
      if (sink && !piece.mutable_data()->erase(0, count).empty()) return;
    }
  }
}

void Relay::write_line() {
  if (!line_ || !is_open_) return;
  const auto add = [&](const Piece* piece) {
    Note note;
    note.set_taken(confirmed_.emplace(taken_));
    if (piece != nullptr) *note.mutable_piece() = *piece;
    outgoing_ += os::make_frame(note.SerializeAsString());
  };
  const std::uint64_t oldest = made_ - unconfirmed_.size();
  for (next_to_send_ = std::max(next_to_send_, oldest); next_to_send_ < made_; ++next_to_send_)
    add(&unconfirmed_[next_to_send_ - oldest]);
  if (confirmed_ != taken_) add(nullptr);
  if (outgoing_.empty()) return;
  const ssize_t count = ::send(line_.fd(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL);
  // The line stays until it has been read to its end, where a refusal may wait.
  outgoing_.erase(0, count >= 0 ? count : may_work_later() ? 0 : std::string::npos);
}

void refuse(const os::File& line, const std::string& why) {
  Note note;
  note.set_refusal(why);
  std::ignore = os::send_frame(line.fd(), note.SerializeAsString());
}

}  // namespace roost::ranks
