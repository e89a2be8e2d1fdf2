#include "transfer/apart.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "protocol/staging.h"
#include "staged.h"
#include "transfer/notes.h"
#include "transfer/sharing.h"

namespace roost::transfer {
namespace {

using namespace std::chrono_literals;
using protocol::Stream;
using testing::HasSubstr;
using Kind = SubmitHost::Fault::Kind;
using Way = SubmitHost::Way;

constexpr std::size_t mebibyte = 1 << 20;

std::string noise(std::size_t size, std::uint32_t state) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>((state = state * 1'664'525 + 1'013'904'223) >> 24);
  return bytes;
}

wire::Entry offered(const std::string& name, wire::Entry::Kind kind = wire::Entry::FILE) {
  wire::Entry entry;
  entry.set_name(name);
  entry.set_kind(kind);
  entry.set_mode(0644);
  entry.set_target("../home");
  return entry;
}

class Apart : public testing::Test, public Staged {
 public:
  Apart() : Staged{Where::apart} {}

  /// The node has other folders under the submit host's names: `home` there is `node` here.
  Caller unshared() {
    TransferPlan theirs = plan;
    for (std::string* path :
         {plan.mutable_directory(), plan.mutable_input(), plan.mutable_output(), plan.mutable_error()})
      *path = text::replace_all(*path, root / "home", root / "node");
    return host.caller(theirs);
  }

  void write(Stream stream, std::string_view bytes) const { os::write_file(spool_of(plan, stream), bytes); }

  /// Stages in from a submit host that offers these, and has "data" in each file. Returns the failure.
  std::string take_offer(std::initializer_list<wire::Entry> entries) {
    auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
    Line line{std::move(theirs), host.patience};
    line.send(wire::Offer{});
    for (const wire::Entry& entry : entries) line.send(entry);
    line.send(wire::Entry{});
    for (std::size_t i = 0; i < entries.size(); ++i) line.send_file(root.write("payload", "data"), 4);
    line.flush();
    return failure([&, socket = &ours] { stage_in_apart(plan, {[&] { return std::move(*socket); }}); });
  }

  /// Another run of the set, on the same node.
  TransferPlan sibling(std::string_view name) const {
    TransferPlan other = plan;
    other.set_scratch(root / name);
    fs::create_directory(other.scratch());
    fs::create_directory(protocol::staging_folder(other.scratch()));
    return other;
  }
};

TEST_F(Apart, HundredsOfInputsTakeOneCall) {
  for (int i = 0; i < 500; ++i)
    root.write(fmt::format("home/d/{}", i), noise(static_cast<std::size_t>(i) * 17, i));
  in("d/");
  EXPECT_EQ(host.calls, 1);
  for (int i = 0; i < 500; ++i)
    ASSERT_TRUE(read(fmt::format("scratch/{}", i)) == read(fmt::format("home/d/{}", i))) << i;
}

TEST_F(Apart, NoOfferWritesOutsideTheScratchFolder) {
  const char* refusal = "does not lie within the job's folder";
  EXPECT_THAT(take_offer({offered("../home/a")}), HasSubstr(refusal));
  EXPECT_THAT(take_offer({offered(root / "home/a")}), HasSubstr(refusal));
  EXPECT_THAT(take_offer({offered("link", wire::Entry::LINK), offered("link/d/a")}), HasSubstr(refusal));
  EXPECT_EQ(files("home"), "");
}

TEST_F(Apart, AnInputOfAnUnknownKindIsTakenForAFile) {
  wire::Entry input = offered("input", wire::Entry::FOLDER);
  input.set_is_standard_input(true);
  EXPECT_EQ(take_offer({offered("a", static_cast<wire::Entry::Kind>(9)), input}), "none");
  EXPECT_EQ(read("scratch/a"), "data");
  EXPECT_EQ(os::read_file(spool_of(plan, Stream::input)), "data");
}

TEST_F(Apart, NotesOfAStreamThatIsNoOutputArePassedOver) {
  in();
  wire::Notes notes = read_notes(plan.scratch());
  for (const std::uint32_t stream : {0, 9}) notes.add_spools()->set_stream(stream);
  os::write_file(notes_of(plan.scratch()), notes.SerializeAsString());
  write(Stream::input, "input");
  make("scratch/result");
  out();
  EXPECT_EQ(files("home"), "result");
}

TEST_F(Apart, StagingInWaitsOutFaultsAndKeepsWhatHasCome) {
  root.write("home/a", noise(2 * mebibyte, 1));
  root.write("home/b", noise(mebibyte, 2));
  host.faults = {{Kind::refusal},
                 {Kind::cut, Way::outward, 5},
                 {Kind::cut, Way::inward, 5 * mebibyte / 2},
                 {Kind::damage, Way::inward, 1000}};
  in("a b");
  EXPECT_TRUE(host.faults.empty());
  EXPECT_TRUE(read("scratch/a") == read("home/a"));
  EXPECT_TRUE(read("scratch/b") == read("home/b"));
  EXPECT_LT(host.bytes_inward, 5 * mebibyte);
  EXPECT_EQ(out(), 0U);
}

TEST_F(Apart, ALineThatFallsSilentIsGivenUpForANewOne) {
  make("home/input");
  host.patience = 50ms;
  host.faults = {{Kind::stall}};
  in("input");
  EXPECT_EQ(read("scratch/input"), "home/input");
}

TEST_F(Apart, OutputsAppearWholeOrNotAtAll) {
  root.write("home/result", "old");
  in();
  root.write("scratch/first", "small");
  root.write("scratch/result", noise(2 * mebibyte, 3));
  host.faults = {
      {Kind::cut, Way::outward, mebibyte}, {Kind::damage, Way::outward, mebibyte}, {Kind::final_refusal}};
  EXPECT_THAT(failure([&] { out(); }), HasSubstr("it is away"));
  host.finish();
  EXPECT_EQ(files("home"), "result");
  EXPECT_EQ(read("home/result"), "old");

  out();
  EXPECT_EQ(files("home"), "first result");
  EXPECT_TRUE(read("home/result") == read("scratch/result"));
}

TEST_F(Apart, StreamsTravelAndALostReceiptDoublesNothing) {
  root.write("home/in", "question");
  root.write("home/out", "earlier run\n");
  plan.set_input(root / "home/in");
  plan.set_output(root / "home/out");
  plan.set_error(root / "home/err");
  plan.set_keep_earlier_output(true);
  const Caller caller = unshared();
  EXPECT_EQ(stage_in_apart(plan, caller).apart, "EVERYTHING");
  EXPECT_EQ(os::read_file(spool_of(plan, Stream::input)), "question");
  write(Stream::output, "answer\n");
  write(Stream::error, "warning\n");
  root.write("home/err", "another job\n");
  host.faults = {{Kind::cut, Way::inward, 0}};
  stage_out_apart(plan, caller, stopped);
  EXPECT_EQ(read("home/out"), "earlier run\nanswer\n");
  EXPECT_EQ(read("home/err"), "another job\nwarning\n");
  EXPECT_EQ(files("home"), "err in out");
}

TEST_F(Apart, ASlowWorkerDoesNotAddAStreamThatALaterCallHasBrought) {
  plan.set_output(root / "home/out");
  const Caller caller = unshared();
  stage_in_apart(plan, caller);
  write(Stream::output, "once\n");
  const os::File home{root / "home/out", O_WRONLY | O_APPEND};
  ::flock(home.fd(), LOCK_EX);
  {
    Line line{caller.dial(), host.patience};
    wire::Request request = new_request();
    request.mutable_deliver()->add_spools()->set_stream(static_cast<std::uint32_t>(Stream::output));
    line.send(request);
    line.send_file(spool_of(plan, Stream::output), 0);
    line.send(wire::Entry{});
    line.flush();
  }
  host.await_hang_ups();
  os::write_all(home.fd(), "once\n");
  ::flock(home.fd(), LOCK_UN);
  host.finish();
  EXPECT_EQ(read("home/out"), "once\n");
}

TEST_F(Apart, OneStreamComesHomeThoughTheOtherIsLost) {
  plan.set_output(root / "home/out");
  plan.set_error(root / "home/err");
  const Caller caller = unshared();
  stage_in_apart(plan, caller);
  make("scratch.staging/output/not-a-file");
  write(Stream::error, "last words");
  EXPECT_THAT(failure([&] { stage_out_apart(plan, caller, success); }), HasSubstr("Is a directory"));
  EXPECT_EQ(read("home/err"), "last words");
}

TEST_F(Apart, AFirstRunEmptiesItsOutputAndAStreamThatCannotBeOpenedIsNamed) {
  root.write("home/out", "stale");
  plan.set_output(root / "home/out");
  plan.set_error(root / "home/missing/err");
  const Caller caller = unshared();
  EXPECT_EQ(failure([&] { stage_in_apart(plan, caller); }),
            fmt::format(
                "2: OPEN_OUTPUT: Failed to open '{}' as standard error: No such file or directory (errno 2)",
                root / "home/missing/err"));
  EXPECT_EQ(read("home/out"), "");
}

TEST_F(Apart, ASharedFolderIsFoundOutOnceForASetAndLeftClean) {
  plan.set_always_moves(false);
  plan.set_output(root / "home/out");
  in();
  EXPECT_EQ(apart, "NOTHING");
  EXPECT_EQ(files("home"), "");
  in();
  EXPECT_EQ(host.calls, 1);

  plan.set_set(2);
  in();
  EXPECT_EQ(host.calls, 2);

  plan.set_set(3);
  host.faults = {{Kind::refusal}, {Kind::final_refusal}};
  in();
  EXPECT_EQ(apart, "NOTHING");
}

TEST_F(Apart, AFolderOfTheSameNameIsNotShared) {
  plan.set_always_moves(false);
  make("home/data node/data");
  plan.add_inputs("data");
  EXPECT_EQ(stage_in_apart(plan, unshared()).apart, "EVERYTHING");
  EXPECT_EQ(read("scratch/data"), "home/data");
}

TEST_F(Apart, OnlyTheStreamsThatMustDoTravel) {
  plan.set_stays_in_place(true);
  plan.set_always_moves(false);
  fs::create_directory(root / "shared");
  plan.set_output(root / "shared/out");
  plan.set_error(root / "home/err");
  const Caller caller = unshared();
  EXPECT_EQ(stage_in_apart(plan, caller).apart, "STREAMS");
  write(Stream::output, "at once");
  write(Stream::error, "later");
  make("scratch/junk");
  EXPECT_EQ(read("shared/out"), "at once");
  EXPECT_EQ(read("home/err"), "");
  stage_out_apart(plan, caller, success);
  EXPECT_EQ(read("home/err"), "later");
  EXPECT_EQ(files("home"), "err");
}

TEST_F(Apart, AFolderInWhichNoFileCanBeMadeIsKnownByItsInode) {
  plan.set_always_moves(false);
  plan.set_directory("/proc/sys");
  in();
  EXPECT_EQ(apart, "NOTHING");
}

TEST_F(Apart, JobsThatStartTogetherFetchACommonInputOnce) {
  root.write("home/large", noise(3 * mebibyte, 4));
  root.write("home/small", noise(1000, 5));
  plan.add_inputs("large");
  plan.add_inputs("small");
  plan.set_inputs_recur(true);
  std::atomic<std::uint64_t> bytes = 0;
  {
    std::vector<std::jthread> runs;
    for (const char* name : {"a", "b", "c", "d"}) {
      runs.emplace_back(
          [&, own = sibling(name)] { bytes += stage_in_apart(own, SubmitHost{}.caller(own)).bytes; });
    }
  }
  EXPECT_EQ(bytes, 3 * mebibyte + 1000);
  for (const char* name : {"a/large", "b/large", "c/large", "d/large"})
    EXPECT_TRUE(read(name) == read("home/large"));
}

TEST_F(Apart, TheCacheFollowsTheSourceAndNotAJobsCopyAndGoesWithTheSet) {
  root.write("home/data", "first");
  plan.set_inputs_recur(true);
  EXPECT_EQ(in("data"), 5U);
  root.write("scratch/data", "spoilt");
  fresh_scratch();
  EXPECT_EQ(in(), 0U);
  EXPECT_EQ(read("scratch/data"), "first");

  const auto modified = fs::last_write_time(root / "home/data");
  root.write("home/data", "other");
  fs::last_write_time(root / "home/data", modified);
  fresh_scratch();
  EXPECT_EQ(in(), 5U);
  out();

  plan.set_inputs_recur(false);
  fresh_scratch();
  EXPECT_EQ(in(), 0U);
  EXPECT_EQ(read("scratch/data"), "other");
  out();
  EXPECT_EQ(files("cache/inputs"), "");
}

TEST_F(Apart, TheCacheClearsOutWhatIsOldOrOverItsShare) {
  make("home/data cache/inputs/another-boot/x");
  plan.set_inputs_recur(true);
  in("data");
  const std::string first = files("cache/inputs");
  ASSERT_THAT(first, testing::MatchesRegex("[^ ]*-9"));

  // A sparse file stands for inputs that fill the disk.
  const std::string huge =
      root.write(fs::path{"cache/inputs/" + first}.replace_filename("huge").string(), "");
  fs::resize_file(huge, fs::space(huge).available);
  fs::last_write_time(huge, fs::last_write_time(huge) - 1h);
  fs::remove(root / "cache/claims");
  root.write("home/data", "changed");
  in();
  EXPECT_FALSE(fs::exists(huge));

  fs::last_write_time(root / ("cache/inputs/" + first), fs::file_time_type::clock::now() - 8 * 24h);
  fs::remove(root / "cache/claims");
  root.write("home/data", "changed again");
  in();
  EXPECT_THAT(files("cache/inputs"), testing::Not(HasSubstr(first)));
}

}  // namespace
}  // namespace roost::transfer
