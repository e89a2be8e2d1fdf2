#include "engines/shell.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace roost::engines {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Shell::Limits ample{.silence = 1min, .in_all = 5min};

protocol::Route through(std::initializer_list<const char*> prefix) {
  protocol::Route route;
  route.add_environment("PATH=/usr/bin:/bin");
  for (const char* word : prefix) route.add_prefix(word);
  return route;
}

TEST(Shell, KeepsBannersOutputErrorsAndInputApart) {
  for (const char* program : {"sh", "bash"}) {
    const std::string login = fmt::format("printf Welcome; echo grumble >&2; exec {}", program);
    Shell shell{through({"sh", "-c", login.c_str()}), ample};
    shell.prepare("kept=yes");
    const std::vector<std::string> words{"a 'b' $(c)\n\x1b\xff", ""};
    const Outcome said =
        shell.run(fmt::format("printf '<%s>' $kept{}; cat; echo no >&2; exit 3", as_arguments(words)));
    EXPECT_EQ(said.output, fmt::format("<yes><{}><>", words[0]));
    EXPECT_EQ(said.complaint("it"), "no");
    EXPECT_EQ(said.status, 3);

    std::string bytes(300'000, '\0');
    bytes += "\nexit\n";
    EXPECT_EQ(shell.run("cat", bytes).output, bytes);
    EXPECT_EQ(shell.run("exit 4", bytes).status, 4);  // What it leaves unread is no command.
    EXPECT_EQ(shell.run("false").complaint("it"), "it failed with exit status 1");
  }
}

TEST(Shell, APrefixThatFailsIsQuotedForEveryLaterCall) {
  Shell shell{through({"sh", "-c", "echo Permission denied >&2"}), ample};
  for (int call = 0; call < 2; ++call)
    EXPECT_THAT([&] { shell.run("true"); },
                ThrowsMessage<std::runtime_error>(HasSubstr("has failed: Permission denied")));
}

TEST(Shell, SilenceHasALimit) {
  Shell shell{through({}), {.silence = 1s, .in_all = 5min}};
  EXPECT_THAT([&] { shell.run("sleep 1000"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("no answer for 1s")));
}

}  // namespace
}  // namespace roost::engines
