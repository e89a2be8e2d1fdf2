// What becomes of a job that runs out of memory: RetryRequestMemory lists the amounts to try next.
#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "classad/evaluate.h"
#include "submit/rules.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

using classad::Expr;
using text::SizeUnit;

/// Sizes that rise. The last may be an expression, with commas of its own.
std::vector<std::string> read_ladder(Draft& job, const Given& given) {
  std::vector<std::string> rungs;
  std::int64_t previous = 0;
  for (std::size_t at = 0; (at = given.text.find_first_not_of(", \t", at)) != std::string::npos;) {
    const std::string_view item =
        text::trim(std::string_view{given.text}.substr(at, given.text.find(',', at) - at));
    const std::optional<std::int64_t> mib = text::parse_size(item, SizeUnit::mib);
    if (!mib) {
      const Given rest{given.name, given.text.substr(at), given.indent + at};
      if (item.find_first_of("+*/(?") == std::string_view::npos)
        given.fail_to_be("a list of sizes", "write it as `2G, 8G`");
      rungs.push_back(classad::unparse(job.expression(rest)));
      break;
    }
    if (*mib <= previous)
      given.fail_at(at, item.size(), "each size must be larger than the one before", "write it as `2G, 8G`");
    rungs.push_back(std::to_string(previous = *mib));
    at += item.size();
  }
  return rungs;
}

/// The next request, in terms of the present one.
Expr read_increase(Draft& job, const Given& given) {
  Expr step = job.size(given, SizeUnit::mib);
  if (step.literal() != nullptr && step.literal()->as_real() > 0)
    return job.parse("RequestMemory + " + classad::unparse(step));
  const auto is_request = [](const classad::Reference& reference) {
    return text::equal_ignoring_case(reference.name, "RequestMemory");
  };
  if (std::ranges::none_of(classad::references(step).attributes, is_request))
    given.fail_to_be("a size or an expression of RequestMemory", "write it as `2G` or `RequestMemory * 2`");
  return step;
}

/// With no maximum there is one increase, so it is worked out from the first request.
std::int64_t increased_once(Draft& job, const Given& given, const Expr& next) {
  const classad::Ad requests = first_requests(job);
  const std::optional<std::int64_t> mib = classad::evaluate(next, {.my = &requests}).as_integer();
  if (!mib)
    given.fail(fmt::format("{} comes to no number yet", given.name), "add `retry_request_memory_max`");
  return *mib;
}

void set_retries(Draft& job) {
  if (learns_memory(job)) return;
  const auto set_ladder = [&](const std::vector<std::string>& rungs) {
    job.set("RetryRequestMemory", job.parse('{' + text::join(rungs, ",") + '}'));
  };
  if (const std::optional<Given> list = job.value("retry_request_memory"))
    return set_ladder(read_ladder(job, *list));

  const std::optional<Given> increase = job.value("retry_request_memory_increase");
  const std::optional<Given> most = job.value("retry_request_memory_max");
  if (increase && most) {
    job.set("NextRequestMemory", read_increase(job, *increase));
    job.set("MaxRequestMemory", job.size(*most, SizeUnit::mib));
    set_ladder({"min({NextRequestMemory, MaxRequestMemory})"});
  } else if (increase) {
    set_ladder({std::to_string(increased_once(job, *increase, read_increase(job, *increase)))});
  } else if (most) {
    set_ladder(read_ladder(job, *most));
  }
}

void set_auto_memory(Draft& job) {
  if (learns_memory(job)) job.set("AutoMemory", true);
}

constexpr Rule rules[] = {
    {"AutoMemory", set_auto_memory},
    {"RetryRequestMemory NextRequestMemory MaxRequestMemory", set_retries},
};

}  // namespace

std::span<const Rule> memory_rules() { return rules; }

bool is_auto(const Given& given) { return text::equal_ignoring_case(given.text, "auto"); }

bool learns_memory(Draft& job) {
  const std::optional<Given> given = job.value("request_memory");
  return given && is_auto(*given) && !job.custom_value("RequestMemory");
}

}  // namespace roost::submit
