#include <fmt/core.h>

#include "classad/cases.h"

namespace roost::classad {
namespace {

/// `a0` is `step` with each `@` standing for `a1`, and so on down to `last`.
Ad ladder(std::string_view step, int rungs, std::string_view last) {
  Ad ad;
  for (int rung = 0; rung < rungs; ++rung) {
    std::string text;
    for (const char c : step) text += c == '@' ? fmt::format("a{}", rung + 1) : std::string{c};
    ad.set(fmt::format("a{}", rung), parse(text));
  }
  ad.set(fmt::format("a{}", rungs), parse(last));
  return ad;
}

TEST(Limits, FlatChainsMayBeAnyLength) {
  for (const std::string_view link : {"x == 1 || ", "1 - 1 + ", "x ?: ", "false ? 0 : "}) {
    const std::string text = repeated(link, 10'000) + "true";
    const Expr expr = parse(text);
    EXPECT_TRUE(is_true(expr, {})) << link;
    EXPECT_EQ(unparse(expr), text);
  }
}

TEST(Limits, NestingIsRefusedJustPastTheLimit) {
  const std::pair<std::string_view, std::string_view> wrappers[] = {
      {"(", ")"},   {"{", "}"},   {"[a=", "]"}, {"f(", ")"}, {"!", ""},
      {"1?", ":0"}, {"1? :", ""}, {"", ".a"},   {"", "[0]"}, {"1||1&&1|1^1&1==1<1<<1+1*x?:(", ")"}};
  for (const auto& [before, after] : wrappers) {
    const auto nested = [&](int depth) { return repeated(before, depth) + "x" + repeated(after, depth); };
    const Expr deepest = parse(nested(max_nesting));
    EXPECT_EQ(unparse(parse(unparse(deepest))), unparse(deepest));
    EXPECT_FALSE(references(deepest).attributes.empty());
    EXPECT_THROW(parse(nested(max_nesting + 1)), SyntaxError) << before << after;
  }
}

TEST(Limits, SuffixesOnBracketsCountTowardsNesting) {
  EXPECT_THROW(parse(repeated("(", 50) + "x" + repeated(")" + repeated(".a", 50), 50)), SyntaxError);
}

TEST(Limits, AnHonestChainOfAttributesIsFollowed) {
  const Ad ad = ladder("@ + 1", 400, "0");
  EXPECT_EQ(evaluate("a0", {.my = &ad}), Value{400});
}

TEST(Limits, RunawayEvaluationsAreErrorsThatNothingCatches) {
  const std::string long_string = fmt::format("\"{}\"", repeated("a", 100'000));
  const std::pair<std::string_view, Ad> cases[] = {
      {"doubling work", ladder("@ + @", 60, "1")},
      {"depth", ladder("@", 5000, "1")},
      {"depth in calls", ladder("strcat(@)", 5000, "1")},
      {"doubling a string", ladder(R"(replace(".+", @, "\\0\\0"))", 60, R"("a")")},
      {"doubling a list", ladder("{@, @}", 20, fmt::format("{{{}}}", long_string))},
      {"long separators", ladder(fmt::format("join(@, {{{}0}})", repeated("0,", 10'000)), 1, long_string)},
      {"eval of itself", ladder("eval(@)", 1, R"-("eval(a1)")-")},
      {"backtracking", ladder(R"(regexp("^(a+)+$", @))", 1, fmt::format("\"{}!\"", repeated("a", 60)))},
      {"rescanning", ladder(R"(regexp("a*[bc]", @))", 1, long_string)},
  };
  for (const auto& [name, ad] : cases)
    EXPECT_TRUE(evaluate(parse("isError(a0)"), {.my = &ad}).is_error()) << name;
}

TEST(Limits, MorePatternsThanAreCachedStillMatch) {
  for (int i = 0; i < 300; ++i) EXPECT_TRUE(is_true(parse(fmt::format(R"(regexp("^{0}$", "{0}"))", i)), {}));
}

}  // namespace
}  // namespace roost::classad
