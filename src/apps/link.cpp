#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include "link/dial.h"
#include "link/join.h"
#include "link/serve.h"
#include "os/frames.h"

namespace {

using namespace roost;
using namespace roost::link;
using Words = std::vector<std::string>;

void tell(const protocol::LinkNews& news) {
  if (!os::send_frame(STDIN_FILENO, news.SerializeAsString())) std::_Exit(0);
}

[[noreturn]] void run_until_daemon_ends(Loop& loop, const protocol::LinkNews& news) {
  tell(news);
  Descriptor daemon{loop, os::File{::dup(STDIN_FILENO)}};
  daemon.when_readable([&] { loop.stop(); });
  loop.run();
  std::_Exit(0);
}

void run(Loop& loop, const Words& words) {
  const std::string& state = words[1];
  const Endpoint address = parse_endpoint(words[2]);
  start_transport(loop);
  protocol::LinkNews news;
  if (words[0] == "serve") {
    Server server{loop, state, address, words[3]};
    news.set_pin(server.pin());
    news.set_port(server.port());
    run_until_daemon_ends(loop, news);
  }
  if (words[0] == "dial") {
    Dialer dialer{loop, state, address, words[3]};
    run_until_daemon_ends(loop, news);
  }
  protocol::Enrol enrol;
  const auto frame = os::FrameReader{}.receive(STDIN_FILENO);
  if (!frame || !enrol.ParseFromString(*frame)) throw std::runtime_error{"roost-link was given no token"};
  *news.mutable_joined() = join(loop, state, address, std::move(enrol));
  tell(news);
}

/// Each node takes two descriptors, and more for its calls.
void allow_all_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int main(int argc, char** argv) try {
  const Words words{argv + 1, argv + argc};
  if (!(words.size() == 4 && (words[0] == "serve" || words[0] == "dial")) &&
      !(words.size() == 3 && words[0] == "join")) {
    std::fputs(
        "usage: roost-link serve|dial STATE HOST:PORT SOCKET\n"
        "       roost-link join STATE HOST:PORT\n"
        "It carries what the daemons of a cluster say to each other. roostd starts it.\n",
        stderr);
    return 1;
  }
  std::signal(SIGPIPE, SIG_IGN);
  allow_all_descriptors();
  // malloc_trim does not shorten the heaps of other threads.
  ::mallopt(M_ARENA_MAX, 1);

  // gRPC's threads use the loop to the last, so nothing is unwound past it.
  Loop& loop = *new Loop;
  try {
    run(loop, words);
    std::_Exit(0);
  } catch (const std::exception& error) {
    protocol::LinkNews news;
    news.set_failure(error.what());
    tell(news);
    std::_Exit(1);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "roost-link: %s\n", error.what());
  std::_Exit(1);
}
