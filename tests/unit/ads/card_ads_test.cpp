#include "ads/card_ads.h"

#include <gmock/gmock.h>

#include "ads/slot_ads.h"
#include "classad/evaluate.h"

namespace roost::ads {
namespace {

protocol::Node with_two_cards() {
  protocol::Node node;
  protocol::Resource& gpus = *node.add_resources();
  gpus.set_name("GPUs");
  gpus.set_amount(2);
  for (const auto& [id, memory_mib] : {std::pair{"GPU-aa-1", 8000}, {"GPU-bb-2", 24000}}) {
    gpus.add_ids(id);
    protocol::Card& card = *node.add_cards();
    card.set_id(id);
    card.set_uuid(id);
    card.set_memory_mib(memory_mib);
    card.set_capability(8.6);
    card.set_cuda_version(12040);
  }
  return node;
}

protocol::Stretch job_with_a_share_of(const char* card) {
  protocol::Stretch job;
  protocol::Resource& gpus = *job.mutable_record()->mutable_run()->add_booked();
  gpus.set_name("GPUs");
  gpus.set_amount(1);
  gpus.add_ids(card);
  gpus.set_part(0.25);
  return job;
}

std::string value(const classad::Ad& ad, std::string_view expression) {
  return classad::unparse(classad::evaluate(classad::parse(expression), {.my = &ad}));
}

TEST(CardAds, ADeclaredCardHasOnlyItsId) {
  protocol::Card card;
  card.set_id("g0");
  EXPECT_THAT(card_ad(card).own_attributes(), testing::SizeIs(1));
}

TEST(CardAds, ASlotHasEachCardAndWhatTheyHaveInCommon) {
  const protocol::Node node = with_two_cards();
  const classad::Ad slot = idle_slot_ad(node, whole_slot(node));
  EXPECT_EQ(value(slot, "countMatches(GlobalMemoryMb > 10000, AvailableGPUs)"), "1");
  EXPECT_EQ(value(slot, "GPUs_GPU_aa_1.DeviceUuid"), "\"aa-1\"");
  EXPECT_EQ(value(slot, "DetectedGPUs"), "\"GPU-aa-1, GPU-bb-2\"");
  EXPECT_EQ(value(slot, "GPUs_Capability == 8.6 && CUDACapability == 8.6 && GPUs_DriverVersion == 12.4"),
            "true");
  EXPECT_EQ(value(slot, "GPUs_GlobalMemoryMb ?: CUDAGlobalMemoryMb ?: GPUs_DeviceName"), "undefined");

  const classad::Ad claimed = claimed_slot_ad(node, job_with_a_share_of("GPU-bb-2"), "ada");
  EXPECT_EQ(value(claimed, "GPUs_GlobalMemoryMb == 24000 && size(AvailableGPUs) == 1"), "true");
}

TEST(CardAds, SharesOfOneCardLeaveTheOtherFree) {
  protocol::PoolInfo::NodeStatus status;
  *status.mutable_node() = with_two_cards();
  for (int share = 0; share < 3; ++share) *status.add_runs() = job_with_a_share_of("GPU-aa-1");
  classad::Ad slot = idle_slot_ad(status.node(), whole_slot(status.node()));
  show_resources(slot, free_resources(status));
  EXPECT_EQ(value(slot, "GPUs"), "1");
  EXPECT_EQ(value(slot, "AvailableGPUs[0].Id"), "\"GPU-bb-2\"");

  *status.add_runs() = job_with_a_share_of("GPU-bb-2");
  show_resources(slot, free_resources(status));
  EXPECT_EQ(value(slot, "GPUs + size(AvailableGPUs)"), "0");
}

}  // namespace
}  // namespace roost::ads
