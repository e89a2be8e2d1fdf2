#include "macro/file.h"

namespace roost::macro {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string rendered(std::string text, std::size_t offset, std::size_t length = 1) {
  return render({Severity::error, {load_text("f", std::move(text)), offset}, "bad", "mend it", length});
}

TEST(Diagnostics, MarkThePlace) {
  EXPECT_EQ(rendered("one\ntwo three\n", 8, 5),
            "f:2: error: bad\n"
            "    2 | two three\n"
            "      |     ^~~~~\n"
            "  fix: mend it");
}

TEST(Diagnostics, CountColumnsAsATerminalDoes) {
  EXPECT_THAT(rendered("é漢 x", 6), HasSubstr("| é漢 x\n      |     ^\n"));
  EXPECT_THAT(rendered("a\tx", 2), HasSubstr("| a       x\n      |         ^\n"));
}

TEST(Diagnostics, ShowAWindowOfALongLine) {
  const std::string text = rendered(repeated("a", 5000) + "X" + repeated("b", 5000), 5000);
  EXPECT_LT(text.size(), 300);
  EXPECT_THAT(text, HasSubstr("aXb"));
}

TEST(Diagnostics, CannotDriveATerminal) {
  EXPECT_THAT(rendered("\x1b[2J \xff x", 7),
              testing::AllOf(Not(HasSubstr("\x1b")), HasSubstr(R"(\x1b[2J \xff x)")));
}

TEST(Diagnostics, PointIntoTheLineThatContinuesAValue) {
  EXPECT_THAT(refusal("A = one \\\n    two $INT(x)"), testing::StartsWith("f:2:9: "));
}

TEST(Diagnostics, NameAFileThatIsNotText) {
  using namespace std::string_view_literals;
  EXPECT_THAT(refusal("\xff\xfe"
                      "A\0=\0"sv),
              HasSubstr("f is in UTF-16"));
  EXPECT_THAT(refusal("\177ELF\0\0"sv), HasSubstr("f is a binary file"));
}

}  // namespace
}  // namespace roost::macro
