#include "dagman/node_submit.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <tuple>

#include <fmt/core.h>

#include "ads/values.h"
#include "client/dags.h"
#include "dag/submit_file.h"
#include "macro/expand.h"
#include "os/error.h"

namespace roost::dagman {
namespace {

/// The events that DAGMan has written to FILE.nodes.log.
constexpr std::string_view logged_events = "0,1,2,4,5,7,8,9,10,11,12,13,16,17,24,27,35,36";
/// As in DAGMan, a longer list of parents is left empty.
constexpr std::size_t longest_parent_list = 2000;

/// `text` is macro text.
std::string line(std::string_view name, std::string_view text) {
  // A `\` at the end would continue the line.
  return fmt::format("{} = {}{}", name, text, text.ends_with('\\') ? "$(DAG_NOTHING:)" : "");
}

std::string plain_line(std::string_view name, std::string_view value) {
  return line(name, macro::escape(value));
}

std::string attribute_line(std::string_view name, std::string_view value) {
  return plain_line(fmt::format("MY.{}", name),
                    classad::unparse(classad::Value{value}, classad::Syntax::old));
}

int priority_of(const dag::Node& node, const dag::Options& options) {
  return static_cast<int>(
      std::clamp<std::int64_t>(std::int64_t{node.priority} + options.priority, INT_MIN, INT_MAX));
}

std::string parent_names(const dag::Dag& dag, NodeIndex node) {
  std::string names;
  for (const NodeIndex parent : dag.graph.parent_nodes(node, longest_parent_list / 2 + 1)) {
    names.append(names.empty() ? "" : ",").append(dag.nodes[parent].name);
    if (names.size() > longest_parent_list) return {};
  }
  return names;
}

/// Makes a folder the working one for as long as it lives.
class Visit {
 public:
  explicit Visit(const std::string& folder) {
    if (folder.empty()) return;
    origin_ = os::File{".", O_PATH};
    os::check(::chdir(folder.c_str()), "enter the node's folder", folder);
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { std::ignore = origin_ ? ::fchdir(origin_.fd()) : 0; }

 private:
  os::File origin_;
};

}  // namespace

NodeSubmit::NodeSubmit(const dag::Options& options, const dag::Dag& dag, const QueuedJob& driver)
    : options_{options},
      dag_{dag},
      driver_{driver.set.id()},
      batch_name_{ads::string_of(driver.ad, "JobBatchName")},
      batch_id_{ads::string_of(driver.ad, "JobBatchId")} {
  if (batch_name_.empty()) batch_name_ = fmt::format("{}+{}", options.files.front(), driver_);
  if (batch_id_.empty()) batch_id_ = to_string(JobId{driver_, 0});
  defaults_ = {plain_line("batch_name", batch_name_), plain_line("batch_id", batch_id_),
               fmt::format("DAGManJobId = {}", driver_)};
  for (const auto& [attribute, command] :
       {std::pair{"AcctGroup", "accounting_group"}, {"AcctGroupUser", "accounting_group_user"}}) {
    if (const std::string value = ads::string_of(driver.ad, attribute); !value.empty())
      defaults_.push_back(plain_line(command, value));
  }
  overrides_ = {
      plain_line("dagman_log", std::filesystem::absolute(dag::SideFiles{options}.nodes_log).string()),
      attribute_line("DAGManNodesMask", logged_events), fmt::format("MY.DAGManJobId = {}", driver_)};
  if (dag.settings.suppresses_notification) overrides_.emplace_back("notification = never");
}

/// Returns the path of the submit file for its driver.
std::string NodeSubmit::prepare_subdag(const dag::Node& node, bool resumes) const {
  dag::Options inner = dag::for_subdag(options_, node.description->text);
  inner.priority = priority_of(node, options_);
  inner.batch_name = batch_name_;
  inner.batch_id = batch_id_;
  inner.forces = inner.forces && !resumes;
  const dag::SideFiles files{inner};
  dag::keep_throttles(inner, files.submit);
  const dag::Dag subdag = dag::read(inner);
  client::refuse_second_driver(inner, nullptr);
  if (inner.forces) client::forget_earlier_runs(inner);
  ::unlink(files.halt.c_str());
  dag::DriverJob job = client::new_driver_job();
  job.imports_environment = true;
  os::write_file(files.submit, dag::submit_file_text(inner, subdag, job));
  return files.submit;
}

submit::Description NodeSubmit::describe(NodeIndex index, const Plan& plan) const {
  using Kind = dag::Description::Kind;
  const dag::Node& node = dag_.nodes[index];
  const dag::Description& source = *node.description;
  const std::uint32_t retry = plan.progress().nodes[index].retry;
  submit::Description description{.definitions = defaults_};
  if (source.kind == Kind::inline_text) {
    description.file = source.position.source->name();
    description.text = source.text;
  } else {
    const bool resumes = retry > 0 || !plan.progress().starting_point.empty();
    description.file = source.kind == Kind::subdag ? prepare_subdag(node, resumes) : source.text;
    if (description.file == "-") description.file = "./-";
  }

  const std::string parents = parent_names(dag_, index);
  const int status = static_cast<int>(plan.status());
  std::vector<std::string>&before = description.definitions, &after = description.appended;
  before.insert(before.end(),
                {plain_line("JOB", node.name), plain_line("NODE_NAME", node.name),
                 fmt::format("RETRY = {}", retry), fmt::format("DAG_STATUS = {}", status),
                 fmt::format("FAILED_COUNT = {}", plan.count(NodeStatus::failed)),
                 plain_line("DAG_PARENT_NAMES", parents), attribute_line("DAGParentNodeNames", parents)});
  if (const int priority = priority_of(node, options_); priority != 0)
    before.push_back(fmt::format("priority = {}", priority));
  if (options_.overflows && source.kind != Kind::subdag) before.emplace_back("MY.WantOverflow = true");
  if (index == dag_.final_node) before.push_back(fmt::format("MY.DAG_Status = {}", status));
  for (const dag::Variable& variable : dag_.variables(node))
    (variable.is_appended ? after : before).push_back(line(variable.name, variable.value));

  after.insert(after.end(), overrides_.begin(), overrides_.end());
  // By the first two, a later driver knows a set that was submitted and not recorded.
  after.insert(after.end(),
               {attribute_line("DAGNodeName", node.name), fmt::format("MY.DAGManNodeRetry = {}", retry),
                plain_line("submit_event_notes", "DAG Node: " + node.name)});
  if (dag_.settings.suppresses_job_logs && source.kind != Kind::subdag) after.emplace_back("log =");
  return description;
}

client::Bundle::Added NodeSubmit::add(NodeIndex node, const Plan& plan, client::Bundle& bundle) const {
  const Visit visit{dag_.nodes[node].folder};
  const submit::Description description = describe(node, plan);
  try {
    return bundle.add(description, driver_);
  } catch (const macro::Error& error) {
    // An inline description was read apart from its file, whose lines are the ones to point at.
    macro::Diagnostic fault = error.diagnostic();
    if (!description.text || !fault.position || fault.position.source->name() != description.file) throw;
    fault.position = dag_.nodes[node].description->position + fault.position.offset;
    throw macro::Error{fault};
  }
}

}  // namespace roost::dagman
