#pragma once

#include <cstddef>
#include <string>

#include "dialects/gridengine/job_lines.h"
#include "dialects/gridengine/xml_writer.h"
#include "term/output.h"

// A job's line in `qstat` and `qhost`, as text and as XML.
namespace roost::gridengine {

struct Columns {
  /// -ext, -pri and -urg.
  bool extended = false, priority = false, urgency = false;
  /// -g d and -g t: a line for each task of an array, and for each slot of a job.
  bool each_task = false, each_slot = false;
  /// -t
  bool subtasks = false;
  /// Among the demands, unless -ncb is given.
  bool binding = true;
  /// 0 leaves the queue out, for lines that stand under their queue's.
  std::size_t queue_width = 30;
  std::size_t indent = 0;
};

void write_heading(term::Output& out, const Columns& columns);

/// With a seat, it is only about the job's part on that host. The demands follow if the line has them.
void write_job(term::Output& out, const Columns& columns, const JobLine& line,
               const JobLine::Seat* seat = nullptr);
void write_job(XmlWriter& xml, const Columns& columns, const JobLine& line,
               const JobLine::Seat* seat = nullptr);

}  // namespace roost::gridengine
