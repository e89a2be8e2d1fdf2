#include "submit/near_misses.h"

#include <gmock/gmock.h>

#include "submit/submit_file.h"

namespace roost::submit {
namespace {

std::string fix_for(const std::string& lines, const Texts& resources = {}) {
  try {
    refuse_near_misses(SubmitFile{lines + "\nqueue"}.reading, {}, resources);
    return {};
  } catch (const macro::Error& error) {
    return error.diagnostic().fix;
  }
}

TEST(NearMisses, SlipsAreRefused) {
  const std::vector<std::pair<std::string, std::string>> slips = {
      {"request_gpu", "request_GPUs"},
      {"request_mem", "request_memory"},
      {"REQUEST_CPU", "request_cpus"},
      {"request_memroy", "request_memory"},
      {"request_ram", "request_memory"},
      {"requst_disk", "request_disk"},
      {"RequestGpu", "request_GPUs"},
      {"request_gpu_mem", "request_gpu_memory"},
      {"request_gpus_memory", "request_gpu_memory"},
      {"request_GPUMemory", "request_gpu_memory"},
      {"requst_gpu_memory", "request_gpu_memory"},
      {"request_vram", "request_gpu_memory"},
      {"require_gpu", "require_gpus"},
      {"gpu_minimum_memory", "gpus_minimum_memory"},
      {"retry_request_memroy", "retry_request_memory"},
      {"outptu", "output"},
      {"lgo", "log"},
      {"argument", "arguments"},
      {"enviroment", "environment"},
      {"requirement", "requirements"},
      {"transfer_input_file", "transfer_input_files"},
      {"max_retry", "max_retries"},
      {"initaldir", "initialdir"},
  };
  for (const auto& [typed, meant] : slips)
    EXPECT_EQ(fix_for(typed + " = 1"), "did you mean `" + meant + "`?");
  EXPECT_EQ(fix_for("request_licence = 1", {"License"}), "did you mean `request_License`?");
  EXPECT_EQ(fix_for("queue request_gpu in 1 2"), "did you mean `request_GPUs`?");
}

TEST(NearMisses, OrdinaryNamesAreNot) {
  for (const std::string name :
       {"n", "fold", "name", "dir", "seed", "model", "batch_size", "output_dir", "log_dir", "input_file",
        "arg", "end", "request_fpgas", "request_gpu_memory", "gpu_memory", "colour"}) {
    EXPECT_EQ(fix_for(name + " = 1"), "") << name;
  }
}

TEST(NearMisses, NeitherIsAMacroThatTheFileRefersToNorADeclaredResource) {
  EXPECT_EQ(fix_for("outputs = o\noutput = $(outputs)/x"), "");
  EXPECT_EQ(fix_for("inputs = o\nif false\narguments = $Fn(inputs)\nendif"), "");
  EXPECT_EQ(fix_for("errors = 1\nif defined errors\nendif"), "");
  EXPECT_EQ(fix_for("request_mem = 1", {"Mem"}), "");
}

TEST(NearMisses, AnOwnMacroAsksForNoResource) {
  SubmitFile file{
      "request_mem = 4G\nrequest_memory = $(request_mem)\nrequest_seats = 2\narguments = "
      "$(request_seats)\nqueue"};
  spare_own_macros(file.reading, {});
  EXPECT_EQ(file.values("RequestMemory"), Texts{"4096"});
  EXPECT_EQ(file.values("RequestMem"), Texts{"undefined"});
  EXPECT_EQ(file.values("RequestSeats"), Texts{"2"});
}

TEST(NearMisses, AMistypedReferenceDrawsAWarning) {
  const SubmitFile file{
      "output = $(Proces).$(sampel)\narguments = $(optional) $(samples:1)\nqueue sample in a"};
  Texts fixes;
  for (const macro::Diagnostic& warning : find_mistyped_references(file.reading))
    fixes.push_back(warning.fix);
  EXPECT_THAT(fixes, testing::ElementsAre("did you mean `$(Process)`?", "did you mean `$(sample)`?"));
}

}  // namespace
}  // namespace roost::submit
