#include <filesystem>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "dag/dag.h"
#include "dag/graphviz.h"
#include "dag/progress.h"
#include "dag/rescue.h"
#include "os/file.h"
#include "temporary_folder.h"
#include "text/strings.h"

namespace roost::dag {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class DagFile : public testing::Test {
 protected:
  Dag parse(std::string_view text, Options options = {}) {
    folder_.write("x.dag", text);
    options.files.insert(options.files.begin(), "x.dag");
    return read(options, folder_.path());
  }

  /// "x.dag:2: the message"
  std::string fault(std::string_view text) {
    try {
      parse(text);
    } catch (const macro::Error& error) {
      const macro::Diagnostic& found = error.diagnostic();
      return text::replace_all(
          fmt::format("{}: {}; {}", found.position.file_and_line(), found.message, found.fix), folder_ / "",
          "");
    }
    return "none";
  }

  /// "A B<A C<A,B"
  static std::string shape(const Dag& dag) {
    std::vector<std::string> words;
    for (NodeIndex node = 0; node < dag.nodes.size(); ++node) {
      std::vector<std::string> parents;
      for (const NodeIndex parent : dag.graph.parent_nodes(node, 100))
        parents.push_back(dag.nodes[parent].name);
      words.push_back(dag.nodes[node].name + (parents.empty() ? "" : "<") + text::join(parents, ","));
    }
    return text::join(words, " ");
  }

  static std::vector<std::string> variables(const Dag& dag, const Node& node) {
    std::vector<std::string> all;
    for (const Variable& each : dag.variables(node))
      all.push_back(fmt::format("{}{}{}", each.name, each.is_appended ? ":=" : "=", each.value));
    return all;
  }

  static std::string numbered(std::string_view pattern, int count) {
    std::string text;
    for (int number = 0; number < count; ++number)
      text += fmt::format(fmt::runtime(pattern), number, number + 1);
    return text;
  }

  TemporaryFolder folder_;
};

TEST_F(DagFile, NeitherOrderNorCaseNorLineEndsMatter) {
  const Dag dag = parse(
      "\xef\xbb\xbf# A diamond\r\nparent A child B \\\r\n  C\r\n\r\nJob A a.sub\r\n\tNODE B \"b c.sub\" dir "
      "in noop # note\r\n"
      "JOB C a.sub DONE\r\nJOB D a.sub\r\nPARENT B C CHILD D\r\nPARENT B CHILD D");
  EXPECT_EQ(shape(dag), "A B<A C<A D<B,C");
  EXPECT_EQ(dag.nodes[1].description->text, "b c.sub");
  EXPECT_EQ(dag.nodes[1].folder, "in");
  EXPECT_TRUE(dag.nodes[1].is_noop && dag.nodes[2].is_done && !dag.nodes[3].is_done);
}

TEST_F(DagFile, TheLastWordOnANodeWinsAndAllNodesSparesTheSpecialOnes) {
  const Dag dag = parse(R"dag(
      JOB A a.sub
      JOB B a.sub
      FINAL F a.sub
      VARS A name="first" +Who = "\"me\""
      VARS all_nodes NAME="$(JOB)"
      VARS B APPEND name="a\\b \n #c"
      RETRY ALL_NODES 3 UNLESS-EXIT -2
      RETRY A 10
      ABORT-DAG-ON B 4 RETURN 7
      PRIORITY B -5
      PRE_SKIP A 9
      SCRIPT DEFER 2 30 DEBUG s.log STDERR POST ALL_NODES post.sh $JOB "a b"
  )dag");
  const Node &a = dag.nodes[0], &b = dag.nodes[1], &last = dag.nodes[dag.final_node.value()];
  EXPECT_THAT(variables(dag, a), ElementsAre("My.Who=\"me\"", "NAME=$(JOB)"));
  EXPECT_THAT(variables(dag, b), ElementsAre(R"(name:=a\b \n #c)"));
  EXPECT_EQ(std::tuple(a.retries, b.retries, b.unless_exit, b.priority, a.pre_skip),
            std::tuple(10, 3, -2, -5, 9));
  EXPECT_EQ(std::pair(b.abort->on_status, b.abort->returns), std::pair(4, std::optional{7}));
  EXPECT_THAT(b.post->words, ElementsAre("post.sh", "$JOB", "\"a", "b\""));
  EXPECT_TRUE(b.post->deferral->status == 2 && b.post->keeps_error && !b.post->keeps_output);
  EXPECT_TRUE(last.variable_lines.empty() && !last.post && last.retries == 0);
}

TEST_F(DagFile, InlineDescriptionsAreKeptAsTyped) {
  const Dag dag = parse(
      "JOB A shared\nJOB B {\n  arguments = }\n  # PARENT\n } DIR in\nSUBMIT-DESCRIPTION shared "
      "@=end\n}\n@end\n");
  EXPECT_EQ(dag.nodes[0].description->text, "}\n");
  EXPECT_EQ(dag.nodes[1].description->text, "  arguments = }\n  # PARENT\n");
  EXPECT_EQ(dag.nodes[1].description->position.line(), 3);
  EXPECT_EQ(dag.nodes[1].folder, "in");
}

TEST_F(DagFile, SplicesNestWithTheirOwnNamesFoldersAndCategories) {
  folder_.write(
      "in/pair.dag",
      "INCLUDE nodes.inc\nSPLICE T leaf.dag DIR deep\nPARENT P CHILD T\nMAXJOBS c 5\nRETRY ALL_NODES 1");
  folder_.write("in/nodes.inc", "JOB P a.sub DIR /abs\nCATEGORY P c");
  folder_.write("in/deep/leaf.dag",
                "JOB L a.sub\nJOB M a.sub DIR m\nCATEGORY ALL_NODES +all\nMAXJOBS +all 1");
  const Dag dag = parse(
      "MAXJOBS +all 2\nMAXJOBS S+c 9\nJOB A a.sub\nSPLICE S pair.dag DIR in\nJOB Z a.sub\nPARENT A CHILD "
      "S\nPARENT S CHILD Z");
  EXPECT_EQ(shape(dag), "A S+P<A S+T+L<S+P S+T+M<S+P Z<S+T+L,S+T+M");
  EXPECT_EQ(dag.nodes[1].folder + " " + dag.nodes[3].folder, "/abs in/deep/m");
  EXPECT_EQ(std::pair(dag.nodes[1].retries, dag.nodes[2].retries), std::pair(1U, 0U));
  EXPECT_EQ(dag.categories[*dag.nodes[1].category].max_jobs, 9);
  EXPECT_EQ(dag.categories[*dag.nodes[2].category].max_jobs, 2);
}

TEST_F(DagFile, PinsConnectSplices) {
  folder_.write("two.dag", "JOB A a.sub\nJOB B a.sub\nPIN_OUT A 1\nPIN_OUT B 2\nPIN_IN A 2\nPIN_IN B 1");
  folder_.write("one.dag", "JOB A a.sub\nPIN_IN A 1");
  EXPECT_EQ(shape(parse("SPLICE S two.dag\nSPLICE T two.dag\nCONNECT S T")), "S+A S+B T+A<S+B T+B<S+A");
  EXPECT_THAT(fault("SPLICE S two.dag\nSPLICE T one.dag\nCONNECT S T"),
              HasSubstr("x.dag:3: the first splice's PIN_OUT"));
}

TEST_F(DagFile, SeveralFilesKeepTheirNamesApart) {
  folder_.write("in/y.dag", "JOB A a.sub\nCONFIG y.conf\nVARS A a=\"1\"");
  folder_.write("in/y.conf",
                "N = 7\ndagman_max_jobs_idle = $(N)\nDAGMAN_MAX_PRE_SCRIPTS = 2\nDAGMAN_DEFAULT_APPEND_VARS "
                "= True\nDAGMAN_SUBMIT_DELAY = 5");
  const Dag dag = parse("JOB A a.sub", {.files = {"in/y.dag"}, .uses_dag_folder = true, .max_pre = 3});
  EXPECT_EQ(shape(dag), "0.A 1.A");
  EXPECT_EQ(dag.nodes[1].folder, "in");
  EXPECT_THAT(variables(dag, dag.nodes[1]), ElementsAre("a:=1"));
  EXPECT_EQ(std::pair(dag.settings.most.idle, dag.settings.most.pre), std::pair(7U, 3U));
  ASSERT_EQ(dag.warnings.size(), 1);
  EXPECT_THAT(dag.warnings[0].message, HasSubstr("DAGMAN_SUBMIT_DELAY"));
}

TEST_F(DagFile, SaysWhatTheDriversJobAndFilesAre) {
  const Dag dag = parse(
      "JOB A a.sub\nSET_JOB_ATTR Note = \"a b\"\nENV GET X Y\nENV SET K=1;L=two words\nDOT d.dot UPDATE\n"
      "NODE_STATUS_FILE s 5 ALWAYS-UPDATE\nJOBSTATE_LOG j\nSAVE_POINT_FILE A");
  EXPECT_THAT(dag.attributes, ElementsAre(Pair("Note", "\"a b\"")));
  EXPECT_THAT(dag.inherited_variables, ElementsAre("X", "Y"));
  EXPECT_THAT(dag.environment, ElementsAre(Pair("K", "1"), Pair("L", "two words")));
  EXPECT_TRUE(dag.dot_file->is_updated && dag.status_file->least_interval.count() == 5 &&
              dag.jobstate_log == "j");
  EXPECT_EQ(dag.save_points.at(0), "save_files/A-x.dag.save");
}

TEST_F(DagFile, AFaultIsRefusedAtItsLine) {
  folder_.write("loop.dag", "\nSPLICE S x.dag");
  folder_.write("final.dag", "FINAL F a.sub");
  folder_.write("one.dag", "JOB N a.sub");
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"PARENT A CHILD B\nPARENT Cat CHILD A\nPARENT B CHILD Cat\nPARENT A CHILD B",
       "x.dag:6: this closes a cycle: Cat -> A -> B -> Cat"},
      {"PARENT A CHILD A", "x.dag:4: this closes a cycle: A -> A"},
      {"PARENT A B Cat CHILD B A", "x.dag:4: this closes a cycle: "},
      {"PARENT A CHILD \\\n Catt", "x.dag:5: there is no node named `Catt`; did you mean `Cat`?"},
      {"PARENT A,B CHILD Cat", "not commas"},
      {"PARENT A B", "x.dag:4: CHILD is missing"},
      {"JOB B b.sub", "x.dag:4: `B` is already defined, at x.dag:2"},
      {"JOB child b.sub", "is a keyword"},
      {"JOB D", "the submit file is missing"},
      {"JOB D {\nexecutable = x", "x.dag:4: this description is never closed"},
      {"RETYR A 1", "did you mean `RETRY`?"},
      {"RETRY A -1", "at least 0"},
      {"RETRY A 99999999999", "at most"},
      {"RETRY A 1 2", "`2` does not belong here"},
      {"VARS A x=1", "double quotes"},
      {"VARS A x=\u201c1\u201d", "curly quote"},
      {R"(VARS A x="1\")", "never closed"},
      {"VARS A queue_name=\"1\"", "cannot begin with `queue`"},
      {"SCRIPT A pre.sh", "PRE, POST or HOLD"},
      {"executable = /bin/true", "a line of a submit file"},
      {"FINAL F a.sub\nPARENT A CHILD F", "x.dag:5: a FINAL"},
      {"FINAL F a.sub\nFINAL G a.sub", "one FINAL node"},
      {"SPLICE S final.dag", "final.dag:1: a splice cannot have a FINAL"},
      {"SPLICE S one.dag\nRETRY S 1", "is a splice, which takes no RETRY"},
      {"INCLUDE loop.dag", "loop.dag:2: this file would be a part of itself: x.dag -> loop.dag -> x.dag"},
      {"INCLUDE none.dag", "x.dag:4: cannot read none.dag"},
      {"CONFIG none.conf", "x.dag:4: cannot read none.conf"},
      {"REJECT", "x.dag:4: this DAG is marked"},
  };
  for (const auto& [lines, said] : cases)
    EXPECT_THAT(fault(fmt::format("JOB A a.sub\nJOB B a.sub\nJOB Cat a.sub\n{}\n", lines)), HasSubstr(said))
        << lines;
}

TEST_F(DagFile, ABombIsRefusedBeforeItIsBuilt) {
  for (int level = 0; level < 40; ++level) {
    folder_.write(fmt::format("s{}", level), fmt::format("SPLICE A s{0}\nSPLICE B s{0}", level + 1));
    folder_.write(fmt::format("i{}", level), fmt::format("INCLUDE i{0}\nINCLUDE i{0}", level + 1));
  }
  folder_.write("s40", numbered("JOB n{} a.sub\n", 10));
  folder_.write("i40", "");
  EXPECT_THAT(fault("INCLUDE s0"), HasSubstr("more than the limit of 1000000 nodes"));
  EXPECT_THAT(fault("INCLUDE i0"), HasSubstr("more than the limit of 5000000 statements"));
}

TEST_F(DagFile, WidthAndDepthCostNoMoreThanTheText) {
  const Dag wide = parse(numbered("JOB a{0} a.sub\nJOB b{0} a.sub\n", 1000) + "PARENT" +
                         numbered(" a{}", 1000) + " CHILD" + numbered(" b{}", 1000));
  EXPECT_EQ(wide.graph.parents(1).size(), 1);
  EXPECT_EQ(wide.graph.parent_nodes(1, 5000).size(), 1000);
  EXPECT_THAT(
      fault(numbered("JOB n{0} a.sub\nPARENT n{0} CHILD n{1}\n", 20'000) +
            "JOB n20000 a.sub\nPARENT n20000 CHILD n0"),
      HasSubstr(
          "x.dag:40002: this closes a cycle: n0 -> n1 -> n2 -> n3 -> n4 -> n5 -> (19989 more) -> n19995"));
}

TEST_F(DagFile, RescueFilesAreNumberedAndRead) {
  const std::string text = "JOB A a.sub\nJOB B a.sub\nRETRY B 3\nFINAL F a.sub";
  Dag dag = parse(text);
  dag.settings.resets_retries = false;
  dag.settings.max_rescue = 2;
  Options options{.files = {folder_ / "x.dag"}};
  const Standing standings[] = {
      {.is_done = true}, {.has_failed = true, .retries_used = 2}, {.is_done = true}};
  for (const char* name : {"x.dag.rescue001", "x.dag.rescue002", "x.dag.rescue002"})
    EXPECT_EQ(write_rescue_file(options, dag, standings), folder_ / name);

  const std::string path = starting_point(options, dag.settings);
  EXPECT_THAT(os::read_file(path),
              testing::EndsWith("# Nodes that failed: 1\n#   B,<ENDLIST>\n\nDONE A\nRETRY B 1\n"));
  resume(dag, path);
  EXPECT_TRUE(dag.nodes[0].is_done && !dag.nodes[1].is_done && dag.nodes[1].retries == 1);
  Dag changed = parse("JOB B a.sub");
  EXPECT_THROW(resume(changed, path), macro::Error);

  retire_rescue_files(options, 1);
  EXPECT_EQ(last_rescue_number(options, {}), 1);
  EXPECT_TRUE(std::filesystem::exists(path + ".old"));
}

TEST_F(DagFile, NamesStayTextInGraphviz) {
  const Dag dag = parse("JOB a\"]\\N&lt;\x1b a.sub");
  EXPECT_THAT(to_graphviz(dag, [](NodeIndex) { return Look{"ready"}; }),
              HasSubstr(R"([label="a\"]\\N&amp;lt;\\x1b\nready"];)"));
}

TEST(DriverArguments, SurviveTheRoundTripAndMayBeCondors) {
  const Options given{.files = {"a b.dag", "-x"},
                      .max_idle = 0,
                      .always_runs_post = false,
                      .rescues = false,
                      .forces = true,
                      .priority = -3};
  const std::vector<std::string> words = to_arguments(given);
  EXPECT_EQ(text::join(words, "|"),
            "-Dag|a b.dag|-Dag|-x|-MaxIdle|0|-DontAlwaysRunPost|-AutoRescue|0|-force|-Priority|-3");
  EXPECT_EQ(to_arguments(from_arguments(std::vector<std::string_view>{words.begin(), words.end()})), words);

  const Options condors = from_arguments(
      text::split("-p 0 -f -l . -Lockfile l -AutoRescue 1 -DoRescueFrom 2 -dag x -CsdVersion v"));
  EXPECT_EQ(condors.rescue_from, 2);
  EXPECT_THROW(from_arguments(text::split("-Dag x -Wrong")), std::runtime_error);
}

TEST_F(DagFile, ProgressKeepsItsLastSetWhateverTheOrderOfLines) {
  const std::string path = folder_.write("progress", "node\ta\t5\t0\t9\ndriver\t7\t1000\t2000\t8\n");
  EXPECT_EQ(read_progress(path, parse("JOB a x\n")).last_set, 9U);
}

// A DAG may run across an upgrade, so this text must never change.
TEST_F(DagFile, ProgressIsReadAsTheFirstReleaseWroteIt) {
  const Dag dag = parse("JOB a x\nJOB b x\nJOB c x\nJOB d x\nJOB e x\nJOB f x\nJOB g x\nJOB h x\n");
  folder_.write("x.dag.progress",
                "driver\t7\t1000\t2000\t8\tx.dag.rescue001\ndag\t2\t1\t\n"
                "node\tb\t1\nnode\tc\t2\nnode\td\t3\nnode\te\t4\nnode\tf\t5\nnode\th\t7\n"
                "node\tg\t6\t2\t9\t4\t1\t0\t3\t0:2,3:1\tit failed\t\nscript\te\t5\n");
  const Progress read = read_progress(folder_ / "x.dag.progress", dag);
  EXPECT_EQ(std::tie(read.driver, read.submitted_at, read.started_at, read.last_set, read.starting_point),
            std::tuple(7U, 1000, 2000, 9U, "x.dag.rescue001"));
  EXPECT_EQ(std::tie(read.status, read.stopped_with, read.exit_status),
            std::tuple(DagStatus::node_failed, 1, std::nullopt));
  using enum NodeStatus;
  const std::vector<NodeProgress> nodes{{unready},
                                        {ready},
                                        {pre},
                                        {queued},
                                        {.status = post, .script_result = 5},
                                        {done},
                                        {failed, 2, 9, 4, 1, 0, 3, "0:2,3:1", "it failed"},
                                        {futile}};
  EXPECT_EQ(read.nodes, nodes);
}

}  // namespace
}  // namespace roost::dag
