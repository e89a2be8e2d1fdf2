#include <fmt/core.h>

#include "macro/file.h"
#include "temporary_folder.h"

namespace roost::macro {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

void expect_values(std::initializer_list<Case> cases) {
  for (const auto& [given, expected] : cases) EXPECT_EQ(value_of_a(given), expected) << given;
}

void expect_refusals(std::initializer_list<Case> cases, const ReadOptions& options = {}) {
  for (const auto& [given, expected] : cases) {
    EXPECT_THAT(refusal(given, options), StartsWith(std::string{expected})) << given;
  }
}

TEST(Definitions, HaveSeveralSpellings) {
  expect_values({{" \ta\t=  x  y ", "x  y"},
                 {"A : 1", "1"},
                 {"A = 1 # data", "1 # data"},
                 {"N = A\n$(N) = 1", "1"},
                 {"[section]\nA = 1", "1"},
                 {"else=1\nuse = 2\nerror = a:b\nA = $(else)$(use)$(error)", "12a:b"}});
}

TEST(Definitions, ReadTheSameHoweverTheFileWasSaved) {
  expect_values({{"\xef\xbb\xbf"
                  "A = x y\n",
                  "x y"},
                 {"A = x \\\r\n y\r\n", "x y"},
                 {"A = x \\\r y\rB = 1\r", "x y"}});
}

TEST(Definitions, ContinueAfterABackslash) {
  expect_values({{"A = x\\\n   y", "xy"},
                 {"A = x \\  \n y", "x y"},
                 {"A = x \\\n\nB = 1", "x"},
                 {"A = x \\\n# y \\\nz", "x z"},
                 {"A = x \\\n  # why\n  z", "x z"},
                 {"# note \\\nA = 1", "1"}});
}

TEST(Definitions, ALastLineThatIsCommentedOutDoesNotSwallowTheNext) {
  EXPECT_EQ(File{"A = x \\\n#   y\nB = 1"}["$(A)/$(B)"], "x/1");
}

TEST(Definitions, MayBeBlocks) {
  expect_values({{"A @=end\n  one\n# note\nB = 2\n@end", "one\nB = 2"},
                 {"A @=x # note\n@end\n@x # note", "@end"},
                 {"if false\nB @=end\nendif\n@end\nendif\nA = 1", "1"}});
  expect_refusals({{"A @=end\nx\n@END", "f:1:5: this block never ends"}});
}

TEST(Definitions, BuildOnTheirEarlierValueWhileOthersStayLazy) {
  expect_values({{"A = $(A) x", " x"},
                 {"A = $(A:0) x", "0 x"},
                 {"A = 1\nA = 0$(a)$(A)", "011"},
                 {"B = 1\nA = $(B)\nA = $(A) $(B)\nB = 2", "2 2"},
                 {"A = 1\nA = $INT($(A) + 1)", "2"},
                 {"A = /x/y.z\nA = $Fn(A)", "y"}});
}

TEST(Definitions, ABrokenLineGetsItsLikelyFix) {
  constexpr std::string_view known[] = {"request_GPUs", "arguments"};
  expect_refusals({{"request GPU = 1", "f:1:8: a name cannot hold a blank; write `request_GPUs`"},
                   {"request-GPUs = 1", "f:1:8: a name cannot hold `-`; write `request_GPUs`"},
                   {"arguments -n=3", "f:1:10: expected `=` after `arguments`; write `arguments = -n=3`"},
                   {"A += 1", "f:1:3: there is no `+=`; to append, write `A = $(A) ...`"},
                   {"export A=1", "f:1:7: a name cannot hold a blank; leave out `export`"},
                   {"use role = submit", "f:1:4: a name cannot hold a blank; write `use role : ...`"},
                   {"include x", "f:1:8: expected `=` after `include`; write `include : x`"},
                   {"A\u00a0= 1", "f:1:2: this is a no-break space"},
                   {"= 1", "f:1:1: a name is missing"}},
                  {.known_names = known});
}

TEST(Conditions, AreConstantsDefinedOrVersion) {
  const auto truth = [](std::string_view condition) {
    return value_of_a(fmt::format("ONE = 1\nEMPTY =\nif {}\nA = true\nelse\nA = false\nendif", condition));
  };
  for (const char* condition :
       {"YES", "-0.5", "! false", "$(ONE)", "!$(NONE)", "defined one", "defined $(ONE)",
        "defined use ROLE:Submit", "version >= 8.1.6", "version == 25.7", "$INT(2 > 1)", "true # note"}) {
    EXPECT_EQ(truth(condition), "true") << condition;
  }
  for (const char* condition : {"no", "0", "$(NONE)", "defined NONE", "defined EMPTY", "defined $(EMPTY)",
                                "defined use ROLE:None", "version > 25.7", "version < 9.0"}) {
    EXPECT_EQ(truth(condition), "false") << condition;
  }
}

TEST(Conditions, TakeOneBranchAndDoNotLookAtTheOthers) {
  expect_values({{"if 0\nA = 1\nelif 0\nA = 2\nelse if 1\nA = 3\nelif banana\nelse\nA = 4\nendif", "3"},
                 {"if 0\nif banana\nnot a statement\nelse\nerror : no\nendif\nelse\nA = 1\nendif", "1"}});
}

TEST(Conditions, ThatAreBrokenAreRefused) {
  expect_refusals(
      {{"if B\nendif", "f:1:4: `B` is not a condition; write `if defined B`"},
       {"if 1 > 0\nendif", "f:1:4: `1 > 0` is not a condition; to test an expression"},
       {"if defined(B)\nendif", "f:1:4: `defined(B)` is not a condition; write `if defined NAME`"},
       {"if 1\nif 1\nendif", "f:1:1: this `if` has no `endif`"},
       {"endif", "f:1:1: `endif` without an `if`"},
       {"if 1\nelse\nelif 1\nendif", "f:3:1: `elif` after the `else` of the `if` on line 1"}});
}

TEST(Messages, StopOrWarnWithTheFilesOwnWords) {
  EXPECT_EQ(refusal("N = 3\nerror : $(N) is too many"), "f:2:1: 3 is too many");
  EXPECT_THAT(File{"warning : mind"}.warnings, ElementsAre(testing::Field(&Diagnostic::message, "mind")));
}

TEST(Includes, ReadFilesInPlace) {
  const TemporaryFolder folder;
  folder.write("more", "A = $(A) more");
  folder.write("open", "if true");
  const ReadOptions options{.folder = folder.path()};
  EXPECT_EQ(value_of_a("F = more\nA = 1\ninclude : $(F) # note\ninclude ifexist : none\nA = $(A) 2", options),
            "1 more 2");
  expect_refusals({{"include : none", "f:1:11: cannot read"},
                   {"include : .", "f:1:11: cannot read"},
                   {"include maybe : more", "f:1:9: `maybe` is not an option"}},
                  options);
  EXPECT_THAT(refusal("include : open\nendif", options), HasSubstr("/open:1:1: this `if` has no `endif`"));
}

TEST(Includes, RunCommandsWithoutAShell) {
  expect_values({{"include command : echo A = * ; x", "* ; x"},
                 {"include : echo A = 1 |", "1"},
                 {R"(include command : "echo 'A = it''s  so'")", "it's  so"},
                 {"A = 1\ninclude ifexist command : ./none", "1"}});
  expect_refusals({{"include command : false", "f:1:19: `false` failed with exit status 1"}});
}

TEST(Includes, RunACommandOnceIfItsOutputIsKept) {
  const TemporaryFolder folder;
  EXPECT_EQ(value_of_a("include command into kept : echo A = 1", {.folder = folder.path()}), "1");
  EXPECT_EQ(value_of_a("include command into kept : echo A = 2", {.folder = folder.path()}), "1");
}

TEST(Templates, DefineMacrosAndTakeArguments) {
  expect_values(
      {{"C = role\nuse $(C) : submit, Execute # note\nA = $(DAEMON_LIST)", " SCHEDD STARTD"},
       {"use FEATURE : PartitionableSlot\nA = $(SLOT_TYPE_1)", "100%"},
       {"use FEATURE : PartitionableSlot(2, cpus=1, memory=2)\nA = $(SLOT_TYPE_2)", "cpus=1, memory=2"}});
}

TEST(Templates, WarnIfUnsupportedAndAreRefusedIfUnknown) {
  const File file{"\nuse POLICY : Desktop"};
  ASSERT_EQ(file.warnings.size(), 1);
  EXPECT_THAT(render(file.warnings[0]), StartsWith("f:2: warning: HTCondor's template POLICY:DESKTOP"));
  expect_refusals({{"use ROLE : Sumbit", "f:1:12: ROLE has no template `Sumbit`; did you mean `Submit`?"},
                   {"use ROLES : Submit", "f:1:5: `ROLES` is not a category"}});
}

TEST(SubmitFiles, QueueSeesWhatCameBeforeItAndMayTakeLines) {
  std::vector<std::string> seen;
  const auto on_queue = [&](const QueueStatement& queue, Lines& rest) {
    seen.push_back(queue.arguments.text());
    seen.emplace_back(rest.next_raw()->text);
  };
  const auto on_definition = [&](const Definition& definition) { seen.push_back(definition.name); };
  const File file{"+X = 1\nQueue 2 # note\nan item\nY = 2",
                  {.dialect = Dialect::submit, .on_queue = on_queue, .on_definition = on_definition}};
  EXPECT_THAT(seen, ElementsAre("MY.X", "2 # note", "an item", "Y"));
}

TEST(Comments, AreCutOnlyAfterABlankAndOutsideQuotes) {
  const Case cases[] = {
      {"4 \t# four", "4"}, {"# all", ""}, {"a#b", "a#b"}, {R"("a \" # b" # c)", R"("a \" # b")"}};
  for (const auto& [given, expected] : cases) EXPECT_EQ(without_comment(given), expected);
}

}  // namespace
}  // namespace roost::macro
