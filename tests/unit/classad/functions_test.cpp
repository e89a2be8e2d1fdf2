#include <fmt/core.h>

#include "classad/cases.h"

namespace roost::classad {
namespace {

TEST(Functions, ConvertBetweenTypes) {
  expect_values({{R"(int(" -3.9kg"))", "-3"},
                 {R"(int("9007199254740993"))", "9007199254740993"},
                 {"int(1e30)", "error"},
                 {R"(real("x"))", "error"},
                 {R"(bool("FALSE"))", "false"},
                 {R"(bool("yes"))", "undefined"},
                 {"string(2.5)", R"("2.500000000000000E+00")"},
                 {"string({1 + 1})", R"("{ 1 + 1 }")"},
                 {"isError(nosuch(1))", "true"}});
}

TEST(Functions, RoundAndRaiseNumbers) {
  expect_values({{"round(2.5)", "2"},
                 {"floor(-2.1)", "-3"},
                 {"ceiling(x)", "error"},
                 {"pow(-2, 3)", "-8"},
                 {"pow(2, -1)", "0.5"},
                 {"quantize(129, 128)", "256"},
                 {"quantize(-5, 2)", "-4"},
                 {"quantize(2.2, 1)", "3.0"},
                 {"quantize(3, {1, 4, 8})", "4"},
                 {"quantize(19, {1, 4, 8})", "24"}});
}

TEST(Functions, RandomRepeatsOnlyWithASeed) {
  const Expr draws = parse("{random(), random(1000000000000)}");
  EXPECT_EQ(evaluate(draws, {.seed = 7}), evaluate(draws, {.seed = 7}));
  EXPECT_NE(evaluate(draws, {.seed = 7}), evaluate(draws, {.seed = 8}));
  EXPECT_NE(evaluate(draws), evaluate(draws));
  expect_values({{"random(1)", "0"}, {"random(0)", "error"}, {"random() != random()", "true"}}, {.seed = 7});
}

TEST(Functions, SearchAndSumLists) {
  expect_values({{R"(member("A", {1, "a"}))", "true"},
                 {R"(identicalMember("A", {"a"}))", "false"},
                 {R"(anyCompare("<", {5, 1}, 2))", "true"},
                 {R"(anyCompare("<", {x, 1}, 2))", "false"},
                 {R"(allCompare("<", {5, 1}, 2))", "false"},
                 {"sum({1, x, 2})", "3"},
                 {"avg({1, x, 2})", "1.5"},
                 {"max({3, 0.5})", "3.0"},
                 {"min({})", "undefined"}});
}

TEST(Functions, JoinAndCutStrings) {
  expect_values({{R"(strcat("n", -1, true))", R"("n-1true")"},
                 {R"(join("-", {1, x, "b"}))", R"("1-b")"},
                 {R"(join("-", "", "a", "", "b"))", R"("a--b")"},
                 {R"(substr("abcdef", -3, -1))", R"("de")"},
                 {R"(split(" a, b,,c"))", R"({ "a","b","","c" })"},
                 {R"(splitSlotName("node"))", R"({ "","node" })"},
                 {R"(stricmp("a", "C"))", "-1"},
                 {R"(versionLT("535.54", "535.104"))", "true"},
                 {R"(versionLT("1.02", "1.2"))", "true"},
                 {R"(version_in_range("1.10", "1.2", "1.11"))", "true"}});
}

TEST(Functions, ReadListsInStrings) {
  expect_values({{R"(stringListSize("a, b,,c"))", "3"},
                 {R"(stringListSum("1;2.5", ";"))", "3.5"},
                 {R"(stringListAvg("1,2"))", "1.5"},
                 {R"(stringListMax("-1,-2"))", "-1"},
                 {R"(stringListMember("B", "a,b"))", "false"},
                 {R"(stringListIMember("B", "a,b"))", "true"},
                 {R"(stringListMember("a", x))", "false"},
                 {R"(stringListSubsetMatch("c,a", "a b c"))", "true"},
                 {R"(stringListsIntersect("a,b", "c,b"))", "true"},
                 {R"(stringList_regexpMember("^B", "ab;bc", ";", "i"))", "true"}});
}

TEST(Functions, MatchAndReplacePatterns) {
  expect_values({{R"(regexp("^(?!gpu).", "cpu1"))", "true"},
                 {R"(regexp("B", "abc"))", "false"},
                 {R"(regexp("B", "abc", "i"))", "true"},
                 {R"(regexp("(", "a"))", "error"},
                 {R"(regexpMember("b", {x, "a"}))", "undefined"},
                 {R"(regexps("b+", "abbc", "<\\0>"))", R"("<bb>")"},
                 {R"-(replace("(a)(b)", "abab", "\\2\\1"))-", R"("baab")"},
                 {R"(replaceAll("\\s+", "a  b c", "_"))", R"("a_b_c")"},
                 {R"(replaceAll("x*", "abc", "-"))", "error"}});
}

TEST(Functions, ReckonWithTimes) {
  expect_values({{"interval(90061)", R"("1+01:01:01")"},
                 {R"(int(absTime("2020-03-04T05:06:07+02:00")))", "1583291167"},
                 {R"(absTime(0, 3600) + relTime("1d 2m"))", R"(absTime("1970-01-02T01:02:00+01:00"))"},
                 {R"(relTime("1+02:03:04") / 2)", R"(relTime("13:01:32"))"},
                 {R"(absTime("soon"))", "error"},
                 {R"(formatTime(absTime(0, 3600), "%F %H"))", R"("1970-01-01 01")"},
                 {R"(formatTime(splitTime(absTime(86400 * 40, 0)), "%j"))", R"("041")"},
                 {"splitTime(relTime(-3700)).Hours", "-1"},
                 {"getYear(currentTime())", "2001"},
                 {"getMinutes(relTime(90))", "1"}},
                {.now = 1'000'000'000});
}

TEST(Functions, ConvertArgumentsAndEnvironments) {
  expect_values({{R"(listToArgs({"a b", "", "it's"}))", R"("a' 'b '' it''''s")"},
                 {R"(argsToList("'a b' '' 'it''s'"))", R"({ "a b","","it's" })"},
                 {R"(argsToList("'open"))", "error"},
                 {R"(envV1ToV2("B=1 2;A=3"))", R"("A=3 B=1' '2")"},
                 {R"(mergeEnvironment("A=1 B=2", x, "A=3"))", R"("A=3 B=2")"}});
}

TEST(Functions, UsersAreLookedUpOnlyWhereThatIsAllowed) {
  expect_values({{R"(userHome("root"))", "undefined"}, {R"(userHome("root", "/none"))", R"("/none")"}});
  expect_values({{R"(isString(userHome("root")))", "true"}}, {.may_look_up_users = true});
}

TEST(Functions, LookAtExpressionsThemselves) {
  const Ad job = ad_from("[Least = 8; Fits = Mem >= Least; Both = Fits && TARGET.Arch == Wanted]");
  const Ad slot = ad_from("[Gpus = {[Mem = 4], [Mem = 16], []}]");
  expect_values({{"countMatches(MY.Fits, TARGET.Gpus)", "1"},
                 {"evalInEachContext(Mem / 2, Gpus)", "{ 2,8,undefined }"},
                 {"ifThenElse(Least, 1, 1 / 0)", "1"},
                 {R"(eval("Least + 1"))", "9"},
                 {R"(eval("1 +"))", "error"},
                 {"unparse(Fits)", R"("Mem >= Least")"},
                 {"unresolved(Both)", R"("Arch,Mem,Wanted")"}},
                {.my = &job, .target = &slot});
}

TEST(Functions, NoArgumentsBreakAnyOfThem) {
  const std::string_view samples[] = {"x",
                                      "error",
                                      "-9223372036854775808",
                                      "9223372036854775807",
                                      "1e308",
                                      R"(real("nan"))",
                                      R"("")",
                                      R"("a")",
                                      R"({"a", 1})",
                                      "[a = 1]",
                                      "relTime(-1e300)"};
  for (const std::string_view name : function_names()) {
    for (const std::string_view a : samples) {
      const std::string_view b = samples[(a.size() + name.size()) % std::size(samples)];
      for (const std::string& arguments :
           {std::string{}, std::string{a}, fmt::format("{0},{0}", a), fmt::format("{},{}", a, b),
            fmt::format("{0},{1},{1}", a, b), fmt::format("{0},{0},{0},{1}", a, b)}) {
        const std::string call = fmt::format("{}({})", name, arguments);
        EXPECT_NO_THROW(parse(unparse(evaluate(parse(call))))) << call;
      }
    }
  }
}

}  // namespace
}  // namespace roost::classad
