#include "controller/privacy.h"

#include <gmock/gmock.h>

#include "ads/values.h"
#include "controller/simulated_pool.h"

namespace roost::controller {
namespace {

using testing::HasSubstr;
using testing::Not;

protocol::Submission hidden(protocol::Submission submission) {
  EXPECT_THAT(submission.SerializeAsString(), HasSubstr("SECRET"));
  hide_environment(submission, 1);
  EXPECT_THAT(submission.SerializeAsString(), Not(HasSubstr("SECRET")));
  return submission;
}

std::string attribute_of(const protocol::Submission& submission, std::uint32_t proc, std::string_view name) {
  return ads::string_of(submit::JobMaker{std::make_shared<protocol::Submission>(submission), {}}.make(proc),
                        name);
}

TEST(Privacy, EveryWayOfGivingAnEnvironmentIsHidden) {
  hidden(submit::to_submission({.program = "/bin/true", .environment = {"TOKEN=SECRET"}}));
  hidden(submit::to_submission({.program = "job", .interpreter = {"/bin/sh"}, .script = "TOKEN=SECRET"}));
  for (const char* command : {"environment", "ENV", "+Environment", "MY.Env"})
    hidden(submit::to_submission({.program = "/bin/true", .commands = {{command, "\"TOKEN=SECRET\""}}}));
  protocol::Submission inheriting = submit::to_submission({.program = "/bin/true"});
  inheriting.add_environment("TOKEN=SECRET");
  inheriting.add_macro_environment("OTHER=SECRET");
  hidden(inheriting);
}

TEST(Privacy, SoAreTheMacrosAndVariablesBehindItButNotThoseOfOtherAttributes) {
  protocol::Submission submission =
      submit::to_submission({.program = "/bin/true",
                             .commands = {{"inner", "SECRET"},
                                          {"token", "$(inner)"},
                                          {"study", "mice-$ENV(LAB)"},
                                          {"environment", "A=$(token);B=$ENV(KEY);C=$(study)"},
                                          {"batch_name", "$(study)"}}});
  submission.add_macro_environment("KEY=SECRET");
  submission.add_macro_environment("LAB=7");
  EXPECT_EQ(attribute_of(hidden(submission), 0, "JobBatchName"), "mice-7");
}

TEST(Privacy, AColumnOfItemsIsBlankedAndTheOthersKeepTheirPlaces) {
  using namespace std::string_literals;
  protocol::Submission submission = submit::to_submission(
      {.program = "/bin/true", .commands = {{"environment", "A=$(key)"}, {"output", "/$(name)"}}});
  protocol::Batch& batch = *submission.mutable_batches(0);
  batch.add_variables("key");
  batch.add_variables("name");
  batch.set_fields("SECRET\0one\0SECRET\0two\0"s);
  EXPECT_EQ(attribute_of(hidden(submission), 1, "Out"), "/two");
}

TEST(Privacy, WhatIsReachedByAComputedNameIsShownAndNothingBesides) {
  using namespace std::string_literals;
  protocol::Submission submission = submit::to_submission({.program = "/bin/true",
                                                           .commands = {{"out_a", "$(deep)"},
                                                                        {"deep", "$ENV($(variable))"},
                                                                        {"variable", "LAB"},
                                                                        {"out_b", "two"},
                                                                        {"out_key", "SECRET"},
                                                                        {"in_an_item", "three"},
                                                                        {"environment", "A=$(out_key)"},
                                                                        {"output", "/$(out_$(which))"},
                                                                        {"error", "/$(item)"}}});
  submission.add_macro_environment("KEY=SECRET");
  submission.add_macro_environment("LAB=one");
  protocol::Batch& batch = *submission.mutable_batches(0);
  batch.add_variables("which");
  batch.add_variables("item");
  batch.set_fields("a\0x\0b\0$(in_an_item)\0"s);
  batch.set_literal_fields(false);
  const protocol::Submission seen = hidden(submission);
  EXPECT_EQ(attribute_of(seen, 0, "Out"), "/one");
  EXPECT_EQ(attribute_of(seen, 1, "Out"), "/two");
  EXPECT_EQ(attribute_of(seen, 1, "Err"), "/three");
}

TEST(Privacy, AMacroShowsNoVariableOfItsNameAndOneCalledEnvIsAMacroToo) {
  protocol::Submission submission = submit::to_submission(
      {.program = "/bin/true",
       .commands = {{"token", "a"}, {"env", "b"}, {"output", "/$(token)/$(env)/$ENV(key)"}}});
  for (const char* pair : {"TOKEN=SECRET", "token=SECRET", "KEY=SECRET", "key=c"})
    submission.add_macro_environment(pair);
  EXPECT_EQ(attribute_of(hidden(submission), 0, "Out"), "/a/b/c");
}

TEST(Privacy, AReplyStopsShortOnceItsComputedNamesHaveTakenLong) {
  protocol::StoredSets reply;
  for (int set = 0; set < 3; ++set) {
    *reply.add_sets()->mutable_submission() = submit::to_submission(
        {.program = "/bin/true", .commands = {{"output", "/$(out_$(Process))"}}, .count = 1'000'000});
  }
  hide_environments(reply, {"eve"});
  EXPECT_EQ(reply.sets_size(), 1);
}

TEST(Privacy, AnEditedEnvironmentIsListedOnlyForThoseWhoSpeakForTheOwner) {
  SimulatedPool pool;
  pool.user = "bob";
  pool.submit(1, {{"hold", "true"}});
  pool.edit({1}, "environment", "\"A=SECRET\"");
  pool.act(protocol::Act::RELEASE, {1});
  pool.edit({1}, "Note", "\"public\"");
  protocol::Request describe;
  describe.set_describe_pool(true);
  for (const std::string user : {"bob", "ada", "eve"}) {
    pool.user = user;
    for (const std::string& seen :
         {pool.record({1, 0}).SerializeAsString(), pool.call(describe).SerializeAsString()}) {
      EXPECT_EQ(seen.find("SECRET") == std::string::npos, user == "eve") << user;
      EXPECT_THAT(seen, HasSubstr("public"));
    }
  }
}

}  // namespace
}  // namespace roost::controller
