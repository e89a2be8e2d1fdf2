// What a node that does not keep to the rules can do on the submit host.
#include "transfer/fence.h"

#include <gmock/gmock.h>

#include "staged.h"

namespace roost::transfer {
namespace {

using testing::HasSubstr;
using wire::Entry;

Entry file(const std::string& name, const std::string& known_as = {}) {
  Entry entry;
  entry.set_name(name);
  entry.set_mode(06644);
  entry.set_known_as(known_as);
  return entry;
}

Entry link(const std::string& name, const std::string& target) {
  Entry entry = file(name);
  entry.set_kind(Entry::LINK);
  entry.set_target(target);
  return entry;
}

class RogueNode : public testing::Test, public Staged {
 public:
  RogueNode() : Staged{Where::apart} { make("outside/secret payload"); }

  Line call() { return {host.dial(SubmitHost::brief_of(plan)), host.patience}; }

  /// Returns the fault.
  std::string deliver(std::initializer_list<Entry> entries) {
    Line line = call();
    wire::Request request = new_request();
    request.mutable_deliver()->set_has_moved(true);
    line.send(request);
    for (const Entry& entry : entries) {
      line.send(entry);
      if (entry.kind() == Entry::FILE) line.send_file(root / "payload", 0);
    }
    line.send(Entry{});
    return line.receive<wire::Receipt>().fault().what();
  }

  void TearDown() override {
    EXPECT_EQ(files("outside"), "secret");
    EXPECT_EQ(read("outside/secret"), "outside/secret");
  }
};

TEST_F(RogueNode, NamesMustBePlain) {
  remap("results", "kept");
  for (const std::string& name :
       {std::string{"../outside/secret"}, root / "outside/secret", std::string{"a/../../outside/x"},
        std::string{"."}, std::string{"a\0/../x", 7}}) {
    EXPECT_THAT(deliver({file(name), file("good")}), HasSubstr("plain relative path")) << name;
  }
  EXPECT_THAT(deliver({file("x", "results/../../outside/x")}), HasSubstr("plain relative path"));
  EXPECT_EQ(files("home"), "good");
  EXPECT_EQ(fs::status(root / "home/good").permissions(), fs::perms{0644});
}

TEST_F(RogueNode, TheOwnersLinksLeadOutOnlyWhereThePlanNamesThem) {
  fs::create_symlink("../outside", root / "home/folder");
  fs::create_symlink("../outside/secret", root / "home/file");
  fs::create_symlink("../outside/new", root / "home/broken");
  for (const char* name : {"folder/secret", "folder/new/x", "file", "broken"})
    EXPECT_THAT(deliver({file(name)}), HasSubstr("out of the job's folder")) << name;
  EXPECT_THAT(deliver({link("folder/x", "secret")}), HasSubstr("out of the job's folder"));

  fs::create_directory(root / "big");
  fs::create_symlink("../big", root / "home/results");
  fs::create_symlink("../outside", root / "big/further");
  list_outputs("results");
  EXPECT_EQ(deliver({file("results/x")}), "");
  EXPECT_EQ(read("big/x"), "payload");
  EXPECT_THAT(deliver({file("results/further/x")}), HasSubstr("out of the job's folder"));
  EXPECT_THAT(deliver({file("unlisted")}), HasSubstr("not among the job's outputs"));
}

TEST_F(RogueNode, ACommandLinesWordsNameLinksAsAListWould) {
  fs::create_directory(root / "big");
  fs::create_symlink("../big", root / "home/results");
  fs::create_symlink("../outside", root / "home/unnamed");
  plan.add_named("--out=results/x");
  EXPECT_EQ(deliver({file("results/x"), file("results/x.log"), file("other")}), "");
  EXPECT_EQ(files("big"), "x x.log");
  EXPECT_THAT(deliver({file("unnamed/x")}), HasSubstr("out of the job's folder"));
}

TEST_F(RogueNode, ItsOwnLinksCannotLeadOut) {
  plan.set_error(root / "home/err");
  remap("result", "a/secret");
  EXPECT_EQ(deliver({link("a", "../outside"), link("b", root / "outside"), link("c", "d/../outside"),
                     link("d", ".")}),
            "");
  EXPECT_THAT(read("home/err"), HasSubstr("the link 'a' (and 2 more) was not brought back"));
  deliver({link("d/e", "../outside"), link("f", "../outside"), file("f/secret"), file("result")});
  EXPECT_EQ(files("home"), "a/secret d err f/secret");
}

TEST_F(RogueNode, ItsLinksCannotStandInForWhatThePlanNames) {
  make("home/private home/data/x home/deep/input");
  remap("result", "kept/result");
  plan.add_inputs("data");
  plan.add_inputs("deep/input");
  deliver({link("data/y", "../private"), link("deep/input", "../private"), link("data/z", "x"),
           link("kept", "deep")});
  EXPECT_FALSE(fs::exists(root / "home/kept"));
  EXPECT_EQ(files("home/data"), "x z");
  EXPECT_EQ(read("home/deep/input"), "home/deep/input");
}

TEST_F(RogueNode, AJobThatStaysInPlaceMovesNoFiles) {
  plan.set_stays_in_place(true);
  EXPECT_THAT(deliver({file("x")}), HasSubstr("not among the job's outputs"));
}

TEST_F(RogueNode, ItCanAskOnlyForWhatIsOffered) {
  Line line = call();
  wire::Request request = new_request();
  request.mutable_survey()->add_folders(root / "outside");
  line.send(request);
  EXPECT_EQ(line.receive<wire::Marks>().marks(0).ByteSizeLong(), 0U);

  request.mutable_begin()->set_wants_inputs(true);
  line.send(request);
  line.receive<wire::Offer>();
  EXPECT_EQ(line.receive<Entry>().name(), "");
  request.mutable_want()->add_entries(0);
  line.send(request);
  EXPECT_THROW(line.receive_file([](std::string_view) {}), LineBroken);
}

}  // namespace
}  // namespace roost::transfer
