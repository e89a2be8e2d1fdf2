#include "transfer/staging.h"

#include <sys/stat.h>

#include <set>

#include <gmock/gmock.h>

#include "os/file.h"
#include "temporary_folder.h"
#include "text/strings.h"

namespace roost::transfer {
namespace {

namespace fs = std::filesystem;
using protocol::TransferPlan;
using testing::HasSubstr;

constexpr Ending success{Ending::How::exited, 0};
constexpr Ending stopped{Ending::How::stopped};

/// One run, staged between the folders `home` and `scratch`.
struct Staged {
  Staged() {
    plan.set_directory(root / "home");
    plan.set_scratch(root / "scratch");
    plan.set_checkpoint(root / "spool/checkpoint");
    fs::create_directory(plan.directory());
    fresh_scratch();
  }

  void fresh_scratch() const {
    fs::remove_all(plan.scratch());
    make("scratch/.job.ad scratch/.machine.ad");
    fs::create_directory(root / "scratch/tmp");
  }

  /// Each file holds its own path.
  void make(std::string_view paths) const {
    for (const std::string_view path : text::split(paths)) root.write(path, path);
  }

  std::string read(std::string_view path) const { return os::read_file(root / path); }

  /// All but folders and the two ads, sorted.
  std::string files(std::string_view folder) const {
    std::set<std::string> names;
    for (const auto& entry : fs::recursive_directory_iterator{root / folder}) {
      if (fs::is_directory(entry.symlink_status()) || entry.path().extension() == ".ad") continue;
      names.insert(entry.path().lexically_relative(root / folder));
    }
    return text::join(names, " ");
  }

  std::uint64_t in(std::string_view inputs = "") {
    for (const std::string_view input : text::split(inputs)) plan.add_inputs(std::string{input});
    return stage_in(plan, root / "manifest");
  }

  void list_outputs(std::string_view outputs) {
    plan.set_lists_outputs(true);
    for (const std::string_view output : text::split(outputs)) plan.add_outputs(std::string{output});
  }

  void remap(const char* from, const char* to) {
    TransferPlan::Remap& added = *plan.add_remaps();
    added.set_from(from);
    added.set_to(to);
  }

  std::uint64_t out(Ending ending = success) const { return stage_out(plan, root / "manifest", ending); }

  TemporaryFolder root;
  TransferPlan plan;
};

/// "errno: message"
template <typename Step>
std::string failure(const Step& step) {
  try {
    step();
    return "none";
  } catch (const std::system_error& error) {
    return std::to_string(error.code().value()) + ": " + error.what();
  }
}

class Staging : public testing::Test, public Staged {};

TEST(TransferLists, MeanTheSameInBothDirections) {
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
    Staged inward;
    inward.plan.set_preserve_relative_paths(preserve);
    inward.make("home/d/e/g home/d/f home/top beside");
    inward.in(list);
    EXPECT_EQ(inward.files("scratch"), arrives) << list;

    Staged outward;
    outward.plan.set_preserve_relative_paths(preserve);
    outward.in();
    outward.make("scratch/d/e/g scratch/d/f scratch/top beside");
    outward.list_outputs(list);
    outward.out();
    EXPECT_EQ(outward.files("home"), arrives) << list;
  }
}

TEST_F(Staging, TheExecutableArrivesExecutableAndOtherFilesKeepTheirModes) {
  make("bin/tool home/secret");
  fs::permissions(root / "home/secret", fs::perms{0400});
  plan.set_executable(root / "bin/tool");
  plan.set_preserve_relative_paths(true);
  EXPECT_EQ(in("secret ../bin/tool"), read("bin/tool").size() + read("home/secret").size());
  EXPECT_EQ(fs::status(root / "scratch/tool").permissions() & fs::perms{0755}, fs::perms{0755});
  EXPECT_EQ(fs::status(root / "scratch/secret").permissions(), fs::perms{0400});
}

TEST_F(Staging, InputLinksArriveAsWhatTheyPointTo) {
  make("data/x home/d/y");
  fs::create_symlink("../../data", root / "home/d/folder");
  fs::create_symlink("../data/x", root / "home/file");
  ::mkfifo((root / "home/d/fifo").c_str(), 0600);
  in("d file");
  EXPECT_EQ(files("scratch"), "d/folder/x d/y file");
  EXPECT_EQ(read("scratch/file"), "data/x");
}

TEST(BadInputs, AreNamedWithTheirCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"nothing", "2: read '.*/home/nothing': No such file or directory"},
      {"a/x b/x", "17: '.*/a/x' and '.*/b/x' would both be named 'x'.*"},
      {"a/x/", "20: read '.*/a/x/': Not a directory"},
      {"fifo", "22: '.*/fifo' is neither a file nor a folder.*"},
      {"b", "40: '.*/b/loop' leads back to a folder that holds it.*"},
  };
  for (const auto& [list, message] : cases) {
    Staged run;
    run.make("home/a/x home/b/x");
    ::mkfifo((run.root / "home/fifo").c_str(), 0600);
    fs::create_symlink(".", run.root / "home/b/loop");
    EXPECT_THAT(failure([&run, inputs = list] { run.in(inputs); }), testing::MatchesRegex(message));
  }
}

TEST_F(Staging, TheFoldersOfStreamsAreMade) {
  plan.add_streams("logs/deep/out");
  plan.add_streams("/dev/null");
  in();
  EXPECT_TRUE(fs::is_directory(root / "home/logs/deep"));
}

TEST_F(Staging, AStreamInTheOutputListIsNotMissed) {
  plan.add_streams(root / "home/logs/out");
  in();
  make("home/logs/out scratch/result");
  list_outputs("./logs/out result");
  out();
  EXPECT_EQ(files("home"), "logs/out result");
}

TEST_F(Staging, AnotherJobsCheckpointIsNoInput) {
  make("home/data home/.roost-checkpoint-7.0/state home/.roost-0123456789abcdef");
  in("./");
  EXPECT_EQ(files("scratch"), "data");
}

TEST_F(Staging, WithoutAListWhatIsNewOrChangedComesBack) {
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

TEST(AnInputCalledTmp, IsAnInputLikeAnyOther) {
  for (const std::string name : {"tmp", "tmp/x"}) {
    Staged run;
    run.make("home/" + name);
    run.in("tmp");
    EXPECT_EQ(run.read("scratch/" + name), "home/" + name);
    run.make("scratch/" + name);
    run.out();
    EXPECT_EQ(run.read("home/" + name), "scratch/" + name);
  }
}

TEST_F(Staging, ALinkToAFolderDoesNotBringTheFolderBack) {
  make("dataset/huge home/data/x");
  in();
  fs::create_symlink(root / "dataset", root / "scratch/dataset");
  fs::create_symlink(root / "home/data", root / "scratch/data");
  EXPECT_EQ(out(), 0U);
  EXPECT_EQ(files("home"), "data/x dataset");
}

TEST_F(Staging, AnOutputIsWrittenThroughALinkAtHome) {
  make("big/result");
  fs::create_symlink("../big/result", root / "home/result");
  in();
  make("scratch/result");
  out();
  EXPECT_EQ(read("big/result"), "scratch/result");
}

TEST_F(Staging, RemapsMoveFilesAndFolders) {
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

TEST(BadOutputs, FailOnlyAfterTheOthersAreBack) {
  const std::pair<const char*, const char*> cases[] = {
      {"missing", "2: read '.*/scratch/missing': No such file or directory"},
      {"folder", "21: replace '.*/home/folder': Is a directory"},
      {"fifo", "22: replace '.*/home/fifo': Invalid argument"},
      {"sub/z", "17: .* would both be named 'z'.*"},
      {"zz", "17: two outputs would both become '.*/home/z'.*"},
  };
  for (const auto& [bad, message] : cases) {
    Staged run;
    run.in();
    run.make("scratch/a scratch/z scratch/zz scratch/sub/z scratch/folder scratch/fifo home/folder/kept");
    ::mkfifo((run.root / "home/fifo").c_str(), 0600);
    run.remap("zz", "z");
    run.list_outputs(std::string{"a z "} + bad);
    EXPECT_THAT(failure([&] { run.out(); }), testing::MatchesRegex(message));
    EXPECT_EQ(run.files("home"), "a fifo folder/kept z");
  }
}

TEST_F(Staging, AKilledJobIsNotBlamedForMissingOutputs) {
  in();
  make("scratch/partial");
  list_outputs("final partial");
  out({Ending::How::killed, 11});
  EXPECT_EQ(files("home"), "partial");
  EXPECT_THAT(failure([&] { out({Ending::How::exited, 1}); }), HasSubstr("final"));
}

TEST_F(Staging, OnSuccessWaitsForTheSuccessCodeAndAStopBringsNothing) {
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

TEST_F(Staging, ACheckpointCarriesWorkFromRunToRun) {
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

TEST_F(Staging, ACheckpointKeepsListedFilesWhereTheJobHadThem) {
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
