#include "loading.h"

namespace roost::config {
namespace {

using namespace std::chrono_literals;

TEST(ClusterSettings, WithoutThemThereIsNoPortAndALeaseLastsADay) {
  const Settings plain = settings("");
  EXPECT_EQ(plain.listen, "");
  EXPECT_EQ(plain.node_name, "");
  EXPECT_EQ(plain.lease, 24h);
}

TEST(ClusterSettings, ListenTakesANameOrAnAddressOfEitherKind) {
  const Case cases[] = {{"head.lab:9620", "head.lab:9620"},
                        {"10.0.0.1:80  # lab", "10.0.0.1:80"},
                        {"[fd00::1]:9620", "[fd00::1]:9620"},
                        {"*:9620", "0.0.0.0:9620"},
                        {":9620", "0.0.0.0:9620"}};
  for (const auto& [given, expected] : cases)
    EXPECT_EQ(settings(fmt::format("LISTEN = {}", given)).listen, expected);
}

TEST(ClusterSettings, AMistakeIsNamed) {
  const std::string long_name = "NODE_NAME = " + std::string(65, 'n');
  const Case cases[] = {{"LISTEN = head", "it has no port"},
                        {"LISTEN = head:", "it has no port"},
                        {"LISTEN = [::1]", "it has no port"},
                        {"LISTEN = 9620", "it has no host"},
                        {"LISTEN = head:70000", "a port is a number up to 65535"},
                        {"LISTEN = head:http", "a port is a number up to 65535"},
                        {"LISTEN = https://head:443", "it is a URL"},
                        {"LISTEN = fd00::1:9620", "an IPv6 address goes in brackets"},
                        {"LISTEN = [head]:9620", "is not an IPv6 address"},
                        {"LISTEN = 10.0.0.256:9620", "four numbers from 0 to 255"},
                        {"LISTEN = my head:9620", "not a host's name or address"},
                        {"NODE_NAME = gpu 1", "only letters, digits"},
                        {"NODE_NAME = a/b", "only letters, digits"},
                        {"NODE_NAME = -f", "begins with a letter or a digit"},
                        {long_name, "64 characters at most"},
                        {"JOB_DEFAULT_LEASE_DURATION = 0", "at least 1"}};
  expect_errors(cases);
}

TEST(ClusterSettings, AMemberIsToldWhichLinesBelongOnTheController) {
  const TemporaryFolder folder;
  const std::string file = folder.write(
      "roost.conf",
      "NUM_CPUS = 2\nSHARE_ann = weight=2\nJOB_DEFAULT_LEASE_DURATION = 90\nADMIN_GROUP = staff\n");
  const Detected machine{.cores = 4, .threads = 8, .memory_mib = 16000};
  EXPECT_THAT(load_settings(file, machine, Role::controller).warnings, testing::IsEmpty());

  std::vector<std::string> warnings;
  for (const macro::Diagnostic& each : load_settings(file, machine, Role::member).warnings)
    warnings.push_back(summary(each));
  EXPECT_THAT(warnings, testing::ElementsAre(
                            "2:1: SHARE_ann is for the whole pool, and has no effect on a node; set it in "
                            "the controller's roost.conf",
                            testing::StartsWith("3:1: JOB_DEFAULT_LEASE_DURATION is for the whole pool")));
}

}  // namespace
}  // namespace roost::config
