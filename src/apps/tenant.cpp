#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <tuple>

#include "os/frames.h"
#include "os/spawn.h"
#include "tenant/serve.h"

int main(int argc, char** argv) try {
  using namespace roost;
  if (argc != 2 || argv[1][0] != '/') {
    std::fputs("usage: roost-tenant ROOST_HOME\nIt is an allocation's daemon. roost-pilot starts it.\n",
               stderr);
    return 1;
  }
  os::shed_inheritance();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  ::mallopt(M_ARENA_MAX, 1);

  protocol::Ticket ticket;
  const auto frame = os::FrameReader{}.receive(STDIN_FILENO);
  if (!frame || !ticket.ParseFromString(*frame) || ticket.addresses().empty())
    throw std::runtime_error{"the ticket is damaged"};
  std::ignore = os::send_frame(STDIN_FILENO, tenant::serve(Home{argv[1]}, ticket));
  return 0;
} catch (const std::exception& error) {
  std::ignore = roost::os::send_frame(STDIN_FILENO, error.what());
  return 1;
}
