#include "dag/progress.h"

#include <algorithm>
#include <system_error>

#include <fmt/core.h>

#include "os/file.h"
#include "text/strings.h"

namespace roost::dag {
namespace {

/// Takes a line apart at its tabs. A field that a later release has added is passed over.
class Fields {
 public:
  explicit Fields(std::string_view line) : rest_{line} {}

  std::string_view text() {
    const std::string_view field = rest_.substr(0, rest_.find('\t'));
    rest_.remove_prefix(std::min(field.size() + 1, rest_.size()));
    return field;
  }
  std::optional<int> result() { return text::to_number<int>(text()); }

  template <typename Number>
  void read(Number& number) {
    number = text::to_number<Number>(text()).value_or(0);
  }
  template <typename Status>
  Status status(Status last) {
    return Status{
        std::min(text::to_number<std::uint8_t>(text()).value_or(0), static_cast<std::uint8_t>(last))};
  }

 private:
  std::string_view rest_;
};

std::string field(std::optional<int> result) { return result ? std::to_string(*result) : ""; }

NodeProgress read_node(Fields& fields) {
  NodeProgress node{.status = fields.status(NodeStatus::futile)};
  fields.read(node.retry);
  fields.read(node.set);
  fields.read(node.jobs);
  fields.read(node.removed_jobs);
  node.pre_result = fields.result();
  fields.read(node.jobs_result);
  node.exit_codes = fields.text();
  node.reason = fields.text();
  node.script_result = fields.result();
  return node;
}

void read_line(Fields fields, const Dag& dag, Progress& progress) {
  const std::string_view kind = fields.text();
  if (kind == "driver") {
    fields.read(progress.driver);
    fields.read(progress.submitted_at);
    fields.read(progress.started_at);
    progress.last_set = std::max(progress.last_set, text::to_number<SetId>(fields.text()).value_or(0));
    progress.starting_point = fields.text();
  } else if (kind == "dag") {
    progress.status = fields.status(DagStatus::halted);
    progress.stopped_with = fields.result();
    progress.exit_status = fields.result();
  } else if (const std::optional<NodeIndex> index = dag.find(fields.text())) {
    NodeProgress& node = progress.nodes[*index];
    if (kind == "node") node = read_node(fields);
    if (kind == "script") node.script_result = fields.result();
    progress.last_set = std::max(progress.last_set, node.set);
  }
}

}  // namespace

std::string progress_path(const Options& options) { return options.files.front() + ".progress"; }

Progress read_progress(const std::string& path, const Dag& dag) {
  Progress progress;
  progress.nodes.resize(dag.nodes.size());
  std::string text;
  try {
    text = os::read_file(path);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
  }
  for (std::size_t start = 0, end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1)
    read_line(Fields{std::string_view{text}.substr(start, end - start)}, dag, progress);
  return progress;
}

std::string progress_text(const Progress& progress, const Dag& dag) {
  std::string text =
      fmt::format("driver\t{}\t{}\t{}\t{}\t{}\n{}", progress.driver, progress.submitted_at,
                  progress.started_at, progress.last_set, progress.starting_point, status_line(progress));
  for (std::size_t index = 0; index < dag.nodes.size(); ++index) {
    if (progress.nodes[index].status != NodeStatus::unready)
      text += node_line(dag.nodes[index].name, progress.nodes[index]);
  }
  return text;
}

std::string status_line(const Progress& progress) {
  return fmt::format("dag\t{}\t{}\t{}\n", static_cast<int>(progress.status), field(progress.stopped_with),
                     field(progress.exit_status));
}

std::string node_line(std::string_view name, const NodeProgress& node) {
  // A wide DAG begins with a line for each node. Fields that are left off read as empty.
  if (node == NodeProgress{.status = NodeStatus::ready})
    return std::string{"node\t"}.append(name).append("\t1\n");
  return fmt::format("node\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\n", name,
                     static_cast<int>(node.status), node.retry, node.set, node.jobs, node.removed_jobs,
                     field(node.pre_result), node.jobs_result, node.exit_codes, node.reason,
                     field(node.script_result));
}

std::string script_line(std::string_view name, int result) {
  return fmt::format("script\t{}\t{}\n", name, result);
}

}  // namespace roost::dag
