#include "dagman/plan.h"

#include <gmock/gmock.h>

#include "temporary_folder.h"

namespace roost::dagman {
namespace {

using testing::ElementsAre;

/// A driver with the number 1 that carries on from a progress file.
class Resumed : public testing::Test {
 protected:
  Plan& resume(std::string_view dag_text, const std::string& node_lines) {
    folder_.write("x.dag", dag_text);
    dag_ = dag::read({.files = {"x.dag"}}, folder_.path());
    return plan_.emplace(dag_,
                         dag::read_progress(folder_.write("progress", "driver\t1\n" + node_lines), dag_));
  }

  std::vector<std::string> to_submit() {
    std::vector<std::string> names;
    while (const auto node = plan_->next_to_submit(0)) names.push_back(dag_.nodes[*node].name);
    return names;
  }

 private:
  TemporaryFolder folder_;
  dag::Dag dag_;
  std::optional<Plan> plan_;
};

TEST_F(Resumed, ANodeWhoseJobsCannotBeItsOwnIsSubmittedAgain) {
  for (const std::string set_and_jobs : {"5\t1", "0\t1", "1\t1", "6\t0", "6\t4000000000"}) {
    const Plan& plan =
        resume("JOB A a.sub\nJOB B b.sub\n", "node\tA\t3\t0\t5\t1\nnode\tB\t3\t0\t" + set_and_jobs + "\n");
    EXPECT_EQ(plan.count(NodeStatus::queued), 1) << set_and_jobs;
    EXPECT_THAT(to_submit(), ElementsAre("B")) << set_and_jobs;
  }
}

}  // namespace
}  // namespace roost::dagman
