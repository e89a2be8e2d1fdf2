#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "classad/evaluate.h"
#include "submit/job_maker.h"
#include "submit/reading.h"
#include "temporary_folder.h"

namespace roost::submit {

using Texts = std::vector<std::string>;

/// A submit file for the program /bin/true, read as job.sub. Its own lines start at line 2.
class SubmitFile {
 public:
  explicit SubmitFile(std::string_view lines)
      : reading{read(
            {.file = folder_.write("job.sub", std::string{"executable = /bin/true\n"}.append(lines))}, {})} {}

  JobMaker maker(std::size_t set = 0) const { return {reading.sets.at(set).submission, {7, "ada", {}}}; }

  /// For each job of the first set. Strings come without quotes.
  Texts values(std::string_view attribute) const {
    Texts found;
    if (reading.sets.empty()) return found;
    const JobMaker jobs = maker();
    for (std::uint32_t proc = 0; proc < jobs.job_count(); ++proc) {
      const classad::Ad job = jobs.make(proc);
      const classad::Value value = classad::evaluate(attribute, {.my = &job});
      found.push_back(value.is_string() ? *value.as_string() : classad::unparse(value));
    }
    return found;
  }

 private:
  TemporaryFolder folder_;

 public:
  Reading reading;
};

inline Texts values(std::string_view lines, std::string_view attribute) {
  return SubmitFile{lines}.values(attribute);
}

inline std::string value(const std::string& lines, std::string_view attribute) {
  return values(lines + "\nqueue", attribute).at(0);
}

/// What the user is told about the first job, or nothing if it can be made.
inline std::string refusal(std::string_view lines) {
  try {
    const SubmitFile file{lines};
    try {
      file.maker();
      return {};
    } catch (const JobError& error) {
      return macro::render(locate(file.reading, file.reading.sets.at(0), {7, 0}, error.fault));
    }
  } catch (const macro::Error& error) {
    return error.what();
  }
}

}  // namespace roost::submit
