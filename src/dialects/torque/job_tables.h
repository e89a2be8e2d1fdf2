#pragma once

#include <string>

#include "dialects/torque/listed_jobs.h"
#include "dialects/torque/status_text.h"

// The layouts in which `qstat` shows jobs.
namespace roost::torque {

struct JobLayout {
  enum class Kind { summary, alternative, full, condensed, xml };

  /// What goes before the first job and after the last. Only XML has them without any job.
  std::string head(const Server& server) const;
  std::string tail() const;
  std::string describe(const ListedJob& job) const;

  /// Has the query bring what describe() reads.
  void complete(JobQuery& query) const;

  Kind kind = Kind::summary;
  Folding folding = Folding::at_78_columns;
  bool keeps_whole_names = false;
  // These are for the alternative table.
  bool shows_nodes = false, shows_comments = false, shows_disk = false;
  SizeStyle sizes = SizeStyle::as_it_is;
};

}  // namespace roost::torque
