#include "config/configuration.h"

#include <gmock/gmock.h>

#include "config/built_in.h"
#include "temporary_folder.h"

namespace roost::config {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Files : public testing::Test {
 protected:
  Configuration load(std::string_view text, std::vector<std::string> prefixes = {"TOOL"}) const {
    return {folder_.write("roost.conf", text),
            {.prefixes = std::move(prefixes), .detected = Detected{4, 8, 16000}, .is_pool_file = true}};
  }
  /// A file that adds its own name to A.
  void write_marker(const std::string& name, const std::string& more = "") const {
    folder_.write(name, "A = $(A) " + name + "\n" + more);
  }

  TemporaryFolder folder_;
};

TEST_F(Files, OnlyThePoolsFileMayBeAbsent) {
  EXPECT_TRUE(Configuration(folder_ / "none", {.is_pool_file = true}).files().empty());
  EXPECT_THROW(Configuration(folder_ / "none", {}), macro::Error);
}

TEST_F(Files, LocalFoldersComeInOrderAndBeforeLocalFiles) {
  for (const char* name : {"d/9", "d/10", "d/.hidden", "d/9~", "d/x.rpmsave", "d/sub/x", "z"})
    write_marker(name);
  EXPECT_EQ(load("LOCAL_CONFIG_FILE = z\nLOCAL_CONFIG_DIR = d, none\nA = 0").value("A"), "0 d/10 d/9 z");
  EXPECT_EQ(load("LOCAL_CONFIG_DIR = d\nLOCAL_CONFIG_DIR_EXCLUDE_REGEXP = ^(?!\\d\\d)").value("A"), " d/10");
}

TEST_F(Files, ALocalFileMayNameOthersAndEachIsReadOnce) {
  write_marker("a", "LOCAL_CONFIG_FILE = a, b");
  write_marker("b", "LOCAL_CONFIG_FILE = b, a");
  EXPECT_EQ(load("LOCAL_CONFIG_FILE = a").value("A"), " a b");
}

TEST_F(Files, AMissingLocalFileIsAnErrorUnlessExcused) {
  EXPECT_THAT([&] { load("\nLOCAL_CONFIG_FILE = none"); },
              ThrowsMessage<macro::Error>(HasSubstr("roost.conf:2: error: cannot read")));
  EXPECT_EQ(load("LOCAL_CONFIG_FILE = none\nREQUIRE_LOCAL_CONFIG_FILE = no # why").files().size(), 1);
}

TEST_F(Files, APrefixedNameGoesFirstAndMayBuildOnThePlainOne) {
  constexpr std::string_view text = "A = all\nSCHEDD.A = $(A) schedd\nlocal.A = local\nB = $(A)";
  EXPECT_EQ(load(text).value("B"), "all");
  EXPECT_EQ(load(text, {"SCHEDD"}).value("B"), "all schedd");
  EXPECT_EQ(load(text, {"local", "SCHEDD"}).value("B"), "local");
}

TEST_F(Files, EveryBuiltInMacroExpandsAndCanBeRedefined) {
  Configuration configuration = load("MINUTE = $(MINUTE)0");
  for (const std::string_view name : built_in_names()) EXPECT_TRUE(configuration.value(name)) << name;
  EXPECT_EQ(configuration.value("minute"), "600");
  EXPECT_EQ(configuration.value("CONFIG_ROOT"), folder_.path());
  EXPECT_EQ(configuration.value("NO_SUCH_MACRO"), std::nullopt);
}

TEST_F(Files, DetectedCpusAreCoresUnlessThreadsCount) {
  EXPECT_EQ(load("").value("DETECTED_CPUS"), "4");
  EXPECT_EQ(load("COUNT_HYPERTHREAD_CPUS = true").value("DETECTED_CPUS"), "8");
  EXPECT_THAT([&] { load("COUNT_HYPERTHREAD_CPUS = $(DETECTED_CPUS) < 8").value("DETECTED_CPUS"); },
              ThrowsMessage<macro::Error>(HasSubstr("macro cycle")));
}

}  // namespace
}  // namespace roost::config
