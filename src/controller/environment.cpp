#include "controller/environment.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "ads/universe.h"
#include "ads/values.h"
#include "ads/variables.h"
#include "controller/card_variables.h"
#include "controller/gang_order.h"
#include "controller/run_variables.h"
#include "model/codes.h"
#include "model/search_path.h"
#include "os/shortcut.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using ads::read_entries;

constexpr std::array thread_counts = {"CUBACORES",
                                      "GOMAXPROCS",
                                      "JULIA_NUM_THREADS",
                                      "MKL_NUM_THREADS",
                                      "NUMEXPR_NUM_THREADS",
                                      "OMP_NUM_THREADS",
                                      "OMP_THREAD_LIMIT",
                                      "OPENBLAS_NUM_THREADS",
                                      "PYTHON_CPU_COUNT",
                                      "ROOT_MAX_THREADS",
                                      "TF_LOOP_PARALLEL_ITERATIONS",
                                      "TF_NUM_THREADS"};
constexpr std::array temporary_folders = {"TMPDIR", "TMP", "TEMP"};
constexpr std::array cache_folders = {"APPTAINER_CACHEDIR", "SINGULARITY_CACHEDIR"};

/// A job that was submitted from another must not take over what was that one's alone.
Variables without_parent_job(Variables submitters) {
  const auto found = submitters.find("_CONDOR_SCRATCH_DIR");
  if (found == submitters.end()) return submitters;
  const std::string scratch = found->second;
  for (const char* name : thread_counts) submitters.erase(name);
  forget_cards(submitters);
  forget_gang(submitters);
  forget_run_variables(submitters);
  std::erase_if(submitters, [&](const auto& variable) {
    return variable.first.starts_with("_CONDOR_") || variable.second.starts_with(os::Shortcut::prefix) ||
           (!scratch.empty() && variable.second.starts_with(scratch));
  });
  return submitters;
}

/// Some of the submitter's variables describe the submit host.
void fit_to_node(Variables& submitters, const protocol::Node& node, Setting setting) {
  submitters.erase("ROOST_HOME");
  if (!node.home().empty()) submitters["ROOST_HOME"] = node.home();
  if (submitters.contains("HOSTNAME")) submitters["HOSTNAME"] = node.host_name();
  // These are likely to name what this node lacks, and it has defaults of its own.
  for (const char* name : temporary_folders) submitters.erase(name);
  if (setting == Setting::apart) submitters.erase("HOME");
}

/// HOME is added on the node, whose user database knows it.
Variables defaults(const classad::Ad& job, const protocol::Run& run, const std::string& owner) {
  Variables variables{{"PATH", default_search_path}, {"USER", owner}};
  if (const std::int64_t cpus = ads::amount_of(run.booked(), "Cpus"); cpus > 0) {
    for (const char* name : thread_counts) variables[name] = std::to_string(default_threads(job, name, cpus));
  }
  for (const char* name : temporary_folders) variables[name] = run.scratch() + "/tmp";
  for (const char* name : cache_folders) variables[name] = run.scratch();
  return variables;
}

/// What describes the run, and so is nobody's to override.
Variables facts(const classad::Ad& job, const protocol::Run& run, const std::string& directory) {
  Variables variables{{"BATCH_SYSTEM", "HTCondor"},
                      {"ROOST_NODE", run.node()},
                      {"_CONDOR_SCRATCH_DIR", run.scratch()},
                      {"_CONDOR_JOB_IWD", directory},
                      {"_CONDOR_JOB_AD", run.scratch() + "/.job.ad"},
                      {"_CONDOR_MACHINE_AD", run.scratch() + "/.machine.ad"}};
  if (const std::string slot = ads::slot_name(run); run.slot() != 0)
    variables["_CONDOR_SLOT"] = slot.substr(0, slot.find('@'));
  for (const protocol::Resource& resource : run.booked()) {
    if (!resource.ids().empty())
      variables["_CONDOR_Assigned" + resource.name()] = text::join(resource.ids(), ",");
  }
  if (ads::universe_of(job) == Universe::parallel) {
    variables.insert(
        {{"_CONDOR_PROCNO", "0"}, {"_CONDOR_NPROCS", "1"}, {"_CONDOR_REMOTE_SPOOL_DIR", run.scratch()}});
  }
  return variables;
}

}  // namespace

std::vector<std::string> job_environment(const classad::Ad& job, const protocol::Submission& submission,
                                         const protocol::Run& run, const protocol::Node& node,
                                         const std::string& owner, const std::string& directory,
                                         Setting setting) {
  Variables inherited = without_parent_job(read_entries(submission.environment()));
  for (const char* name : temporary_folders)
    inherited.erase(name);  // As in HTCondor, getenv leaves these out.

  // Merging keeps what is there, so the strongest comes first.
  Variables variables = facts(job, run, directory);
  variables.merge(card_names(run, node));
  variables.merge(ads::own_variables(job));
  Variables submitters = without_parent_job(read_entries(submission.command_line().environment()));
  submitters.merge(inherited);
  if (setting != Setting::at_home) fit_to_node(submitters, node, setting);
  variables.merge(submitters);
  variables.merge(defaults(job, run, owner));
  // It is there to submit, and a submit file from HTCondor's tools does not ask for this variable.
  if (!node.home().empty() && ads::universe_of(job) == Universe::scheduler)
    variables.emplace("ROOST_HOME", node.home());
  restrain_frameworks(variables, run);
  if (variables.contains("PWD") && directory != submission.directory()) variables["PWD"] = directory;

  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

}  // namespace roost::controller
