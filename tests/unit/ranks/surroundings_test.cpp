#include "ranks/surroundings.h"

#include <gmock/gmock.h>

#include "ranks/members.h"
#include "ranks/moved_folder.h"
#include "temporary_folder.h"

namespace roost::ranks {
namespace {

using testing::IsSupersetOf;

TEST(Surroundings, ACommandHasItsCallersVariablesButItsOwnNodes) {
  Command command;
  for (const char* entry : {"_CONDOR_SCRATCH_DIR=/s/1", "TMPDIR=/s/1/tmp", "LIST=/s/12:/s/1", "ROOST_NODE=n1",
                            "CUDA_VISIBLE_DEVICES=0", "ROOST_GPU_INDICES=0", "PATH=/opt/mpi"})
    command.add_environment(entry);
  const Variables own{
      {"_CONDOR_SCRATCH_DIR", "/t/2"}, {"ROOST_NODE", "n2"}, {"CUDA_VISIBLE_DEVICES", "3"}, {"PATH", "/bin"}};
  const Variables got = surroundings_for(command, own).variables;
  EXPECT_THAT(got, IsSupersetOf(Variables{{"_CONDOR_SCRATCH_DIR", "/t/2"},
                                          {"TMPDIR", "/t/2/tmp"},
                                          {"LIST", "/s/12:/t/2"},
                                          {"ROOST_NODE", "n2"},
                                          {"CUDA_VISIBLE_DEVICES", "3"},
                                          {"PATH", "/opt/mpi"}}));
  EXPECT_FALSE(got.contains("ROOST_GPU_INDICES"));
}

TEST(Surroundings, TheJobsFolderIsEachNodesOwnEvenWhereTheCallersPathExists) {
  const TemporaryFolder callers, ours;
  Command command;
  command.set_text("orted");
  command.set_base(Command::JOB_FOLDER);
  command.set_folder(callers.path());
  command.set_real_folder(callers.path());
  const Surroundings moved = surroundings_for(command, {{"_CONDOR_JOB_IWD", ours.path()}});
  EXPECT_EQ(moved.folder, ours.path());
  EXPECT_EQ(value_of(moved.variables, moved_folder::here), ours.path());
  EXPECT_FALSE(surroundings_for(command, {{"_CONDOR_JOB_IWD", callers.path()}})
                   .variables.contains(moved_folder::here));
}

TEST(Members, AreKnownByAliasNameOrAddress) {
  Roster roster;
  for (const char* digit : {"1", "2"}) {
    Roster::Member& member = *roster.add_members();
    member.set_node(std::string{"n"} + digit + ".lab");
    member.set_alias(std::string{"alias"} + digit);
    member.set_address(std::string{"192.0.2."} + digit);
  }
  for (const char* name : {"alias2", "n2.lab", "N2", "192.0.2.2"})
    EXPECT_EQ(member_called(roster, name).node(), "n2.lab");
  EXPECT_EQ(member_called(roster, "localhost").node(), "n1.lab");
  for (const char* name : {"n3", "n", ""}) EXPECT_THROW(member_called(roster, name), std::runtime_error);
}

}  // namespace
}  // namespace roost::ranks
