// Sends mail, and runs commands, for the roost-worker that starts it. Its input is one frame.
#include <sysexits.h>
#include <unistd.h>

#include <cstdio>
#include <exception>

#include "notify/notifier.h"
#include "os/frames.h"
#include "os/spawn.h"

int main(int argc, char** argv) {
  using namespace roost;
  if (argc != 3) {
    std::fputs(
        "roost-notify sends notifications for roost-worker, which starts it.\n"
        "Usage: roost-notify HOME RECORD\n",
        stderr);
    return 2;
  }
  int status = 0;
  try {
    os::shed_inheritance();
    const auto frame = os::FrameReader{os::largest_possible_frame}.receive(STDIN_FILENO);
    protocol::LogOrder entries;
    if (!frame || !entries.ParseFromString(*frame)) return 1;
    if (!notify::deliver(Home{argv[1]}, argv[2], entries)) status = EX_TEMPFAIL;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "roost-notify: %s\n", error.what());
    status = 1;
  }
  ::_exit(status);  // A thread may be stuck on a mount, and come back to find the statics gone.
}
