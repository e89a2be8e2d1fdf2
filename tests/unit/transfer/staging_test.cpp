#include "transfer/staging.h"

#include <sys/stat.h>

#include <gmock/gmock.h>

#include "staged.h"

namespace roost::transfer {
namespace {

using testing::HasSubstr;

/// A run on another node gets the same results as one on its submit host.
class Staging : public testing::TestWithParam<Where>, public Staged {
 public:
  Staging() : Staged{GetParam()} {}
};
INSTANTIATE_TEST_SUITE_P(, Staging, testing::Values(Where::at_home, Where::apart),
                         [](const auto& each) { return each.param == Where::apart ? "Apart" : "AtHome"; });

class StagingAtHome : public testing::Test, public Staged {
 public:
  StagingAtHome() : Staged{Where::at_home} {}
};

TEST_P(Staging, TransferListsMeanTheSameInBothDirections) {
  const struct {
    const char* list;
    bool preserve;
    const char* arrives;
  } cases[] = {
      {"d/e/g", false, "g"},         {"d", false, "d/e/g d/f"},      {"d/", false, "e/g f"},
      {"d/e/ top", false, "g top"},  {"./", false, "d/e/g d/f top"}, {"top ./top", false, "top"},
      {"d/e/g", true, "d/e/g"},      {"d/e/", true, "d/e/g"},        {"d d/f", true, "d/e/g d/f"},
      {"../beside", true, "beside"}, {"d/../top", true, "top"},      {"", false, ""},
  };
  for (const auto& [list, preserve, arrives] : cases) {
    Staged inward{GetParam()};
    inward.plan.set_preserve_relative_paths(preserve);
    inward.make("home/d/e/g home/d/f home/top beside");
    inward.in(list);
    EXPECT_EQ(inward.files("scratch"), arrives) << list;

    Staged outward{GetParam()};
    outward.plan.set_preserve_relative_paths(preserve);
    outward.in();
    outward.make("scratch/d/e/g scratch/d/f scratch/top beside");
    outward.list_outputs(list);
    outward.out();
    EXPECT_EQ(outward.files("home"), arrives) << list;
  }
}

TEST_P(Staging, TheExecutableArrivesExecutableAndOtherFilesKeepTheirModes) {
  make("bin/tool home/secret");
  fs::permissions(root / "home/secret", fs::perms{0400});
  plan.set_executable(root / "bin/tool");
  plan.set_preserve_relative_paths(true);
  EXPECT_EQ(in("secret ../bin/tool"), read("bin/tool").size() + read("home/secret").size());
  EXPECT_EQ(fs::status(root / "scratch/tool").permissions() & fs::perms{0755}, fs::perms{0755});
  EXPECT_EQ(fs::status(root / "scratch/secret").permissions(), fs::perms{0400});
}

TEST_P(Staging, InputLinksArriveAsWhatTheyPointTo) {
  make("data/x home/d/y");
  fs::create_symlink("../../data", root / "home/d/folder");
  fs::create_symlink("../data/x", root / "home/file");
  ::mkfifo((root / "home/d/fifo").c_str(), 0600);
  in("d file");
  EXPECT_EQ(files("scratch"), "d/folder/x d/y file");
  EXPECT_EQ(read("scratch/file"), "data/x");
}

TEST_P(Staging, BadInputsAreNamedWithTheirCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"nothing", "2: read '.*/home/nothing': No such file or directory"},
      {"a/x b/x", "17: '.*/a/x' and '.*/b/x' would both be named 'x'.*"},
      {"a/x/", "20: read '.*/a/x/': Not a directory"},
      {"fifo", "22: '.*/fifo' is neither a file nor a folder.*"},
      {"b", "40: '.*/b/loop' leads back to a folder that holds it.*"},
  };
  for (const auto& [list, message] : cases) {
    Staged run{GetParam()};
    run.make("home/a/x home/b/x");
    ::mkfifo((run.root / "home/fifo").c_str(), 0600);
    fs::create_symlink(".", run.root / "home/b/loop");
    EXPECT_THAT(failure([&run, inputs = list] { run.in(inputs); }), testing::MatchesRegex(message));
  }
}

TEST_P(Staging, TheFoldersOfStreamsAreMade) {
  plan.add_streams("logs/deep/out");
  plan.add_streams("/dev/null");
  in();
  EXPECT_TRUE(fs::is_directory(root / "home/logs/deep"));
}

TEST_P(Staging, AStreamInTheOutputListIsNotMissed) {
  plan.add_streams(root / "home/logs/out");
  in();
  make("home/logs/out scratch/result");
  list_outputs("./logs/out result");
  out();
  EXPECT_EQ(files("home"), "logs/out result");
}

TEST_P(Staging, AnotherJobsCheckpointIsNoInput) {
  make("home/data home/.roost-checkpoint-7.0/state home/.roost-0123456789abcdef");
  in("./");
  EXPECT_EQ(files("scratch"), "data");
}

TEST_P(Staging, WithoutAListWhatIsNewOrChangedComesBack) {
  make("in/same in/edited in/d/same in/d/edited in/tool");
  plan.set_executable(root / "in/tool");
  in("../in/");
  root.write("scratch/edited", "IN/EDITED");  // The same size, at once.
  make("scratch/d/edited scratch/.new scratch/sub/new scratch/tmp/junk scratch/tool scratch/.job.ad");
  fs::permissions(root / "scratch/same", fs::perms{0755});
  out();
  EXPECT_EQ(files("home"), ".new d/edited edited sub/new");
  EXPECT_FALSE(fs::exists(root / "home/.job.ad"));
}

TEST_P(Staging, WhatWasInTheScratchFolderBeforeIsNoOutput) {
  make("scratch/.hosts");
  in();
  make("scratch/result");
  out();
  EXPECT_EQ(files("home"), "result");
}

TEST_P(Staging, ALinkWithinTheOutputsStaysALink) {
  in();
  make("scratch/runs/7/result");
  fs::create_symlink("7", root / "scratch/runs/latest");
  fs::create_symlink("../nowhere", root / "scratch/runs/broken");
  out();
  EXPECT_EQ(fs::read_symlink(root / "home/runs/latest"), "7");
  EXPECT_EQ(fs::read_symlink(root / "home/runs/broken"), "../nowhere");
}

TEST_P(Staging, ACommandLineTakesAlongWhatItsWordsName) {
  make("home/a.csv home/b.csv home/conf/x home/conf/y home/d/e home/out/old home/unnamed beside");
  plan.set_preserve_relative_paths(true);
  for (const char* word :
       {"--conf=conf/x", "d", "cat *.csv >out/new; . x; ls *", "../beside", "/etc/passwd", ""})
    plan.add_named(word);
  in();
  EXPECT_EQ(files("scratch"), "a.csv b.csv conf/x d/e");
  EXPECT_TRUE(fs::is_directory(root / "scratch/out"));
}

TEST_P(Staging, WithNoPlaceForACheckpointAStoppedRunsFilesComeHome) {
  plan.set_when(TransferPlan::ON_EXIT_OR_EVICT);
  plan.clear_checkpoint();
  in();
  make("scratch/partial");
  out(stopped);
  EXPECT_EQ(files("home"), "partial");
}

TEST_P(Staging, AnInputCalledTmpIsAnInputLikeAnyOther) {
  for (const std::string name : {"tmp", "tmp/x"}) {
    Staged run{GetParam()};
    run.make("home/" + name);
    run.in("tmp");
    EXPECT_EQ(run.read("scratch/" + name), "home/" + name);
    run.make("scratch/" + name);
    run.out();
    EXPECT_EQ(run.read("home/" + name), "scratch/" + name);
  }
}

TEST_F(StagingAtHome, ALinkToAFolderDoesNotBringTheFolderBack) {
  make("dataset/huge home/data/x");
  in();
  fs::create_symlink(root / "dataset", root / "scratch/dataset");
  fs::create_symlink(root / "home/data", root / "scratch/data");
  EXPECT_EQ(out(), 0U);
  EXPECT_EQ(files("home"), "data/x dataset");
}

TEST_F(StagingAtHome, AnOutputIsWrittenThroughALinkAtHome) {
  make("big/result");
  fs::create_symlink("../big/result", root / "home/result");
  in();
  make("scratch/result");
  out();
  EXPECT_EQ(read("big/result"), "scratch/result");
}

TEST_P(Staging, RemapsMoveFilesAndFolders) {
  in();
  make(
      "scratch/a scratch/b scratch/junk scratch/res/x scratch/res/y scratch/deep/c scratch/deep/d "
      "scratch/cache/z");
  list_outputs("a b junk res deep/c deep/d cache");
  remap("a", "new/dir/renamed");
  remap("b", "into/");
  remap("junk", "/dev/null");
  remap("cache", "/dev/null");
  remap("res/", "results/1");
  remap("res/y", "why");
  remap("c", "by-name");
  remap("deep/d", "by-path");
  out();
  EXPECT_EQ(files("home"), "by-name by-path into/b new/dir/renamed results/1/x why");
}

TEST_P(Staging, BadOutputsFailOnlyAfterTheOthersAreBack) {
  const std::pair<const char*, const char*> cases[] = {
      {"missing", "2: read '.*/scratch/missing': No such file or directory"},
      {"folder", "21: replace '.*/home/folder': Is a directory"},
      {"fifo", "22: replace '.*/home/fifo': Invalid argument"},
      {"sub/z", "17: .* would both be named 'z'.*"},
      {"zz", "17: two outputs would both become '.*/home/z'.*"},
  };
  for (const auto& [bad, message] : cases) {
    Staged run{GetParam()};
    run.in();
    run.make("scratch/a scratch/z scratch/zz scratch/sub/z scratch/folder scratch/fifo home/folder/kept");
    ::mkfifo((run.root / "home/fifo").c_str(), 0600);
    run.remap("zz", "z");
    run.list_outputs(std::string{"a z "} + bad);
    EXPECT_THAT(failure([&] { run.out(); }), testing::MatchesRegex(message));
    EXPECT_EQ(run.files("home"), "a fifo folder/kept z");
  }
}

TEST_P(Staging, AKilledJobIsNotBlamedForMissingOutputs) {
  in();
  make("scratch/partial");
  list_outputs("final partial");
  out({Ending::How::killed, 11});
  EXPECT_EQ(files("home"), "partial");
  EXPECT_THAT(failure([&] { out({Ending::How::exited, 1}); }), HasSubstr("final"));
}

TEST_P(Staging, OnSuccessWaitsForTheSuccessCodeAndAStopBringsNothing) {
  in();
  make("scratch/result");
  out(stopped);
  plan.set_when(TransferPlan::ON_SUCCESS);
  plan.set_success_exit_code(7);
  for (const Ending ending : {success, stopped, Ending{Ending::How::killed, 7}}) out(ending);
  EXPECT_EQ(files("home"), "");
  EXPECT_FALSE(fs::exists(plan.checkpoint()));
  out({Ending::How::exited, 7});
  EXPECT_EQ(files("home"), "result");
}

TEST_P(Staging, ACheckpointCarriesWorkFromRunToRun) {
  plan.set_when(TransferPlan::ON_EXIT_OR_EVICT);
  make("home/state home/input");
  in("state input");
  make("scratch/state scratch/sub/first scratch/obsolete");
  out(stopped);
  EXPECT_EQ(files("home"), "input state");

  fresh_scratch();
  in();
  EXPECT_EQ(read("scratch/state"), "scratch/state");
  fs::remove(root / "scratch/obsolete");
  out(stopped);

  fresh_scratch();
  in();
  out();
  EXPECT_EQ(files("home"), "input state sub/first");
  EXPECT_EQ(read("home/state"), "scratch/state");
  EXPECT_TRUE(fs::is_empty(root / "spool"));
}

TEST_P(Staging, ACheckpointKeepsListedFilesWhereTheJobHadThem) {
  plan.set_when(TransferPlan::ON_EXIT_OR_EVICT);
  list_outputs("res/a final");
  remap("a", "renamed");
  in();
  make("scratch/res/a scratch/unlisted");
  out(stopped);
  fresh_scratch();
  in();
  EXPECT_EQ(files("scratch"), "res/a");
}

}  // namespace
}  // namespace roost::transfer
