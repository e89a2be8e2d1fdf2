#include "ads/values.h"

#include "classad/evaluate.h"
#include "model/node_placeholder.h"
#include "text/strings.h"

namespace roost::ads {

std::string string_of(const classad::Ad& ad, std::string_view attribute) {
  const classad::Value value = classad::evaluate(attribute, {.my = &ad});
  return value.is_string() ? *value.as_string() : "";
}

std::optional<std::int64_t> integer_of(const classad::Ad& ad, std::string_view attribute) {
  return classad::evaluate(attribute, {.my = &ad}).as_integer();
}

std::string path_of(const classad::Ad& job, std::string_view attribute) {
  std::string path = string_of(job, attribute);
  if (!path.empty() && path.front() != '/') path = string_of(job, "Iwd") + '/' + path;
  // Of a gang's files, the first run's stand for the job's.
  return path.find('#') == std::string::npos ? path : text::replace_all(path, node_placeholder, "0");
}

}  // namespace roost::ads
