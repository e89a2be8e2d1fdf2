#include "controller/card_variables.h"

#include <gmock/gmock.h>

namespace roost::controller {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::Key;
using testing::Not;

class CardVariables : public testing::Test {
 protected:
  CardVariables() { gpus.set_name("GPUs"); }

  void book(const char* id, const char* uuid, std::uint32_t index) {
    protocol::Card& card = *node.add_cards();
    card.set_id(id);
    card.set_uuid(uuid);
    card.set_index(index);
    gpus.add_ids(id);
    gpus.set_amount(gpus.ids_size());
  }

  void filter() {
    run.mutable_confinement()->mutable_cards();
    node.mutable_enforcement()->set_cgroup("/sys/fs/cgroup/roost");
  }

  std::string value(const char* name) { return card_names(run, node)[name]; }

  protocol::Node node;
  protocol::Run run;
  protocol::Resource& gpus = *run.add_booked();
};

TEST_F(CardVariables, TheFilterShiftsIndicesSoThatADeclaredOneGivesWayToTheUuid) {
  book("3", "GPU-cc", 3);
  book("1", "GPU-aa", 1);
  EXPECT_EQ(value("CUDA_VISIBLE_DEVICES"), "3,1");
  EXPECT_EQ(value("ROOST_GPU_INDICES"), "3,1");
  EXPECT_EQ(value("CUDA_DEVICE_ORDER"), "PCI_BUS_ID");
  filter();
  EXPECT_EQ(value("CUDA_VISIBLE_DEVICES"), "GPU-cc,GPU-aa");
  EXPECT_EQ(value("ROOST_GPU_INDICES"), "1,0");
  EXPECT_EQ(value("_CONDOR_AssignedGPUs"), "3,1");
  node.mutable_enforcement()->set_why_no_device_filter("the kernel has no BPF");
  EXPECT_EQ(value("ROOST_GPU_INDICES"), "3,1");
}

TEST_F(CardVariables, ACardThatIsOnlyDeclaredKeepsItsName) {
  book("CUDA2", "", 0);
  EXPECT_EQ(value("CUDA_VISIBLE_DEVICES"), "CUDA2");
  EXPECT_EQ(value("ROOST_GPU_INDICES"), "2");
  book("left", "", 0);
  EXPECT_EQ(value("ROOST_GPU_INDICES"), "");
  EXPECT_EQ(value("NVIDIA_VISIBLE_DEVICES"), "none");
}

TEST_F(CardVariables, ASliceHasNoIndex) {
  book("MIG-aa", "MIG-aa", 0);
  EXPECT_EQ(value("NVIDIA_VISIBLE_DEVICES"), "MIG-aa");
  EXPECT_THAT(card_names(run, node), Not(Contains(Key("ROOST_GPU_INDICES"))));
}

TEST_F(CardVariables, FrameworksAreRestrainedUnlessTheJobSaysOtherwise) {
  const auto restrained = [&](Variables own) {
    restrain_frameworks(own, run);
    return own;
  };
  EXPECT_THAT(restrained({}), IsEmpty());
  book("0", "", 0);
  gpus.set_part(0.25);
  const Variables expected{{"TF_FORCE_GPU_ALLOW_GROWTH", "false"},
                           {"XLA_PYTHON_CLIENT_PREALLOCATE", "false"},
                           {"XLA_PYTHON_CLIENT_MEM_FRACTION", "0.25"}};
  EXPECT_EQ(restrained({{"TF_FORCE_GPU_ALLOW_GROWTH", "false"}}), expected);
  EXPECT_THAT(restrained({{"XLA_CLIENT_MEM_FRACTION", ".1"}}),
              Not(Contains(Key("XLA_PYTHON_CLIENT_MEM_FRACTION"))));
}

}  // namespace
}  // namespace roost::controller
