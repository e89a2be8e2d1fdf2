#include <gmock/gmock.h>

#include "submit/submit_file.h"

namespace roost::submit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Texts items(const std::string& statement) {
  return values("description = $(Item)\n" + statement, "JobDescription");
}

struct Rows {
  Texts fields, warnings;
};

/// Each job's variables a and b, as `a|b`.
Rows rows(std::string_view file_name, std::string_view content,
          const std::string& before_name = "a, b from") {
  const TemporaryFolder folder;
  const SubmitFile file{"description = $(a)|$(b)\nqueue " + before_name + ' ' +
                        folder.write(file_name, content)};
  Rows found{file.values("JobDescription")};
  for (const macro::Diagnostic& warning : file.reading.warnings) found.warnings.push_back(warning.message);
  return found;
}

TEST(Queue, Counts) {
  EXPECT_EQ(items("queue 2 * 3  # runs in parallel").size(), 6);
  EXPECT_EQ(items("n = 2  # seeds\nqueue $(n) in a b").size(), 4);
  EXPECT_THAT(items("queue 0"), IsEmpty());
  EXPECT_THAT(items("queue in ()"), IsEmpty());
}

TEST(Queue, ListsAndSlices) {
  EXPECT_THAT(items("queue in (a, b c)  # three"), ElementsAre("a", "b", "c"));
  EXPECT_THAT(items("queue in (  # two\n  a\n  # not this\n  b\n)"), ElementsAre("a", "b"));
  EXPECT_THAT(items("queue in [-3:-1] a b c d"), ElementsAre("b", "c"));
  EXPECT_THAT(items("queue in [3:1] a b c d"), IsEmpty());
  EXPECT_THAT(values("arguments = $(Row)\nqueue in [1::2] a b c d", "Args"), ElementsAre("1", "3"));
  EXPECT_THAT(items("queue from seq 2 |  # numbers"), ElementsAre("1", "2"));
}

TEST(Queue, MatchedNamesAreSortedAndAreNoMacroText) {
  const TemporaryFolder folder;
  for (const char* name : {"b.dat", "$(Process).dat", "d.dat/x"}) folder.write(name, "");
  EXPECT_THAT(items("queue matching files " + folder / "*.dat"),
              ElementsAre(folder / "$(Process).dat", folder / "b.dat"));
  EXPECT_THAT(items("queue matching dirs " + folder / "* # all"), ElementsAre(folder / "d.dat/"));
}

TEST(Queue, AnotherProgramStartsAnotherSetWithAllTheMacros) {
  const SubmitFile file{
      "output = o.$(Process)\nqueue 2\nexecutable = /bin/true\nqueue\nexecutable = /bin/false\nqueue"};
  ASSERT_EQ(file.reading.sets.size(), 2);
  EXPECT_EQ(file.maker(0).job_count(), 3);
  EXPECT_EQ(*file.maker(1).make(0).find("Out")->literal(), classad::Value{"o.0"});
}

TEST(Queue, Refusals) {
  EXPECT_THAT(refusal("queue n"), HasSubstr("`$(n)`"));
  EXPECT_THAT(refusal("queue x form list.txt"), HasSubstr("did you mean `from`"));
  EXPECT_THAT(refusal("queue in (a\nb)"), HasSubstr("never ends"));
  EXPECT_THAT(refusal("queue in [::0] a"), HasSubstr("step"));
  EXPECT_THAT(refusal("queue 99999999999999999999999"), HasSubstr("limit of 2000000"));
  EXPECT_THAT(refusal("queue 1500000\nqueue 300000 in a b"), HasSubstr("job.sub:3"));
  EXPECT_THAT(refusal("output = o"), HasSubstr("no queue statement"));
}

TEST(ItemList, HTCondorsOwnFormKeepsItsMeaning) {
  EXPECT_THAT(rows("list", "1 2 3, 4\nx,y\n,z\nlone\n").fields,
              ElementsAre("1|2 3, 4", "x|y", "|z", "lone|"));
  EXPECT_THAT(rows("list", "1 make; make test\n").fields, ElementsAre("1|make; make test"));
  EXPECT_THAT(rows("list", "1, \"text\"\n").fields, ElementsAre("1|\"text\""));
  EXPECT_THAT(rows("list", "\t1 2\n\t3 4\n").fields, ElementsAre("1|2", "3|4"));
  EXPECT_THAT(rows("list", "\"-n 1\"\n", "a from").fields, ElementsAre("\"-n 1\"|"));
}

TEST(ItemList, ASheetIsCutAtItsCells) {
  const std::vector<std::pair<std::string, std::string>> sheets = {
      {"list.csv", "\xef\xbb\xbfmy sample,\"1,5\"\r\n\r\n,\r\nb,\"say \"\"hi\"\"\"\r\n"},
      {"list.CSV", "sep=;\nmy sample;1,5;;\nb;\"say \"\"hi\"\"\";;\n;;;\n"},
      {"list.txt", "\"my sample\",\"1,5\"\n\"b\",\"say \"\"hi\"\"\"\n"},
      {"list.txt", "my sample\t1,5\rb\tsay \"hi\"\r"},
      {"list.txt", "my sample;1,5\nb;say \"hi\""},
  };
  for (const auto& [name, content] : sheets) {
    const Rows found = rows(name, content);
    EXPECT_THAT(found.fields, ElementsAre("my sample|1,5", "b|say \"hi\"")) << content;
    EXPECT_THAT(found.warnings, IsEmpty()) << content;
  }
  EXPECT_THAT(rows("list.csv", "\"x,y\"\nplain,,\n", "a from").fields, ElementsAre("x,y|", "plain|"));
  EXPECT_THAT(rows("list", "b,a\n1 2,3\n", "from table").fields, ElementsAre("3|1 2"));
  EXPECT_THAT(rows("list", "x,y\n1,2\n", "a, b from table").fields, ElementsAre("1|2"));
}

TEST(ItemList, AHeaderIsKnownBelowATitleAndByItsWords) {
  const auto header = ElementsAre(HasSubstr("looks like a header"));
  EXPECT_THAT(rows("list.csv", "Title,\na,b\nx,y\n", "a, b from [1:]").warnings, header);
  EXPECT_THAT(rows("list.csv", "Sample,Rate\nx,1\ny,2.5\n").warnings, header);
  EXPECT_THAT(rows("list.csv", "Sample,Rate\nx,1\ny,2.5\n", "a, b from [1:]").warnings, IsEmpty());
  EXPECT_THAT(rows("list.txt", "x none\ny 1\nz 2\n").warnings, IsEmpty());
}

TEST(ItemList, ASheetsTitleNoteOrTotalIsPointedOut) {
  const auto warnings = [](const std::string& content) { return rows("list.csv", content).warnings; };
  EXPECT_THAT(warnings("Doses,\nMay,\n,\nx,1\ny,2\nTotal,3\n"),
              ElementsAre(HasSubstr("title"), HasSubstr("totals")));
  EXPECT_THAT(warnings("x;1\ny;2\nExported by Ann;\n"), ElementsAre(HasSubstr("note")));
  EXPECT_THAT(rows("list.csv", "a,b\nx,1\nTOTAL,1\n", "from table").warnings,
              ElementsAre(HasSubstr("totals")));

  std::string many;
  for (int row = 0; row < 200; ++row) many += "x,1\n";
  EXPECT_THAT(warnings(many + "Exported by Ann,\n"), ElementsAre(HasSubstr("note")));

  const Rows sliced = rows("list.csv", "Doses,\nx,1\ny,2\nTotal,3\n", "a, b from [1:-1]");
  EXPECT_THAT(sliced.fields, ElementsAre("x|1", "y|2"));
  EXPECT_THAT(sliced.warnings, IsEmpty());
  EXPECT_THAT(warnings("w,\nx,-v\ny,-q\nz,\nq,-v\n"), IsEmpty());
  EXPECT_THAT(warnings("total,1\npart,2\ntotal,2\n"), IsEmpty());
}

TEST(ItemList, WhatMayBeMisreadIsPointedOut) {
  EXPECT_THAT(rows("list.txt", "my sample,1\n").warnings, ElementsAre(HasSubstr("a blank ends a field")));
  EXPECT_THAT(rows("list.txt", "x\u00a01\n").warnings, ElementsAre(HasSubstr("no-break space")));
  EXPECT_THAT(rows("list.txt", "my\u00a0x 1\n").warnings, IsEmpty());
  EXPECT_THAT(rows("list.csv", "A,B\n1,2\n").warnings, ElementsAre(HasSubstr("header")));
  EXPECT_THAT(rows("list.csv", "A,B\n1,2\n", "a, b from [1:]").warnings, IsEmpty());
  EXPECT_THAT(rows("list.txt", "# runs\n1 2\n").warnings, ElementsAre(HasSubstr("no comments")));
  EXPECT_THAT(rows("list.csv", "b,a\n1,2\n", "a, b from [1:]").warnings,
              ElementsAre(HasSubstr("another order")));
  EXPECT_THAT(rows("list.csv", "Doses\n1,2\n3,4\n").warnings, ElementsAre(HasSubstr("one cell for each")));
  EXPECT_THROW(rows("list.csv", "1,\"two\nlines\"\n"), macro::Error);
}

}  // namespace
}  // namespace roost::submit
