// A DAG, with the files beside it: job.dag.rescue001, job.dag.progress and job.dag.condor.sub.
#include "dag/graphviz.h"
#include "dag/progress.h"
#include "dag/rescue.h"
#include "dag/submit_file.h"
#include "files.h"
#include "os/file.h"
#include "target.h"

namespace roost::fuzz {
namespace {

void try_dag(std::string_view input) {
  unpack_as("job.dag", input);
  dag::Options options{.files = {"job.dag"}};
  dag::Dag dag;
  if (!accepts([&] { dag = dag::read(options); })) return;
  expect(dag.graph.in_order().size() == dag.graph.vertex_count(), "a DAG that is accepted has no cycle");
  for (const macro::Diagnostic& warning : dag.warnings) macro::render(warning);
  for (const dag::Node& node : dag.nodes) dag.variables(node);
  dag::to_graphviz(dag, [](dag::NodeIndex) { return dag::Look{}; });
  accepts([&] { dag::keep_throttles(options, dag::SideFiles{options}.submit); });
  accepts([&] { dag::submit_file_text(options, dag, {.program = "/bin/true"}); });
  accepts([&] { dag::resume(dag, dag::rescue_path(options, 1)); });

  accepts([&] {
    const std::string path = dag::progress_path(options);
    const dag::Progress progress = dag::read_progress(path, dag);
    if (progress.driver == 0) return;
    const std::string text = dag::progress_text(progress, dag);
    os::write_file(path, text);
    expect_same(dag::progress_text(dag::read_progress(path, dag), dag), text, "progress reads back the same");
  });
}

const Target dag_files{"dag", try_dag};

}  // namespace
}  // namespace roost::fuzz
