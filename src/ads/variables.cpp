#include "ads/variables.h"

#include "ads/values.h"
#include "submit/words.h"
#include "text/strings.h"

namespace roost::ads {

Variables own_variables(const classad::Ad& job) {
  if (job.find("Environment") != nullptr)
    return read_entries(submit::split_words(string_of(job, "Environment")));
  const std::string old_form = string_of(job, "Env");
  return read_entries(text::split(old_form, ";"));
}

}  // namespace roost::ads
