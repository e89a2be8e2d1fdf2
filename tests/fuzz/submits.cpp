// Submit files, and the submissions that anyone may send without one.
#include "client/submitting.h"
#include "files.h"
#include "os/file.h"
#include "pool.h"
#include "submit/job_maker.h"
#include "submit/reading.h"
#include "target.h"
#include "wire.h"

namespace roost::fuzz {
namespace {

constexpr std::uint32_t most_jobs = 40;

std::string text_of(const classad::Ad& job, const std::string& attribute) {
  const classad::Expr* expr = job.find(attribute);
  return expr == nullptr ? "" : classad::unparse(*expr);
}

/// The scheduler takes one job for all those that are said to be alike.
void make_jobs(const protocol::Submission& submission) {
  const submit::JobMaker maker{std::make_shared<protocol::Submission>(submission), {1, "ada", {}}};
  if (maker.job_count() == 0) return;
  const classad::Ad first = maker.make(0);
  for (const std::string name : {"RequestMemory", "Requirements", "Arguments", "Out", "JobPrio"}) {
    const std::uint32_t count = maker.alike(0, {&name, 1});
    expect(count >= 1 && count <= maker.job_count(), "alike jobs lie within their set");
    if (count > 1)
      expect_same(text_of(maker.make(count - 1), name), text_of(first, name), "alike jobs agree");
  }
  maker.make_run(maker.job_count() - 1);
}

void submit_and_run(const protocol::Request& request) {
  Pool pool;
  pool.call(request);
  pool.pass(std::chrono::minutes{5});
  pool.end_run(1, 1);
}

void try_submit_file(std::string_view input) {
  os::write_file("job.sh", "#!/bin/sh\n", 0777);
  unpack_as("job.sub", input);
  std::vector<client::Submitted> sets;
  accepts([&] { sets = client::rehearse_file({.file = "job.sub"}, {.max_jobs = most_jobs}); });
  for (const client::Submitted& set : sets) make_jobs(set.submission);
}

void try_submission(std::string_view input) {
  protocol::Request request;
  protocol::Submission& submission = *request.mutable_submit()->add_submissions();
  if (!submission.ParseFromString(std::string{input})) return;
  accepts([&] { make_jobs(submission); });
  submit_and_run(request);
}

std::vector<std::string> submissions() {
  std::vector<std::string> examples;
  for (const char* lines : {
           "arguments = \"a 'b c' $(Process)\"\nenvironment = \"A=$ENV(HOME)\"\ngetenv = PATH\nqueue 3",
           "request_memory = $(m)G\noutput = $Fn(f).$INT(Step,%02d)\nqueue 2 m,f from (\n1 a.x\n2 b.x\n)",
           "+Colour = \"$CHOICE(Process,red,blue)\"\nrank = Memory\nqueue\npriority = 3\nlog = l\nqueue 2",
           "max_retries = 2\nperiodic_hold = time() - QDate > 60\nperiodic_release = NumHolds < 2\nqueue",
           "on_exit_remove = ExitCode == 0\nallowed_job_duration = 60\nnotification = always\nqueue 2",
           "universe = parallel\nmachine_count = 2\narguments = $(Node) $$(Name)\nrequest_cpus = 2\nqueue",
           "request_gpus = 1\nrequire_gpus = Capability > 7\nconcurrency_limits = matlab:1\nqueue 2",
           "transfer_input_files = a, b/\ntransfer_output_remaps = \"a=b\"\nqueue",
           "universe = local\ndeferral_time = 1750000100\nrequest_disk = $RANDOM_INTEGER(1,9)\nqueue 2",
       }) {
    const submit::Reading reading =
        submit::read({.file = "job.sub", .text = fmt::format("executable = /bin/true\n{}\n", lines)}, {});
    examples.push_back(reading.sets.at(0).submission->SerializeAsString());
  }
  protocol::RunVariable hosts;
  hosts.set_name("PBS_NODEFILE");
  hosts.set_text("{node} {cores} {card} {scratch}");
  hosts.set_each(protocol::RunVariable::CORE);
  hosts.set_is_file(true);
  examples.push_back(submit::to_submission({.program = "job",
                                            .arguments = {"{}"},
                                            .environment = {"A=1"},
                                            .interpreter = {"/bin/sh"},
                                            .script = "true\n",
                                            .run_variables = {hosts},
                                            .items = {"a", "b"},
                                            .placeholder = "{}"})
                         .SerializeAsString());
  return examples;
}

const Target submit_file{"submit-file", try_submit_file};
const Target submission{"submission", try_submission, submissions};

}  // namespace
}  // namespace roost::fuzz
