#include "macro/file.h"

namespace roost::macro {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view macros = R"(
N = 7
SUM = 3 * $(N)
EMPTY =
WORDS = hello world
QUOTED = "q r"
LIST = a, b c, d
PATH = /a/b/c.tar.gz
V7 = seven
)";

void expect_expansions(std::initializer_list<Case> cases) {
  for (const auto& [given, expected] : cases) EXPECT_EQ(File{macros}[given], expected) << given;
}

TEST(References, AreReplacedInAnyCaseAndMayNest) {
  expect_expansions({{"$(N)$(n)", "77"}, {"$(SUM)", "3 * 7"}, {"$(V$(N))", "seven"}, {"<$(NONE)>", "<>"}});
}

TEST(References, TakeTheirDefaultIfUndefinedOrEmpty) {
  expect_expansions({{"$(N:1)", "7"},
                     {"$(EMPTY:1)", "1"},
                     {"$(NONE:$(NONE:$(N)))", "7"},
                     {"$(NONE:a:b)", "a:b"},
                     {"$(NONE:f(x) --y=1)", "f(x) --y=1"}});
}

TEST(References, OtherDollarsArePlainText) {
  for (const std::string_view text :
       {"$", "$N", "${N}", "$(N", "$( N )", "$(date +%F)", "$$(N)", "$$([N + 1])", "$int(N)", "$NO(N)"}) {
    EXPECT_EQ(File{macros}[text], text);
  }
  expect_expansions({{"$(DOLLAR)(N)", "$(N)"}, {"$$($(N))", "$$(7)"}, {"$(N $(N)", "$(N 7"}});
}

TEST(References, EscapedTextExpandsToItself) {
  for (const std::string_view text : {"$(N)", "$$(N)", "$$$(N)", "$INT(N)$", "$(DOLLAR)"}) {
    EXPECT_EQ(File{macros}[escape(text)], text);
  }
}

TEST(References, AreListedWithoutExpanding) {
  const References found = scan_references("$(a:$(b)) $$(no) $INT(c,%d) $CHOICE(d, e) $ENV(F:x) $(DOLLAR)");
  EXPECT_THAT(found.macros, ElementsAre("a", "b", "c", "d", "e"));
  EXPECT_THAT(found.environment, ElementsAre("F"));
  EXPECT_FALSE(found.computed_names);
  EXPECT_TRUE(scan_references("$(v$(k))").computed_names);
}

TEST(References, AByteOfAnExpansionIsTracedToWhereItWasTyped) {
  File file{"B = one two\nA = x $(B) y\n"};
  const SourceText& a = file.table.find("A")->value;
  const auto place = [&](std::size_t offset) {
    const Position position = locate_in_expansion(a, offset, file, file.table);
    return std::pair{position.line(), position.column()};
  };
  EXPECT_THAT(place(6), testing::Pair(1, 9));
  EXPECT_THAT(place(10), testing::Pair(2, 12));
}

TEST(Functions, TheEnvironmentIsData) {
  expect_expansions({{"$ENV(HOME)", "/home/u"},
                     {"$ENV(NONE)", "UNDEFINED"},
                     {"$ENV(NONE:$(N))", "7"},
                     {"$ENV(PROMPT)", "$(N)"}});
}

TEST(Functions, Numbers) {
  expect_expansions({{"$INT(SUM)", "21"},
                     {"$INT(-5.9)", "-5"},
                     {"$INT(010)", "10"},
                     {"$INT(($(N) + 1) * 2)", "16"},
                     {"$INT(max({1, 2}),%03d)", "002"},
                     {"$INT(255,0x%X%%)", "0xFF%"},
                     {"$INT(9999999999999,%d)", "9999999999999"},
                     {"$INT(time())", "1000"},
                     {"$REAL(N)", "7"},
                     {"$REAL(1 / 4.0)", "0.25"},
                     {"$REAL(N,%.2f)", "7.00"},
                     {"$REAL(N,%g)", "7.0"}});
}

TEST(Functions, Text) {
  expect_expansions({{"$STRING(QUOTED)", "q r"},
                     {"$STRING(WORDS,%.4s!)", "hell!"},
                     {R"($EVAL(strcat("a", $(N))))", "a7"},
                     {"$EVAL(1 > 2)", "false"},
                     {"$SUBSTR(WORDS,6)", "world"},
                     {"$SUBSTR(WORDS,-5,2)", "wo"},
                     {"$SUBSTR(WORDS,1,-7)", "ell"},
                     {"$SUBSTR(WORDS,99)", ""}});
}

TEST(Functions, Choices) {
  expect_expansions({{"$CHOICE(1, LIST)", "b c"},
                     {"$CHOICE($(N) % 2, x, y)", "y"},
                     {"$RANDOM_CHOICE(x y, z)/$RANDOM_CHOICE(x y, z)", "x y/z"},
                     {"$RANDOM_CHOICE(WORDS)/$RANDOM_CHOICE(WORDS)", "hello/world"},
                     {"$RANDOM_INTEGER(2,8,5) $RANDOM_INTEGER(2,8,5) $RANDOM_INTEGER(2,8,5)", "2 7 2"},
                     {"$RANDOM_INTEGER(-9223372036854775808,9223372036854775807)", "-9223372036854775808"}});
}

TEST(Functions, PartsOfAPath) {
  expect_expansions({{"$Fp(PATH) $Fpb(PATH) $Fd(PATH) $Fddb(PATH)", "/a/b/ /a/b b/ a/b"},
                     {"$Fn(PATH) $Fx(PATH) $Fxb(PATH) $Fnx(PATH)", "c.tar .gz gz c.tar.gz"},
                     {"$F(QUOTED) $Fq(QUOTED) $Fqa(QUOTED)", R"(q r "q r" 'q r')"},
                     {"$Ff(./x.y) $Ff(PATH) <$Ff(EMPTY)>", "/cwd/x.y /a/b/c.tar.gz <>"},
                     {"$Fw(PATH) $Fu(a\\b)", R"(\a\b\c.tar.gz a/b)"},
                     {"$DIRNAME(PATH) $BASENAME(PATH) $BASENAME(PATH,.tar.gz)", "/a/b/ c.tar.gz c"}});
}

TEST(Functions, RefuseWhatTheyCannotUse) {
  const Case cases[] = {{"$INT(NONE)", "`NONE` is not defined"},
                        {"$INT(N + 1)", "write a macro as $(name)"},
                        {"$INT(1,%s)", "not a format that fits"},
                        {"$INT(1,%n)", "not a format that fits"},
                        {"$INT(1,%d%d)", "not a format that fits"},
                        {"$INT(1,%99999999d)", "not a format that fits"},
                        {"$INT(0,%c)", "NUL"},
                        {"$EVAL(1 +)", "not an expression"},
                        {"$CHOICE(2, a, b)", "no item 2 in a list of 2 items"},
                        {"$CHOICE(0, NONE)", "no list named `NONE`"},
                        {"$RANDOM_INTEGER(2, 1)", "above the maximum"},
                        {"$RANDOM_INTEGER(1, 2, 0)", "at least 1"},
                        {"$SUBSTR(N)", "an argument is missing"},
                        {"$SUBSTR(N, 1, 2, 3)", "too many arguments"}};
  for (const auto& [given, expected] : cases) {
    EXPECT_THAT(refusal("N = 7\nA = x " + std::string{given}),
                testing::AllOf(testing::StartsWith("f:2:7: "), HasSubstr(std::string{expected})));
  }
}

TEST(Cycles, AreNamedWhereTheyClose) {
  EXPECT_THAT(refusal("A = $(B)\nB = $(C)\nC = x $INT(B)"), HasSubstr("f:3:7: macro cycle: B -> C -> B"));
  EXPECT_EQ(value_of_a("A = 1\nB = $(C)\nC = $(B)"), "1");
}

}  // namespace
}  // namespace roost::macro
