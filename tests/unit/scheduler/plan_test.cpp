#include "scheduler/plan.h"

#include <gmock/gmock.h>

#include "classad/formats.h"

namespace roost::scheduler {
namespace {

using testing::ElementsAre;

protocol::Node node_with(int cpus, int memory) {
  protocol::Node node;
  for (const auto& [name, amount] : {std::pair{"Cpus", cpus}, {"Memory", memory}}) {
    protocol::Resource& resource = *node.add_resources();
    resource.set_name(name);
    resource.set_amount(amount);
  }
  return node;
}

classad::Ad ad(std::string_view text) { return classad::parse_ads(text).front(); }

struct Planning : testing::Test {
  void add(Turn first, std::uint32_t count, std::string_view text) {
    line.add(first, count, ad(text), ads::dependencies(ad(text), matched_attributes(node)));
  }
  Plan make_plan() { return plan({line, Machine{node, node.resources()}, 0, from_millis(1'000'000)}); }
  std::vector<std::string> placed() {
    std::vector<std::string> ids;
    for (const Placement& placement : make_plan().placements) ids.push_back(to_string(placement.job));
    return ids;
  }
  template <typename Kind>
  Kind refusal(std::string_view text) {
    return std::get<Kind>(std::get<Refusal>(match(ad(text), Machine{node, node.resources()}, Time{})));
  }

  protocol::Node node = node_with(16, 65536);
  Line line;
};

TEST_F(Planning, MemoryIsBookedExactly) {
  add({0, {1, 0}}, 1'000'000, "[RequestMemory = 10000]");
  add({0, {2, 0}}, 9, "[RequestMemory = 5536]");
  EXPECT_THAT(placed(), ElementsAre("1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "2.0"));
}

TEST_F(Planning, GroupsTakeTurnsByPriorityAndAge) {
  add({0, {1, 0}}, 1, "[RequestCpus = 4]");
  add({0, {1, 1}}, 1, "[RequestCpus = 3]");
  add({0, {1, 2}}, 5, "[RequestCpus = 4]");
  add({7, {2, 0}}, 1, "[RequestCpus = 4]");
  EXPECT_EQ(line.heads().size(), 2);
  EXPECT_THAT(placed(), ElementsAre("2.0", "1.0", "1.1", "1.2"));
}

TEST_F(Planning, RemovingJobsSplitsARun) {
  add({0, {1, 0}}, 5, "[]");
  line.remove({1, 1}, 3);
  EXPECT_THAT(placed(), ElementsAre("1.0", "1.4"));
  line.remove({1, 0}, 5);
  EXPECT_TRUE(line.heads().empty());
}

TEST_F(Planning, JobsDifferByWhatTheirRequirementsReach) {
  add({0, {1, 0}}, 1, "[Requirements = Go; Go = Size > 1; Size = 1]");
  add({0, {1, 1}}, 1, "[Requirements = Go; Go = Size > 1; Size = 2]");
  EXPECT_THAT(placed(), ElementsAre("1.1"));
}

TEST_F(Planning, OnlyJobsThatReadTheClockAreLookedAtAgain) {
  add({0, {1, 0}}, 1, "[Requirements = false]");
  EXPECT_FALSE(make_plan().look_again);
  add({0, {2, 0}}, 1, "[Requirements = time() > 2000]");
  EXPECT_TRUE(make_plan().look_again);
}

TEST_F(Planning, ARefusalNamesItsCause) {
  EXPECT_EQ(refusal<TooLittle>("[RequestMemory = 70000]").total, 65536);
  EXPECT_EQ(refusal<TooLittle>("[RequestFpga = 1; Requirements = TARGET.Fpga >= RequestFpga]").resource,
            "Fpga");
  EXPECT_EQ(refusal<RequestIsNoAmount>("[RequestCpus = -1]").attribute, "RequestCpus");
  EXPECT_EQ(refusal<RequirementsUnmet>("[Requirements = Cpus > 1 && HasTape]").clause, "HasTape");
}

}  // namespace
}  // namespace roost::scheduler
