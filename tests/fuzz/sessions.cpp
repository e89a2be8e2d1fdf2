// What crosses the lines of a shell within a job, and of MPI's remote shell.
#include <fcntl.h>

#include "far_end.h"
#include "ranks/relay.h"
#include "target.h"
#include "terminal/channel.h"
#include "terminal/screen.h"
#include "wire.h"

namespace roost::fuzz {
namespace {

/// The fields of an input.
enum Part : std::uint32_t { frame = 1, unframed_bytes, new_line };

std::vector<std::string> lines_of(std::string_view input) {
  std::vector<std::string> lines(1);
  for (const Field& part : fields_of(input)) {
    if (part.number == frame) lines.back() += os::make_frame(part.bytes);
    if (part.number == unframed_bytes) lines.back() += part.bytes;
    if (part.number == new_line) lines.emplace_back();
  }
  return lines;
}

void try_screen(std::string_view input) {
  // A longer sequence is given up if it comes in pieces.
  const std::string_view start = input.substr(0, 64);
  terminal::Modes whole, in_pieces, again;
  whole.follow(start);
  for (std::size_t at = 0; at < start.size(); at += 3) in_pieces.follow(start.substr(at, 3));
  expect_same(in_pieces.setting(), whole.setting(), "modes do not depend on where the output is cut");
  whole.follow(input);
  again.follow(whole.setting());
  again.follow(whole.undoing());
  expect_same(again.setting(), "", "modes can be undone");

  terminal::Scrollback scrollback;
  scrollback.add(input);
  scrollback.replay();
}

void try_terminal(std::string_view input) {
  terminal::Channel channel;
  for (const std::string& words : lines_of(input)) {
    FarEnd peer{words};
    channel.attach(peer.take_line());
    channel.open();
    while (channel.has_line()) {
      terminal::Piece piece;
      piece.set_data("output");
      channel.post(std::move(piece));
      channel.flush();
      channel.receive();
      while (channel.arrived() != nullptr) channel.confirm_arrived();
      channel.flush();
    }
  }
  channel.shed_to(0);
  expect(channel.unconfirmed() == 0, "the backlog counts every piece");
}

void try_ranks(std::string_view input) {
  ranks::Relay relay;
  os::write_file("output", "output");
  relay.send_from(ranks::Piece::OUTPUT, os::File{"output", O_RDONLY});
  relay.deliver_to(ranks::Piece::INPUT, os::File{"/dev/null", O_WRONLY});
  relay.end_with(0);
  for (const std::string& words : lines_of(input)) {
    FarEnd peer{words};
    relay.attach(peer.take_line(), ranks::Relay::Opener::they);
    accepts([&] {
      while (relay.has_line()) {
        std::vector<pollfd> watched;
        relay.watch(watched);
        ::poll(watched.data(), watched.size(), 0);
        for (const pollfd& ready : watched) relay.act(ready);
      }
    });
  }
}

template <typename Note>
std::vector<std::string> notes() {
  Note first, second;
  first.mutable_piece()->set_data("input");
  second.set_taken(1);
  second.mutable_piece()->set_number(1);
  return {to_wire({field(frame, first), field(new_line), field(frame, first), field(frame, second)})};
}

const Target screen{"screen", try_screen};
const Target terminal_line{"terminal", try_terminal, notes<terminal::Note>};
const Target ranks_line{"ranks", try_ranks, notes<ranks::Note>};

}  // namespace
}  // namespace roost::fuzz
