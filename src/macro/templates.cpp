#include "macro/templates.h"

#include <algorithm>

#include "macro/reference.h"
#include "text/strings.h"

namespace roost::macro {
namespace {

constexpr std::size_t npos = std::string_view::npos;

constexpr Template supported[] = {
    {"ROLE", "CentralManager", "DAEMON_LIST = $(DAEMON_LIST) COLLECTOR NEGOTIATOR\n"},
    {"ROLE", "Execute", "DAEMON_LIST = $(DAEMON_LIST) STARTD\n"},
    {"ROLE", "Personal",
     "CONDOR_HOST = 127.0.0.1\nDAEMON_LIST = MASTER COLLECTOR NEGOTIATOR STARTD SCHEDD\n"},
    {"ROLE", "Submit", "DAEMON_LIST = $(DAEMON_LIST) SCHEDD\n"},
    {"FEATURE", "GPUs", "# GPUs are always scheduled; MACHINE_RESOURCE_GPUs declares them.\n"},
    {"FEATURE", "PartitionableSlot",
     "NUM_SLOTS_TYPE_$(1:1) = 1\n"
     "SLOT_TYPE_$(1:1) = $(2+:100%)\n"
     "SLOT_TYPE_$(1:1)_PARTITIONABLE = true\n"},
    {"FEATURE", "StaticSlots",
     "NUM_SLOTS_TYPE_$(1:1) = $(2:$(NUM_CPUS))\n"
     "SLOT_TYPE_$(1:1) = $(3+)\n"
     "SLOT_TYPE_$(1:1)_PARTITIONABLE = false\n"},
    {"POLICY", "Always_Run_Jobs",
     "START = True\nSUSPEND = False\nCONTINUE = True\nPREEMPT = False\nKILL = False\n"
     "WANT_SUSPEND = False\nWANT_VACATE = False\n"},
};

struct Category {
  std::string_view name;
  /// HTCondor's other templates, which draw a warning and not an error.
  std::string_view unsupported;
};

constexpr Category categories[] = {
    {"FEATURE",
     "ADSTASH AssignAccountingGroup ChildCollector CommonCloudAttributesAWS CommonCloudAttributesGoogle "
     "ContinuousCronHook DefaultCheckpointDestination GANGLIA GPUsMonitor HPC_ANNEX JobsHaveInstanceIDs KRB "
     "Monitor OAUTH OneShotCronHook PelicanCache PelicanRetryPolicy PeriodicCronHook POLICY_EXPR_FRAGMENTS "
     "POLICY_HOURS_TO_START REMOTE_CONFIG REMOTE_RUNTIME_CONFIG ScheddCronContinuous ScheddCronOneShot "
     "ScheddCronPeriodic ScheddUsermapFile SetJobAttrFromUsermap StartdCronContinuous StartdCronOneShot "
     "StartdCronPeriodic TESTINGMODE_POLICY_VALUES UWCS_DESKTOP_POLICY_VALUES"},
    {"POLICY",
     "DESKTOP DESKTOP_HOURS DESKTOP_IDLE HOLD_IF_CPUS_EXCEEDED HOLD_IF_DISK_EXCEEDED HOLD_IF_MEMORY_EXCEEDED "
     "HOLD_IF_RUNTIME_EXCEEDS LIMIT_JOB_RUNTIMES OnlyRegisteredCheckpointDestinations PREEMPT_IF "
     "PREEMPT_IF_CPUS_EXCEEDED PREEMPT_IF_DISK_EXCEEDED PREEMPT_IF_MEMORY_EXCEEDED "
     "PREEMPT_IF_RUNTIME_EXCEEDS STARTD_PUBLISH_CpusUsage UWCS_DESKTOP WANT_HOLD_IF"},
    {"ROLE", "get_htcondor_central_manager get_htcondor_execute get_htcondor_submit"},
    {"SECURITY",
     "FIPS get_htcondor_idtokens HOST_BASED recommended recommended_v24_0 recommended_v9_0 STRONG USER_BASED "
     "WITH_AUTHENTICATION"},
};

std::vector<Template> templates_of(std::string_view category) {
  std::vector<Template> found;
  for (const Template& each : supported) {
    if (text::equal_ignoring_case(each.category, category)) found.push_back(each);
  }
  for (const Category& each : categories) {
    if (!text::equal_ignoring_case(each.name, category)) continue;
    for (const std::string_view name : text::split(each.unsupported)) {
      found.push_back({each.name, name, std::nullopt});
    }
  }
  return found;
}

/// The arguments from the one with this number on; they count from 1.
std::string_view arguments_from(std::string_view arguments, int number) {
  for (int i = 1; i < number; ++i) {
    const std::size_t comma = separating_comma(arguments);
    arguments = comma == npos ? "" : arguments.substr(comma + 1);
  }
  return text::trim(arguments);
}

std::string argument_text(std::string_view body, std::string_view arguments) {
  const int number = body[0] - '0';
  const std::string_view form = body.substr(1, 1);
  std::string_view value = arguments_from(arguments, number);
  if (form == "#") {
    int count = 0;
    for (; !value.empty(); value = arguments_from(value, 2)) ++count;
    return std::to_string(count);
  }
  if (number > 0 && form != "+") value = text::trim(value.substr(0, separating_comma(value)));
  if (form == "?") return value.empty() ? "0" : "1";
  const std::size_t colon = body.find(':');
  return value.empty() && colon != npos ? with_arguments(body.substr(colon + 1), arguments)
                                        : std::string{value};
}

}  // namespace

std::optional<Template> find_template(std::string_view category, std::string_view name) {
  for (const Template& each : templates_of(category)) {
    if (text::equal_ignoring_case(each.name, name)) return each;
  }
  return std::nullopt;
}

std::vector<std::string_view> template_categories() {
  std::vector<std::string_view> names;
  for (const Category& category : categories) names.push_back(category.name);
  return names;
}

std::vector<std::string_view> template_names(std::string_view category) {
  std::vector<std::string_view> names;
  for (const Template& each : templates_of(category)) names.push_back(each.name);
  std::ranges::sort(names, text::LessIgnoringCase{});
  return names;
}

std::string with_arguments(std::string_view text, std::string_view arguments) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool opens = text.substr(i).starts_with("$(") && i + 2 < text.size() && text::is_digit(text[i + 2]);
    const std::size_t close = opens ? closing(text, i + 1) : npos;
    if (close == npos) {
      result += text[i];
    } else {
      result += argument_text(text.substr(i + 2, close - i - 2), arguments);
      i = close;
    }
  }
  return result;
}

}  // namespace roost::macro
