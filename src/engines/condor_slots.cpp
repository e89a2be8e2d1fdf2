#include "engines/condor_slots.h"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

#include <fmt/core.h>

#include "classad/evaluate.h"
#include "classad/formats.h"
#include "text/strings.h"

namespace roost::engines {
namespace {

constexpr std::array<std::string_view, 4> resources{"Cpus", "Memory", "Disk", "GPUs"};

/// The clause, and for a resource the numbers that stand behind it.
std::string explained(const classad::Expr& clause, const classad::Ad& job,
                      const std::vector<classad::Ad>& slots) {
  std::string words = classad::unparse(clause);
  for (const std::string_view resource : resources) {
    const std::string request = fmt::format("Request{}", resource);
    if (!words.ends_with(request)) continue;
    std::int64_t most = 0;
    for (const classad::Ad& slot : slots) most = std::max(most, number_in(slot, resource));
    return fmt::format("{} (it asks for {}, and the most is {})", words, number_in(job, request), most);
  }
  return words;
}

}  // namespace

std::vector<classad::Ad> read_ads(std::string_view output, std::string_view command) {
  try {
    return classad::parse_ads(output);
  } catch (const classad::SyntaxError& error) {
    const std::string_view rest = output.substr(std::min(error.offset, output.size()), 80);
    throw std::runtime_error{fmt::format("cannot read what {} has printed: {}, at `{}`", command,
                                         error.what(), rest.substr(0, rest.find('\n')))};
  }
}

std::int64_t number_in(const classad::Ad& ad, std::string_view attribute) {
  // It may yet be multiplied by a count of cores, or turned into milliseconds.
  constexpr std::int64_t most = std::int64_t{1} << 48;
  return std::clamp(classad::evaluate(attribute, {.my = &ad}).as_integer().value_or(0), -most, most);
}

std::string attributes_to_fetch(const classad::Ad& job) {
  std::string names = "PartitionableSlot";
  for (const std::string_view resource : resources) names += fmt::format(",{0},TotalSlot{0}", resource);
  for (const classad::Attribute& attribute : job.attributes()) {
    for (const classad::Reference& reference : classad::references(attribute.expr).attributes)
      names.append(",").append(reference.name);
  }
  return names;
}

void vacate(classad::Ad& slot) {
  if (!classad::is_true("PartitionableSlot", {.my = &slot})) return;
  for (const std::string_view resource : resources) {
    const std::int64_t total = number_in(slot, fmt::format("TotalSlot{}", resource));
    if (total > 0) slot.set(resource, classad::Value{total});
  }
}

std::string keep_matching(std::vector<classad::Ad>& slots, const classad::Ad& job) {
  const classad::Expr* requirements = job.find("Requirements");
  if (requirements == nullptr) return {};
  for (const classad::Expr& clause : classad::conjuncts(*requirements)) {
    // This one looks at the cards that are free just now.
    if (classad::unparse(clause).find("AvailableGPUs") != std::string::npos) continue;
    const auto fails = [&](const classad::Ad& slot) {
      return !classad::is_true(clause, {.my = &job, .target = &slot});
    };
    if (std::ranges::all_of(slots, fails)) return explained(clause, job, std::exchange(slots, {}));
    std::erase_if(slots, fails);
  }
  return {};
}

std::int64_t least_share(const std::vector<classad::Ad>& slots, std::string_view resource,
                         std::int64_t cpus) {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (const classad::Ad& slot : slots)
    least = std::min(least, number_in(slot, resource) * cpus / std::max(cpus, number_in(slot, "Cpus")));
  return least;
}

}  // namespace roost::engines
