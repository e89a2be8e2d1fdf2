#include "ranks/relay.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include <gmock/gmock.h>

#include "call/call.h"
#include "os/socket.h"
#include "temporary_folder.h"

namespace roost::ranks {
namespace {

/// A caller and a command's side, with a line between them that may pass on only part of what was sent.
struct Session : testing::Test {
  void connect() {
    auto [callers, to_caller] = os::socket_pair(SOCK_STREAM);
    auto [commands, to_command] = os::socket_pair(SOCK_STREAM);
    middle = {std::move(to_caller), std::move(to_command)};
    in_flight = {};
    caller.attach(std::move(callers), Relay::Opener::they);
    command.attach(std::move(commands), Relay::Opener::we);
  }

  /// Returns whether anything happened.
  bool step(std::size_t most_bytes = 1 << 16) {
    bool has_moved = false;
    for (Relay* relay : {&caller, &command}) {
      std::vector<pollfd> watched;
      relay->watch(watched);
      has_moved |= ::poll(watched.data(), watched.size(), 0) > 0;
      for (const pollfd& ready : watched) relay->act(ready);
    }
    for (const int from : {0, 1}) {
      std::string bytes(most_bytes, '\0');
      const ssize_t read = ::recv(middle.at(from).fd(), bytes.data(), bytes.size(), MSG_DONTWAIT);
      std::string& waiting = in_flight.at(from).append(bytes, 0, std::max<ssize_t>(read, 0));
      const ssize_t sent = ::send(middle.at(1 - from).fd(), waiting.data(), waiting.size(), MSG_DONTWAIT);
      waiting.erase(0, std::max<ssize_t>(sent, 0));
      has_moved |= read > 0 || sent > 0;
    }
    return has_moved;
  }

  std::string noise(std::size_t size) {
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    return bytes;
  }
  os::File source(const char* name, const std::string& bytes) const {
    return {folder.write(name, bytes), O_RDONLY};
  }
  os::File sink(const char* name) const { return {folder / name, O_WRONLY | O_CREAT}; }

  TemporaryFolder folder;
  std::minstd_rand random{testing::UnitTest::GetInstance()->random_seed() + 1U};
  Relay caller, command;
  std::array<os::File, 2> middle;
  std::array<std::string, 2> in_flight;
};

TEST_F(Session, EachByteArrivesOnceHoweverOftenTheLineBreaks) {
  const std::string input = noise(300'000), output = noise(3'000'000), error = noise(100);
  caller.send_from(Piece::INPUT, source("typed", input));
  caller.deliver_to(Piece::OUTPUT, sink("out"));
  caller.deliver_to(Piece::ERROR, sink("err"));
  command.deliver_to(Piece::INPUT, sink("in"));
  command.send_from(Piece::OUTPUT, source("printed", output));
  command.send_from(Piece::ERROR, source("complained", error));
  command.end_with(3);

  int lines = 0;
  for (; !command.is_over(); ++lines) {
    connect();
    for (auto steps = random() % 12; steps > 0; --steps) step(1 + random() % 50'000);
  }
  EXPECT_GT(lines, 10);
  EXPECT_EQ(caller.status(), 3);
  EXPECT_TRUE(os::read_file(folder / "out") == output);
  EXPECT_EQ(os::read_file(folder / "err"), error);
  connect();
  while (step()) continue;
  EXPECT_TRUE(os::read_file(folder / "in") == input);
}

TEST_F(Session, InputThatIsNotReadHoldsUpNeitherOutputNorMemory) {
  os::Pipe unread = os::make_pipe();
  ::fcntl(unread.write_end.fd(), F_SETFL, O_NONBLOCK);
  os::File input = source("typed", std::string(8 << 20, 'x'));
  const int input_fd = input.fd();
  caller.send_from(Piece::INPUT, std::move(input));
  caller.deliver_to(Piece::OUTPUT, sink("out"));
  command.deliver_to(Piece::INPUT, std::move(unread.write_end));
  connect();
  while (step()) continue;
  EXPECT_LT(::lseek(input_fd, 0, SEEK_CUR), 2 << 20);

  command.send_from(Piece::OUTPUT, source("printed", "done"));
  std::signal(SIGPIPE, SIG_IGN);
  unread.read_end.close();
  command.end_with(0);
  while (step()) continue;
  EXPECT_EQ(caller.status(), 0);
  EXPECT_EQ(os::read_file(folder / "out"), "done");
}

TEST_F(Session, ARefusalReachesTheCaller) {
  connect();
  refuse(middle[0], "no");
  EXPECT_THROW(step(), call::Refused);
}

TEST_F(Session, NonsenseCostsOnlyTheLine) {
  connect();
  os::write_all(middle[1].fd(), "\xff\xff\xff\x7fnonsense");
  step();
  EXPECT_FALSE(command.has_line());
}

}  // namespace
}  // namespace roost::ranks
