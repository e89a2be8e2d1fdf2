#include "hardware/hardware.h"

#include <gmock/gmock.h>

#include "temporary_folder.h"

namespace roost::hardware {
namespace {

TEST(Hardware, CardsComeInTheOrderOfTheirBusAddresses) {
  const TemporaryFolder driver;
  driver.write("0000:65:00.0/information", "Model: \t\t Big\nGPU UUID: \t GPU-bbbb\nDevice Minor: \t 0\n");
  driver.write("0000:17:00.0/information", "Model: \t\t Big\nGPU UUID: \t GPU-aaaa\nDevice Minor: \t 1\n");
  EXPECT_THAT(detect_gpus(driver.path()), testing::ElementsAre(testing::FieldsAre("GPU-aaaa", "Big", 1),
                                                               testing::FieldsAre("GPU-bbbb", "Big", 0)));
  EXPECT_THAT(detect_gpus(driver / "absent"), testing::IsEmpty());
}

TEST(Hardware, EveryCoreHasAThread) {
  const std::vector<Core> cores = detect_cores();
  EXPECT_THAT(cores, testing::Not(testing::IsEmpty()));
  for (const Core& core : cores) EXPECT_THAT(core.cpus, testing::Not(testing::IsEmpty()));
}

}  // namespace
}  // namespace roost::hardware
