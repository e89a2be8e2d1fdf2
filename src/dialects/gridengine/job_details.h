#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dialects/gridengine/flags.h"
#include "dialects/gridengine/job_lines.h"
#include "term/output.h"

// `qstat -j`
namespace roost::gridengine {

/// A cause for waiting that the scheduler has a number for, and its words about one job and about many.
struct Cause {
  int number;
  std::string_view of_one, of_many;
};

struct Message {
  const Cause* cause;
  /// Takes the place of the cause's words about one job, if there is any.
  std::string text;

  std::string_view words() const { return text.empty() ? cause->of_one : text; }
};

/// A set, as its first job in the queue describes it.
struct JobDetails {
  /// One that runs, or is in error.
  struct Task {
    std::uint32_t number;
    std::int64_t started_at;
    launch::Usage usage;
    std::string error;
  };
  struct Variable {
    std::string name, value;
  };

  protocol::SetInfo set;
  classad::Ad ad;
  std::string name, program;
  std::vector<std::string> arguments;
  Demands demands;
  bool has_script = false;
  /// Grid Engine's, so that an absent label means an option that was not given.
  bool is_from_qsub = false;
  /// None unless it is an array.
  std::vector<posix::TaskRange> array;
  /// Of another user's job, the controller gives out none.
  std::vector<Variable> environment;
  /// The submitter's HOME, PATH, WORKDIR, HOST and so on.
  std::vector<Variable> origin;
  std::vector<Task> tasks;
  std::vector<Message> messages;

  std::string label(const char* attribute, std::string_view otherwise = {}) const;
  std::int64_t number(const char* attribute) const;
  /// As it was typed for `qsub`; of another dialect's job, the file.
  std::string stream(const char* typed, const char* attribute) const;
  std::string directory() const;
  std::string mail_list() const;
};

/// Throws Refusal if none of the jobs exists.
void write_job_details(term::Output& out, client::Pool& pool, const Flags& flags);

void write_details_as_text(term::Output& out, const JobDetails& job, bool with_binding);
void write_details_as_xml(term::Output& out, std::span<const JobDetails> jobs);
/// For -j without a list: the jobs that wait, by cause.
void write_causes(term::Output& out, std::span<const JobDetails> jobs, bool as_xml);

}  // namespace roost::gridengine
