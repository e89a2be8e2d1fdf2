#pragma once

#include <string>

#include "ads/values.h"
#include "model/node_placeholder.h"
#include "submit/words.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::controller {

/// For people, and so without the program's folder.
inline std::string command_line(const classad::Ad& job) {
  const std::string program = ads::string_of(job, "Cmd");
  std::string line = text::shell_word(program.substr(program.rfind('/') + 1));
  for (const std::string& word : submit::job_arguments(job))
    line += ' ' + text::shell_word(text::replace_all(word, node_placeholder, "$(Node)"));
  return line;
}

}  // namespace roost::controller
