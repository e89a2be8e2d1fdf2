#include "controller/gang_order.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/slot_ads.h"
#include "ads/universe.h"
#include "ads/values.h"
#include "controller/run_variables.h"
#include "model/codes.h"
#include "model/node_placeholder.h"
#include "ranks/moved_folder.h"
#include "ranks/places.h"
#include "ranks/session.pb.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using launch::Program;

constexpr std::size_t longest_name_in_alias = 40;
constexpr const char* interfaces_variable = "OMPI_MCA_btl_tcp_if_include";
/// The prefixes of settings for Open MPI 4, and for the launcher of Open MPI 5.
constexpr std::array<std::string_view, 2> mca = {"OMPI_MCA_", "PRTE_MCA_"};

/// What goes into the environment of both forms of a run's program.
class Settings {
 public:
  explicit Settings(protocol::StartRun& order) : programs_{order.mutable_program()} {
    if (order.has_program_apart()) programs_.push_back(order.mutable_program_apart());
  }
  const std::vector<Program*>& programs() const { return programs_; }

  void insist(std::string_view name, std::string_view value) const {
    for (Program* program : programs_) entry(*program, name) = fmt::format("{}={}", name, value);
  }
  void unset(std::string_view name) const {
    for (Program* program : programs_) {
      auto& entries = *program->mutable_environment();
      entry(*program, name).swap(*entries.rbegin());
      entries.RemoveLast();
    }
  }
  /// Unless the user has chosen otherwise.
  void suggest(std::string_view name, std::string_view value) const {
    for (Program* program : programs_) {
      if (std::string& found = entry(*program, name); found.empty())
        found = fmt::format("{}={}", name, value);
    }
  }
  void append_to_path(std::string_view folder) const {
    for (Program* program : programs_) {
      std::string& path = entry(*program, "PATH");
      path.append(path.empty() ? "PATH=" : ":").append(folder);
    }
  }

 private:
  /// An empty one is added if need be.
  static std::string& entry(Program& program, std::string_view name) {
    for (std::string& found : *program.mutable_environment()) {
      if (found.starts_with(name) && found[name.size()] == '=') return found;
    }
    return *program.add_environment();
  }

  std::vector<Program*> programs_;
};

bool is_parallel(const classad::Ad& job) { return ads::universe_of(job) == Universe::parallel; }

bool runs_mpirun(const classad::Ad& job) {
  const std::string path = ads::string_of(job, "Cmd");
  const std::string_view name = std::string_view{path}.substr(path.rfind('/') + 1);
  return name.starts_with("mpirun") || name.starts_with("mpiexec") || name == "orterun";
}

std::int64_t cpus_of(const protocol::Run& run) { return ads::amount_of(run.booked(), "Cpus"); }

/// mpirun starts ranks by itself on any host that it takes for its own, and so would on another node of the
/// same machine. It also has rules for names, which nodes do not. So it gets to see only the first's.
std::string alias_of(const GangView& gang, const protocol::Run& run, std::size_t rank) {
  const auto is_plain = [](char c) { return text::is_letter(c) || text::is_digit(c) || c == '-'; };
  if (rank == 0)
    return gang.nodes.size() < 2 || gang.nodes[0]->host_name().empty() ? "localhost"
                                                                       : gang.nodes[0]->host_name();
  std::string name = run.node().substr(0, longest_name_in_alias);
  std::ranges::replace_if(name, std::not_fn(is_plain), '-');
  return fmt::format("roost{}-{}", rank, name);
}

/// Left to itself, Open MPI starts a rank for each core of the machine, and binds them from core 0 on.
void keep_mpirun_to(std::int64_t cpus, const Settings& settings) {
  settings.insist("OMPI_MCA_orte_set_default_slots", std::to_string(cpus));
  settings.insist("PRTE_MCA_prte_set_default_slots", std::to_string(cpus));
  settings.suggest("OMPI_MCA_hwloc_base_binding_policy", "none");
  settings.suggest("PRTE_MCA_hwloc_default_binding_policy", "none");
}

void list_hosts(protocol::StartRun& order, const protocol::JobRecord& record, const GangView& gang,
                const Settings& settings) {
  std::string nodes, for_open_mpi, for_mpich;
  for (std::size_t rank = 0; rank < std::max<std::size_t>(gang.nodes.size(), 1); ++rank) {
    const protocol::Run& run = ads::run_of(record, static_cast<int>(rank));
    const std::string alias = alias_of(gang, run, rank);
    const std::int64_t cpus = std::max<std::int64_t>(cpus_of(run), 1);
    for (std::int64_t core = 0; core < cpus; ++core) nodes.append(run.node()).push_back('\n');
    for_open_mpi += fmt::format("{} slots={}\n", rank == 0 ? "localhost" : alias, cpus);
    for_mpich += fmt::format("{}:{}\n", alias, cpus);
  }
  settings.insist("ROOST_NODEFILE", add_run_file(order, "nodes", std::move(nodes)));
  settings.insist("HYDRA_HOST_FILE", add_run_file(order, "hosts.mpich", std::move(for_mpich)));
  const std::string path = add_run_file(order, "hosts.openmpi", std::move(for_open_mpi));
  settings.insist("OMPI_MCA_orte_default_hostfile", path);
  settings.insist("PRTE_MCA_prte_default_hostfile", path);

  // The pool may itself run within another scheduler's job, whose nodes are not ours.
  settings.insist("HYDRA_RMK", "user");
  for (const std::string_view prefix : mca) {
    settings.insist(fmt::format("{}ras", prefix), "^slurm,tm,pbs,gridengine,lsf");
    settings.insist(fmt::format("{}plm", prefix), "^slurm,tm,lsf");
  }
  // Root has a job at all only in a pool of its own, or by ALLOW_SYSTEM_ACCOUNTS.
  if (order.user() != "root") return;
  settings.suggest("OMPI_ALLOW_RUN_AS_ROOT", "1");
  settings.suggest("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
}

std::string remote_shell_of(const protocol::Node& node) {
  return fmt::format("{}/{}", node.programs(), ranks::remote_shell);
}

void lead_gang(protocol::StartRun& order, const protocol::JobRecord& record, const GangView& gang,
               const Settings& settings) {
  const protocol::Node& first = *gang.nodes[0];
  ranks::Roster roster;
  roster.set_run(order.run());
  roster.set_calls_socket(first.calls_socket());
  for (std::size_t rank = 0; rank < gang.nodes.size(); ++rank) {
    const protocol::Run& run = ads::run_of(record, static_cast<int>(rank));
    ranks::Roster::Member& member = *roster.add_members();
    member.set_node(run.node());
    member.set_alias(alias_of(gang, run, rank));
    member.set_address(gang.nodes[rank]->address());
    member.set_scratch(run.scratch());
  }
  add_run_file(order, ranks::roster_file, roster.SerializeAsString());

  // Open MPI's daemons do not share memory with each other, and by default it does not use loopback.
  const auto has_no_network = [](const protocol::Node* node) {
    return node->address().empty() || node->address().starts_with("127.") || node->address() == "::1";
  };
  if (gang.nodes.size() > 1 && std::ranges::all_of(gang.nodes, has_no_network))
    settings.suggest(interfaces_variable, "lo");

  // Open MPI 5's collectives by host wait for ever where a host has two of its daemons.
  std::set<std::string_view> hosts;
  for (const protocol::Node* node : gang.nodes) hosts.insert(node->host_name());
  if (hosts.size() < gang.nodes.size()) settings.suggest("OMPI_MCA_coll_han_priority", "0");

  // No name server knows the aliases, and one that is down would hold up the start for each.
  settings.suggest("OMPI_MCA_if_base_do_not_resolve", "1");

  // Grid Engine's variables would have Open MPI call for its qrsh.
  settings.insist("OMPI_MCA_plm_rsh_disable_qrsh", "1");
  settings.insist("PRTE_MCA_plm_ssh_disable_qrsh", "1");

  const std::string shell = remote_shell_of(first);
  settings.insist("ROOST_RSH", shell);
  settings.insist("HYDRA_LAUNCHER", "rsh");
  settings.insist("HYDRA_LAUNCHER_EXEC", shell);
  // roost-rsh passes the environment on. MPICH would also pass on this node's cards and scratch folder.
  settings.insist("HYDRA_ENV", "none");
  const bool would_be_split = shell.find(' ') != std::string::npos;
  if (would_be_split) settings.append_to_path(first.programs());
  // Its daemons start nothing, but crash unless they find one of these, and roost may lie elsewhere for them.
  const std::string agents = fmt::format("{}:/bin/false", would_be_split ? ranks::remote_shell : shell);
  for (const char* launcher : {"OMPI_MCA_plm_rsh", "PRTE_MCA_plm_ssh"}) {
    settings.insist(fmt::format("{}_agent", launcher), agents);
    settings.insist(fmt::format("{}_no_tree_spawn", launcher), "1");
  }
}

void take_sessions(Program& program, const protocol::Node& node, bool runs_program) {
  std::vector<std::string> words{ranks::serve_flag};
  if (runs_program) {
    words.push_back(program.path());
    words.insert(words.end(), program.arguments().begin(), program.arguments().end());
  } else {
    for (std::string* stream : {program.mutable_input(), program.mutable_output(), program.mutable_error()})
      *stream = "/dev/null";
  }
  program.set_path(remote_shell_of(node));
  program.mutable_arguments()->Assign(words.begin(), words.end());
}

void follow_in_gang(const protocol::StartRun& order, const classad::Ad& job, const GangView& gang,
                    const Settings& settings) {
  const protocol::Node& own = *gang.nodes[gang.rank];
  for (Program* program : settings.programs()) take_sessions(*program, own, !ads::gang_of(job).is_spread);

  // Open MPI names its shared memory after the host, so a second daemon there would take the first's.
  const auto is_same_host = [&](const protocol::Node* other) {
    return other->host_name() == own.host_name();
  };
  if (std::none_of(gang.nodes.begin(), gang.nodes.begin() + gang.rank, is_same_host)) return;
  for (const char* name : {"OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_osc_rdma_backing_directory"})
    settings.insist(name, order.scratch() + "/tmp");
}

void tell_of_booking(protocol::StartRun& order, const protocol::JobRecord& record,
                     const protocol::CommandLine& line, const GangView& gang, const Settings& settings) {
  std::vector<Seat> seats;
  seats.reserve(gang.nodes.size());
  for (const protocol::Node* node : gang.nodes)
    seats.push_back({ads::run_of(record, static_cast<int>(seats.size())), *node, record.starts() > 1});
  for (const auto& [name, value] : run_variables(line, seats, gang.rank, order))
    value.empty() ? settings.unset(name) : settings.insist(name, value);
}

}  // namespace

void fill_in_node(classad::Ad& job, const GangView& gang) {
  if (!is_parallel(job)) return;
  std::vector<classad::Attribute> filled;
  for (const classad::Attribute& attribute : job.attributes()) {
    const std::string text = classad::unparse(attribute.expr);
    if (text.find(node_placeholder) == std::string::npos) continue;
    filled.push_back({attribute.name,
                      classad::parse(text::replace_all(text, node_placeholder, std::to_string(gang.rank)))});
  }
  for (classad::Attribute& attribute : filled) job.set(attribute.name, std::move(attribute.expr));
}

void forget_gang(Variables& variables) {
  for (const char* name : {"HYDRA_ENV", "ROOST_RSH", ranks::moved_folder::typed, ranks::moved_folder::real,
                           ranks::moved_folder::here})
    variables.erase(name);
  if (const auto found = variables.find(interfaces_variable);
      found != variables.end() && found->second == "lo")
    variables.erase(found);
}

std::int64_t default_threads(const classad::Ad& job, std::string_view variable, std::int64_t cpus) {
  // That one is a bound, which must leave a user free to ask for more.
  if (cpus == 1 || variable == "OMP_THREAD_LIMIT") return cpus;
  return ads::gang_of(job).is_spread || runs_mpirun(job) ? 1 : cpus;
}

void join_gang(protocol::StartRun& order, const classad::Ad& job, const protocol::Stretch& stretch,
               const protocol::CommandLine& line, const protocol::Node& node, const GangView& gang) {
  const protocol::JobRecord& record = stretch.record();
  const Settings settings{order};
  const GangView alone{.nodes = {&node}};
  const bool knows_its_nodes = !line.run_variables().empty();
  if (knows_its_nodes) tell_of_booking(order, record, line, gang.nodes.empty() ? alone : gang, settings);
  const std::int64_t cpus = cpus_of(ads::run_of(record, static_cast<int>(gang.rank)));
  if (cpus == 0) return;  // It books nothing, and so has nothing to be kept to.
  keep_mpirun_to(cpus, settings);
  if (gang.rank == 0 && (is_parallel(job) || gang.nodes.size() > 1 || runs_mpirun(job) || knows_its_nodes))
    list_hosts(order, record, gang, settings);
  if (gang.nodes.size() < 2) {
    // It may give mpirun its node's name, which need not be one that mpirun takes for its own.
    if (knows_its_nodes) lead_gang(order, record, alone, settings);
    return;
  }

  settings.insist("_CONDOR_PROCNO", std::to_string(gang.rank));
  settings.insist("_CONDOR_NPROCS", std::to_string(gang.nodes.size()));
  if (gang.rank == 0) {
    lead_gang(order, record, gang, settings);
  } else {
    follow_in_gang(order, job, gang, settings);
  }
}

}  // namespace roost::controller
