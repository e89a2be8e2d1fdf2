// What crosses the lines of a shell within a job, and of MPI's remote shell.
#include "ranks/sessions.h"

#include <fcntl.h>

#include <csignal>
#include <cstdlib>
#include <list>

#include "far_end.h"
#include "jail.h"
#include "os/spawn.h"
#include "ranks/answer.h"
#include "ranks/members.h"
#include "ranks/relay.h"
#include "ranks/surroundings.h"
#include "target.h"
#include "terminal/channel.h"
#include "terminal/door.h"
#include "terminal/screen.h"
#include "terminal/server.h"
#include "traps.h"
#include "wire.h"

namespace roost::fuzz {
namespace {

/// The fields of an input.
enum Part : std::uint32_t {
  frame = 1,
  unframed_bytes,
  new_line,
  hello,
  hang_up,
  is_interactive,
  forks_fail,
  roster
};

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

/// Calls to a server within a run, whose programs never start.
class Callers {
 public:
  Callers(std::string_view input, void (*answer)(call::Incoming)) : steps_{input}, answer_{answer} {
    ::setenv(ranks::scratch_variable, sockets_folder, 1);
  }

 private:
  bool take(const Field& step) {
    os::unblock_signals();  // The server has blocked libFuzzer's alarm.
    if (step.number == forks_fail) forks_.reset();
    if (step.number == hello) call(step.bytes);
    if (lines_.empty()) return true;
    if (step.number == frame) lines_.back().say_frame(step.bytes);
    if (step.number == unframed_bytes) lines_.back().say(step.bytes);
    if (step.number == hang_up) lines_.pop_back();
    return true;
  }

  void call(const std::string& greeting) {
    if (lines_.size() == most_lines) lines_.pop_front();
    lines_.emplace_back().say_frame(greeting);
    call::Incoming incoming{lines_.back().take_line()};
    incoming.brief.set_node("n2");
    incoming.brief.set_scratch(sockets_folder);
    const NoWaiting for_a_run_to_begin;
    accepts([&] { answer_(std::move(incoming)); });
  }

  static constexpr std::size_t most_lines = 8;

  Steps steps_;
  void (*answer_)(call::Incoming);
  std::list<FarEnd> lines_;
  std::optional<PretendedForks> forks_{std::in_place};
  WhenIdle when_idle_{[this] { return take(steps_.next()); }};
};

void try_terminal_server(std::string_view input) {
  std::vector<std::string> arguments;
  if (std::ranges::count(fields_of(input), is_interactive, &Field::number) > 0) arguments = {"0", "/bin/sh"};
  const Callers callers{input, terminal::answer};
  terminal::serve(arguments);
}

std::vector<std::string> visits() {
  terminal::Hello first, command, on_terminal;
  first.set_client("1");
  command.set_client("2");
  command.add_command("ls");
  command.add_environment("A=1");
  on_terminal.set_client("3");
  on_terminal.set_wants_terminal(true);
  on_terminal.mutable_size()->set_rows(24);
  terminal::Hello again = first, second = first;
  again.set_resumes(true);
  second.set_client("4");
  std::vector<terminal::Note> said(5);
  said[0].mutable_piece()->set_data("input");
  said[1].set_signal(SIGINT);
  said[2].mutable_size()->set_columns(80);
  said[3].set_unread(terminal::Piece::OUTPUT);
  said[4].set_leaves(true);

  std::vector<Field> steps{field(hello, first), field(frame, said[0]), field(hang_up), field(hello, again)};
  for (const terminal::Hello& other : {on_terminal, second, again, command})
    steps.push_back(field(hello, other));
  for (const terminal::Note& note : said) steps.push_back(field(frame, note));
  return {to_wire(steps), to_wire(steps) + to_wire({field(is_interactive)})};
}

void try_ranks_server(std::string_view input) {
  // The server does the first in a child, and the second is the caller's part.
  for (const Field& part : fields_of(input)) {
    if (part.number == hello)
      ranks::surroundings_for(part.as<ranks::Hello>().command(), {{ranks::scratch_variable, work_folder}});
    const auto gang = part.as<ranks::Roster>();
    if (part.number != roster || gang.members().empty()) continue;
    std::vector<std::string> words{"--control-port", gang.calls_socket()};
    for (const char* host : {"n2", "localhost"})
      accepts([&] { ranks::give_address_for_name(words, gang, ranks::member_called(gang, host)); });
  }
  const Callers callers{input, ranks::answer};
  accepts([] { ranks::serve_sessions({}); });
}

std::vector<std::string> remote_commands() {
  ranks::Hello greeting;
  greeting.set_session("1");
  greeting.set_scratch(sockets_folder);
  ranks::Command& command = *greeting.mutable_command();
  command.set_text("orted");
  command.set_folder("/first/data");
  command.set_base(ranks::Command::SCRATCH);
  command.set_below_base("/data");
  for (const char* entry : {"_CONDOR_SCRATCH_DIR=/first", "TMPDIR=/first/tmp", "PATH=/first:/bin"})
    command.add_environment(entry);
  ranks::Note input;
  input.mutable_piece()->set_data("input");
  ranks::Roster gang;
  gang.set_calls_socket("head:4000");
  for (const char* node : {"head", "n2.lab"}) gang.add_members()->set_node(node);
  gang.mutable_members(1)->set_address("127.0.0.1");
  return {to_wire({field(roster, gang), field(hello, greeting), field(frame, input), field(hang_up),
                   field(hello, greeting), field(frame, input)})};
}

const Target screen{"screen", try_screen};
const Target terminal_line{"terminal", try_terminal, notes<terminal::Note>};
const Target ranks_line{"ranks", try_ranks, notes<ranks::Note>};
const Target terminal_server{"terminal-server", try_terminal_server, visits};
const Target ranks_server{"ranks-server", try_ranks_server, remote_commands};

}  // namespace
}  // namespace roost::fuzz
