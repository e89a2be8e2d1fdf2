#include "ads/values.h"

#include "classad/evaluate.h"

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
  return path.empty() || path.front() == '/' ? path : string_of(job, "Iwd") + '/' + path;
}

}  // namespace roost::ads
