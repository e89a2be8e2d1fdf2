#include "cli/requests.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "classad/evaluate.h"
#include "cli/wording.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

constexpr std::string_view prefix = "Request";
constexpr double largest_amount = 9e18;

/// As it is booked.
std::optional<double> request_for(const classad::Ad& job, std::string_view resource) {
  const std::string attribute =
      fmt::format("{}{}", prefix, resource == "gpu_memory" ? "MemoryPerGPU" : resource);
  const std::optional<double> amount = classad::evaluate(attribute, {.my = &job}).as_real();
  if (!amount || !(std::abs(*amount) < largest_amount)) return std::nullopt;
  return *amount < 1 && text::equal_ignoring_case(resource, "GPUs") ? *amount : std::ceil(*amount);
}

}  // namespace

std::vector<std::pair<std::string, double>> requests_of(const classad::Ad& job) {
  std::vector<std::string> names = {"cpus", "memory", "disk", "gpus"};
  for (const classad::Ad* ad = &job; ad != nullptr; ad = ad->parent().get()) {
    for (const auto& [attribute, expression] : ad->own_attributes()) {
      if (!text::starts_with_ignoring_case(attribute, prefix)) continue;
      std::string name = resource_name(attribute.substr(prefix.size()));
      if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    }
  }

  std::vector<std::pair<std::string, double>> requests;
  for (const std::string& name : names) {
    if (const auto amount = request_for(job, name)) requests.emplace_back(name, *amount);
  }
  return requests;
}

bool has_auto_memory(const classad::Ad& job) { return classad::is_true("AutoMemory", {.my = &job}); }

bool asks_for_auto_memory(const Arguments& arguments) {
  const auto typed = arguments.value("memory");
  if (!typed || text::parse_size(*typed, text::SizeUnit::mib)) return false;
  if (text::equal_ignoring_case(*typed, "auto")) return true;
  throw bad_value("memory", *typed, "`auto` or a size such as 512M or 4G");
}

std::string format_request(const classad::Ad& job, std::string_view resource) {
  if (text::equal_ignoring_case(resource, "Memory") && has_auto_memory(job)) return "auto";
  const double amount = request_for(job, resource).value_or(0);
  if (amount == 0) return "";
  return amount < 1 ? format_fraction(amount) : format_amount(resource, static_cast<std::int64_t>(amount));
}

Json amount_json(std::string_view resource, double amount) {
  if (amount != std::floor(amount) || !(std::abs(amount) < largest_amount))
    return amount * static_cast<double>(base_amount(resource, 1));
  return base_amount(resource, static_cast<std::int64_t>(amount));
}

}  // namespace roost::cli
