#include <limits>

#include "classad/cases.h"

namespace roost::classad {
namespace {

TEST(Value, NumbersAndBooleansConvertAndNothingElseDoes) {
  EXPECT_EQ(Value{0.5}.as_bool(), true);
  EXPECT_EQ(Value{-2.9}.as_integer(), -2);
  EXPECT_EQ(Value{1e30}.as_integer(), std::numeric_limits<std::int64_t>::max());
  EXPECT_EQ(Value{true}.as_real(), 1.0);
  EXPECT_FALSE(Value{"1"}.as_integer());
}

TEST(Ad, NamesMatchInAnyCaseAndKeepTheirFirstSpelling) {
  Ad ad;
  for (int i = 0; i < 100; ++i) ad.set(std::string{"Name"}.append(std::to_string(i)), i);
  ad.set("NAME7", "seven");
  EXPECT_TRUE(ad.erase("name3"));
  EXPECT_FALSE(ad.erase("name3"));
  EXPECT_EQ(ad.own_attributes().at(6).name, "Name7");
  expect_values({{"name7", R"("seven")"}, {"name3", "undefined"}, {"name99", "99"}}, {.my = &ad});
}

TEST(Ad, AParentsExpressionsSeeTheChildsAttributes) {
  Ad job{std::make_shared<const Ad>(ad_from("[ProcId = -1; Seed = ProcId * 10]"))};
  job.set("ProcId", 4);
  EXPECT_EQ(evaluate("seed", {.my = &job}), Value{40});
  EXPECT_EQ(to_long_form(job), "ProcId = 4\nSeed = ProcId * 10\n");
  job.erase("ProcId");
  EXPECT_EQ(evaluate("seed", {.my = &job}), Value{-10});
}

TEST(Operators, ArithmeticNeverTraps) {
  expect_values({{"7 / -2", "-3"},
                 {"1 / 0", "error"},
                 {"1.0 / 0", "error"},
                 {"7 % 2.5", "error"},
                 {"true + true", "2"},
                 {"9223372036854775807 + 1", "-9223372036854775808"},
                 {"-9223372036854775808 / -1", "9223372036854775807"},
                 {"-9223372036854775808 % -1", "0"},
                 {"1 << 65", "2"},
                 {"-8 >>> 60", "15"},
                 {"1 & true", "error"}});
}

TEST(Operators, UndefinedSpreadsUnlessTheOtherSideDecides) {
  expect_values({{"x + 1", "undefined"},
                 {"x + error", "error"},
                 {"x && false", "false"},
                 {"x && true", "undefined"},
                 {"x || 2", "true"},
                 {"true || error", "true"},
                 {"error || true", "error"},
                 {R"(true && "a")", "error"},
                 {"x ? 1 : 2", "undefined"},
                 {"x ?: y ?: 3", "3"}});
}

TEST(Operators, OnlyIdentityHeedsCaseAndType) {
  expect_values({{R"("a" == "A")", "true"},
                 {R"("a" =?= "A")", "false"},
                 {"1 == 1.0", "true"},
                 {"1 is 1.0", "false"},
                 {R"(1 == "1")", "error"},
                 {"x isnt undefined", "false"},
                 {"9007199254740993 > 9007199254740992", "true"}});
}

TEST(Scopes, AnAttributeIsEvaluatedFromItsOwnSide) {
  const Ad job = ad_from("[Both = 1; Wanted = 8; Echo = TARGET.Echo; Loop = TARGET.Loop]");
  const Ad slot = ad_from("[Both = 2; Memory = 16; Echo = Both * 10 + TARGET.Both; Loop = TARGET.Loop]");
  expect_values({{"Both", "1"},
                 {"TARGET.Both", "2"},
                 {"Memory >= Wanted", "true"},
                 {"MY.Memory", "undefined"},
                 {"TARGET.Wanted", "undefined"},
                 {"Echo", "21"},
                 {R"(TARGET["Echo"])", "21"},
                 {"Loop", "error"},
                 {"CurrentTime + time()", "200"}},
                {.my = &job, .target = &slot, .now = 100});
}

TEST(Scopes, ANestedAdSeesTheAdsAroundIt) {
  const Ad ad = ad_from("[a = 1; b = 2; n = [a = 10; sum = a + b; up = parent.a; m = [top = .a; near = a]]]");
  expect_values({{"n.sum", "12"},
                 {"n.up", "1"},
                 {"n.m.top", "1"},
                 {"n.m.near", "10"},
                 {"{n, [a = 3]}.a", "{ 10,3 }"},
                 {"{a, b}[1]", "2"},
                 {"{a, b}[-1]", "error"},
                 {"a.b", "error"}},
                {.my = &ad});
}

TEST(Scopes, AValueOutlivesItsContext) {
  Value kept;
  {
    const Ad ad = ad_from("[a = 1]");
    kept = evaluate(parse("MY"), {.my = &ad});
  }
  EXPECT_EQ(unparse(kept), "[ a = 1 ]");
}

}  // namespace
}  // namespace roost::classad
