#include "dialects/condor/commands.h"

#include <algorithm>
#include <array>

#include "dialects/condor/actions.h"
#include "dialects/condor/classad_eval.h"
#include "dialects/condor/config_val.h"
#include "dialects/condor/edits.h"
#include "dialects/condor/history.h"
#include "dialects/condor/queue.h"
#include "dialects/condor/reconfig.h"
#include "dialects/condor/ssh_to_job.h"
#include "dialects/condor/status.h"
#include "dialects/condor/submit.h"
#include "dialects/condor/submit_dag.h"
#include "dialects/condor/tail.h"
#include "dialects/condor/userprio.h"
#include "dialects/condor/version.h"
#include "dialects/condor/wait.h"

namespace roost::condor {
namespace {

struct Program {
  std::string_view name;
  Command run;
};

constexpr auto programs = std::to_array<Program>({
    {"classad_eval", classad_eval},
    {"condor_config_val", config_val},
    {"condor_continue", continue_jobs},
    {"condor_dagman", dagman},
    {"condor_history", list_history},
    {"condor_hold", hold_jobs},
    {"condor_prio", set_priority},
    {"condor_q", list_queue},
    {"condor_qedit", edit_jobs},
    {"condor_reconfig", reconfigure},
    {"condor_release", release_jobs},
    {"condor_rm", remove_jobs},
    {"condor_ssh_to_job", ssh_to_job},
    {"condor_status", list_slots},
    {"condor_submit", submit},
    {"condor_submit_dag", submit_dag},
    {"condor_suspend", suspend_jobs},
    {"condor_tail", tail_output},
    {"condor_userprio", list_priorities},
    {"condor_version", show_version},
    {"condor_wait", wait_for_log},
});

}  // namespace

Command find_command(std::string_view program_name) {
  const auto* program = std::ranges::find(programs, program_name, &Program::name);
  return program == programs.end() ? nullptr : program->run;
}

}  // namespace roost::condor
