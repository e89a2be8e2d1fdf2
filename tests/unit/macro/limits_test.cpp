#include "macro/limits.h"

#include <fmt/core.h>

#include "macro/file.h"
#include "temporary_folder.h"

namespace roost::macro {
namespace {

using testing::HasSubstr;

/// `A` refers to `m0`, and each macro so many times to the next, down to `last`.
std::string ladder(std::size_t rungs, std::size_t references, std::string_view last) {
  std::string text = "A = $(m0)\n";
  for (std::size_t rung = 0; rung < rungs; ++rung) {
    text += fmt::format("m{} = {}\n", rung, repeated(fmt::format("$(m{})", rung + 1), references));
  }
  return text + fmt::format("m{} = {}\n", rungs, last);
}

TEST(Limits, DepthOfMacros) {
  EXPECT_EQ(value_of_a(ladder(max_expansion_depth - 2, 1, "x")), "x");
  EXPECT_THAT(refusal(ladder(max_expansion_depth - 1, 1, "x")), HasSubstr("nested deeper than the limit"));
  for (const std::string_view opener : {"$(", "$(x:", "$INT("}) {
    EXPECT_THAT(refusal("A = " + repeated(opener, 1000) + "1" + repeated(")", 1000)),
                HasSubstr("nested deeper"));
  }
}

TEST(Limits, MacrosThatDouble) {
  EXPECT_THAT(refusal(ladder(60, 2, "")), HasSubstr("more than the limit of 200000 references"));
  EXPECT_THAT(refusal(ladder(60, 2, repeated("x", 10'000))), HasSubstr("more than the limit of 16 MiB"));
  EXPECT_THAT(refusal(ladder(60, 2, "$INT(size({}))")), HasSubstr("more than the limit"));
  EXPECT_THAT(refusal("A = x\n" + repeated("A = $(A)$(A)\n", 60)), HasSubstr("grows past the limit"));
}

TEST(Limits, AListMayGrowLineByLine) {
  EXPECT_EQ(value_of_a(repeated("A = $(A) 123456789\n", 20'000)).size(), 200'000);
}

TEST(Limits, BracketsThatNeverCloseAreText) {
  const std::string text = repeated("$(x:", 100'000);
  EXPECT_EQ(value_of_a("A = " + text), text);
}

TEST(Limits, DepthOfConditions) {
  const auto nested = [](std::size_t depth) {
    return repeated("if true\n", depth) + "A = 1\n" + repeated("endif\n", depth);
  };
  EXPECT_EQ(value_of_a(nested(max_if_depth)), "1");
  EXPECT_THAT(refusal(nested(max_if_depth + 1)), HasSubstr("nested deeper than the limit"));
}

TEST(Limits, NumberOfMacros) {
  std::string text;
  for (std::size_t i = 0; i <= max_macros; ++i) text += fmt::format("m{}=\n", i);
  EXPECT_THAT(refusal(text), HasSubstr(fmt::format("f:{}:1: there are more macros", max_macros + 1)));
}

TEST(Limits, Includes) {
  const TemporaryFolder folder;
  const ReadOptions options{.folder = folder.path()};
  folder.write("loop", "include : loop");
  folder.write("empty", "");
  folder.write("long", "if false\n" + repeated("x\n", max_included_statements / 4) + "endif");
  folder.write("large", std::string(max_file_bytes / 4, '#'));
  EXPECT_THAT(refusal("include : loop", options), HasSubstr("loop includes itself"));
  EXPECT_THAT(refusal(repeated("include : empty\n", max_included_files + 1), options),
              HasSubstr("more files"));
  EXPECT_THAT(refusal(repeated("include : long\n", 4), options), HasSubstr("more statements"));
  EXPECT_THAT(refusal(repeated("include : large\n", 4), options), HasSubstr("larger together"));
  EXPECT_THAT(refusal("include command : yes"), HasSubstr("larger than the limit of 64 MiB"));
}

}  // namespace
}  // namespace roost::macro
