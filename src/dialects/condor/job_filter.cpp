#include "dialects/condor/job_filter.h"

#include <algorithm>

#include <fmt/core.h>

#include "dialects/condor/flags.h"
#include "dialects/condor/terms.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

std::string owner_test(std::string_view owner) {
  const char* attribute = owner.find('@') == std::string_view::npos ? "Owner" : "User";
  return fmt::format("{} == {}", attribute, classad::unparse(classad::Value{owner}));
}

std::string_view without_domain(std::string_view user) { return user.substr(0, user.find('@')); }

std::string id_test(const JobPattern& id) {
  return id.proc ? fmt::format("ClusterId == {} && ProcId == {}", id.set, *id.proc)
                 : fmt::format("ClusterId == {}", id.set);
}

}  // namespace

std::optional<JobPattern> read_job_operand(std::string_view word) {
  if (const auto pattern = parse_job_pattern(word)) return pattern;
  const std::string_view start = word.substr(0, word.find_first_of(".,-"));
  if (std::ranges::all_of(start, text::is_digit)) {
    throw UsageError{fmt::format("'{}' is not a job such as 12.0, a cluster such as 12, or a user",
                                 text::printable(word))};
  }
  return std::nullopt;
}

JobFilter::JobFilter(std::span<const std::string_view> ids_and_owners,
                     std::span<const std::string_view> constraints) {
  std::vector<std::string> choices;
  for (const std::string_view word : ids_and_owners) {
    if (const auto pattern = read_job_operand(word)) {
      patterns_.push_back(*pattern);
    } else {
      choices.push_back(owner_test(word));
      owners_.emplace_back(without_domain(word));
    }
  }
  if (!choices.empty()) {
    names_jobs_and_users_ = !patterns_.empty();
    if (names_jobs_and_users_) owners_.clear();
    for (const JobPattern& id : std::exchange(patterns_, {})) choices.push_back(id_test(id));
    constraints_.push_back(classad::parse(text::join(choices, " || ")));
  }
  for (const std::string_view constraint : constraints) require(constraint);
}

void JobFilter::require(std::string_view constraint) { constraints_.push_back(parse_constraint(constraint)); }

void JobFilter::require_owner(std::string_view owner) {
  constraints_.push_back(classad::parse(owner_test(owner)));
  owners_ = {std::string{without_domain(owner)}};
}

void JobFilter::keep_to_own(client::Pool& pool) {
  const client::Caller& caller = pool.caller();
  // A constraint holds it to the users that were named before, so this can only narrow it.
  if (!caller.is_administrator) owners_ = {caller.name};
}

client::Scope JobFilter::scope(const client::Pool& pool) const {
  return {client::select(patterns_), pool.home().is_shared() ? owners_ : std::vector<std::string>{}};
}

bool JobFilter::meets_constraints(const classad::Ad& job) const {
  const classad::Context context = context_of(job);
  return std::ranges::all_of(constraints_,
                             [&](const classad::Expr& test) { return classad::is_true(test, context); });
}

bool JobFilter::matches(const classad::Ad& job) const {
  const classad::Context context = context_of(job);
  const auto names_it = [&](const JobPattern& id) {
    return id.set == integer_of("ClusterId", context) &&
           (!id.proc || *id.proc == integer_of("ProcId", context));
  };
  return (patterns_.empty() || std::ranges::any_of(patterns_, names_it)) && meets_constraints(job);
}

}  // namespace roost::condor
