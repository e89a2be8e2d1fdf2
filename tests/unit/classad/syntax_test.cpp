#include <optional>

#include "classad/cases.h"

namespace roost::classad {
namespace {

std::optional<SyntaxError> refusal_of(std::string_view text) {
  try {
    parse(text);
    return std::nullopt;
  } catch (const SyntaxError& error) {
    return error;
  }
}

TEST(Syntax, LiteralsHaveTheirValues) {
  expect_values({{"-9223372036854775808", "-9223372036854775808"},
                 {"-.5", "-0.5"},
                 {"1E3", "1000.0"},
                 {"tRuE", "true"},
                 {R"("a" "\102")", R"("aB")"},
                 {"1 /* one */ + 2 // three", "3"},
                 {"['a b' = 1;].'A B'", "1"}});
}

TEST(Syntax, OperatorsBindAsInHTCondor) {
  expect_values({{"2 + 3 * 4", "14"},
                 {"2 - 3 - 4", "-5"},
                 {"1 | 2 & 4", "1"},
                 {"1 < 2 == 2 < 3", "true"},
                 {"false ? 1 : true ? 2 : 3", "2"},
                 {"1 ?: 2 + 10", "11"},
                 {"1 ? : 2 + 10", "1"},
                 {"-missing ?: 3", "-3"}});
}

TEST(Syntax, AnErrorMarksItsPlaceAndGuessesTheFix) {
  const struct {
    std::string_view text;
    std::size_t offset;
    std::string_view advice;
  } cases[] = {
      {"Memory + ", 7, "remove the '+'"},
      {"(a && )", 3, "missing after '&&'"},
      {"OpSys = \"LINUX\"", 6, "write =="},
      {"a === 1", 4, "=?="},
      {"a <> 1", 3, "!="},
      {"a > 1 and b", 6, "&&"},
      {"a or b", 2, "||"},
      {"not a", 4, "!(...)"},
      {"a == \"open", 5, "never closed"},
      {"f((a), b", 1, "add ')'"},
      {"{1, 2)", 0, "add '}'"},
      {"a)", 1, "closes nothing"},
      {"a ? b", 2, "no ':'"},
      {"my big project", 3, "\"my big project\""},
      {"/data/run1", 0, "\"/data/run1\""},
      {"https://example.org/a", 5, "\"https://example.org/a\""},
      {"ada@example.org", 3, "\"ada@example.org\""},
      {"1.2.3", 3, "\"1.2.3\""},
      {"a == “b”", 5, "curly"},
      {"Memory > 2GB", 10, "2048"},
      {"Age > 2 hours", 8, "7200"},
      {"[a = 1, b = 2]", 6, "';'"},
      {"007", 0, "zero"},
      {"9223372036854775808", 0, "64 bits"},
      {"$(x)", 0, "macro"},
      {"  ", 0, "empty"},
  };
  for (const auto& [text, offset, advice] : cases) {
    const auto error = refusal_of(text);
    ASSERT_TRUE(error) << text;
    const std::string said = std::string{error->what()}.append(": ").append(error->hint);
    EXPECT_EQ(error->offset, offset) << text;
    EXPECT_NE(said.find(advice), std::string::npos) << text << " drew " << said;
  }
}

TEST(Syntax, EveryPrefixOfAnExpressionIsReadOrRefusedWithinItself) {
  const std::string_view whole =
      R"(f(-.5e+3, 'n\'', {"\101\"", [a = b.c[0];]}) ?: !x /* c */ >>> 2 ? y =?= 1 : .z)";
  EXPECT_FALSE(refusal_of(whole));
  for (std::size_t length = 0; length < whole.size(); ++length) {
    if (const auto error = refusal_of(whole.substr(0, length))) {
      EXPECT_LE(error->offset, length);
    }
  }
}

TEST(Syntax, InTheOldSyntaxABackslashEscapesOnlyAQuote) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {R"("a\nb")", R"(a\nb)"}, {R"("say \"hi\"")", R"(say "hi")"}, {R"("C:\dir\")", R"(C:\dir\)"}};
  for (const auto& [written, meant] : cases) {
    EXPECT_EQ(evaluate(parse(written, Syntax::old)), Value{meant});
    EXPECT_EQ(unparse(Value{meant}, Syntax::old), written);
  }
}

TEST(Unparse, SpacesAsHTCondorDoes) {
  const Expr expr = parse("(a=?=1.5)&&!f(b,{1,c})?[y=1;x=2].x:'is'[0]");
  EXPECT_EQ(unparse(expr, Syntax::old), "(a =?= 1.5) &&  !f(b,{ 1,c }) ? [ x = 2; y = 1 ].x : 'is'[0]");
  EXPECT_EQ(unparse(parse("a=?=1.5")), "a is 1.500000000000000E+00");
}

TEST(Syntax, ALongQuotationIsCutBetweenCharacters) {
  const std::string start = '"' + std::string(58, 'x');
  try {
    parse("1 " + start + "é\"");
    ADD_FAILURE();
  } catch (const SyntaxError& error) {
    EXPECT_EQ(error.what(), "'" + start + "...' cannot follow '1'");
  }
}

TEST(Unparse, ADotStaysApartFromANumber) {
  for (const char* text : {"1 .E", "-1.5 .a"}) EXPECT_TRUE(evaluate(parse(unparse(parse(text)))).is_error());
}

TEST(Unparse, AnyValueSurvivesTheRoundTrip) {
  std::string every_byte;
  for (int byte = 0; byte < 256; ++byte) every_byte += {static_cast<char>(byte), '7'};
  for (const Value& value :
       {Value{every_byte}, Value{0.1 + 0.2}, Value{-1e-310}, Value{AbsoluteTime{1000, -5400}},
        Value{RelativeTime{-90061.5}}, Value{std::vector<Value>{1, "a", Value::error()}}}) {
    EXPECT_EQ(evaluate(parse(unparse(value))), value) << unparse(value);
  }
}

TEST(Expr, OnlyConstantsAreLiterals) {
  EXPECT_EQ(*parse("-3").literal(), Value{-3});
  EXPECT_TRUE(parse("{1, {2}}").literal());
  for (const auto* text : {"1 + 2", "(3)", "{a}", "[a = b]", "{[a = b]}"})
    EXPECT_FALSE(parse(text).literal()) << text;
}

TEST(Expr, ConjunctsLookThroughParentheses) {
  std::vector<std::string> clauses;
  for (const Expr& clause : conjuncts(parse("((a) && (b && c)) && (d || e && f)")))
    clauses.push_back(unparse(clause));
  EXPECT_EQ(clauses, (std::vector<std::string>{"a", "b", "c", "d || e && f"}));
}

TEST(References, ListEachAttributeOnceWithItsScope) {
  using enum Reference::Scope;
  const References found = references(parse("a + A + MY.b + size({TARGET.a, [x = 1; y = x + c]})"));
  EXPECT_EQ(found.attributes, (std::vector<Reference>{{none, "a"}, {my, "b"}, {target, "a"}, {none, "c"}}));
  EXPECT_FALSE(found.reads_clock || found.is_random || found.is_open_ended);
}

TEST(References, TellOfWhatIsNotAnAttribute) {
  for (const auto* text : {"time()", "MY.CurrentTime", "formatTime()"}) {
    EXPECT_TRUE(references(parse(text)).reads_clock) << text;
  }
  for (const auto* text : {"eval(a)", "MY[a]", "size(TARGET)"})
    EXPECT_TRUE(references(parse(text)).is_open_ended) << text;
  EXPECT_FALSE(references(parse("formatTime(0)")).reads_clock);
  EXPECT_TRUE(references(parse("random(2)")).is_random);
  EXPECT_EQ(unknown_functions(parse("STRCAT(regex(a), Regex(b))")), std::vector<std::string>{"regex"});
}

}  // namespace
}  // namespace roost::classad
