// Runs another cluster's commands. Its input is a socket, on which it gets one frame and answers with one.
#include <unistd.h>

#include <cstdio>
#include <exception>
#include <string_view>

#include "engines/visit.h"
#include "os/frames.h"
#include "os/spawn.h"

namespace roost {
namespace {

template <typename Question, typename Errand>
int answer(Errand errand) {
  const auto frame = os::FrameReader{}.receive(STDIN_FILENO);
  Question question;
  if (!frame || !question.ParseFromString(*frame)) return 1;
  return os::send_frame(STDIN_FILENO, errand(question).SerializeAsString()) ? 0 : 1;
}

}  // namespace
}  // namespace roost

int main(int argc, char** argv) {
  using namespace roost;
  const std::string_view errand = argc == 2 ? argv[1] : "";
  if (errand != "check" && errand != "voyage") {
    std::fputs(
        "roost-overflow runs a cluster's commands for `roost overflow add` and roostd, which start it.\n"
        "Usage: roost-overflow check|voyage\n",
        stderr);
    return 2;
  }
  try {
    ::setsid();  // With no terminal, a prefix that wants a password fails, as it would for the controller.
    if (errand == "check") return answer<protocol::Outlet>(engines::check_outlet);
    os::shed_inheritance();
    return answer<protocol::Voyage>(engines::make_voyage);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "roost-overflow: %s\n", error.what());
    return 1;
  }
}
