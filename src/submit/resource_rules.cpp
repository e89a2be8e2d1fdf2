// What a job asks of a machine.
#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "macro/diagnostic.h"
#include "macro/reference.h"
#include "submit/rules.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

using classad::Expr;
using text::SizeUnit;

struct Resource {
  std::string_view name, command, attribute;
  std::optional<SizeUnit> unit;
  std::optional<std::int64_t> default_amount;
};

constexpr Resource cpus{"Cpus", "request_cpus", "RequestCpus", std::nullopt, 1};
constexpr Resource memory{"Memory", "request_memory", "RequestMemory", SizeUnit::mib, 128};
constexpr Resource disk{"Disk", "request_disk", "RequestDisk", SizeUnit::kib, 1024};
constexpr Resource gpus{"GPUs", "request_GPUs", "RequestGPUs", std::nullopt, std::nullopt};
constexpr Resource gpu_memory{"MemoryPerGPU", "request_gpu_memory", "RequestMemoryPerGPU", SizeUnit::mib,
                              std::nullopt};

std::optional<Expr> effective_request(Draft& job, const Resource& resource);

std::optional<Expr> unstated(Draft& job, const Resource& resource) {
  if (&resource == &gpus && effective_request(job, gpu_memory)) return Expr{1};
  return resource.default_amount ? std::optional{Expr{*resource.default_amount}} : std::nullopt;
}

void refuse_odd_share(const Given& given) {
  const std::vector<std::string_view> parts = text::split(given.text, "/, ");
  const auto is_whole = [](std::string_view part) { return text::to_number<unsigned>(part).has_value(); };
  // 1/2 would come to 0.
  const bool is_ratio = parts.size() == 2 && std::ranges::all_of(parts, is_whole) &&
                        text::to_number<unsigned>(parts[0]) < text::to_number<unsigned>(parts[1]);
  if ((is_ratio && parts[0] != "0") || given.text.starts_with("0,") || given.text.ends_with('%'))
    given.fail_to_be("a number", "write a share of a card as `0.5`");
  if (text::is_letter(given.text.back()) && text::parse_size(given.text, SizeUnit::mib))
    given.fail_to_be("a number",
                     fmt::format("for a share of a card, write `request_gpu_memory = {}`", given.text));
}

/// Nothing if there is no request and no default. `undefined` counts as no request.
std::optional<Expr> requested(Draft& job, const Resource& resource) {
  const std::optional<Given> given = job.value(resource.command);
  if (!given || (&resource == &memory && is_auto(*given))) return unstated(job, resource);
  if (is_auto(*given)) given->fail_to_be("an amount", "only request_memory can be `auto`");
  if (&resource == &memory &&
      (text::edit_distance(text::lower(given->text), "auto") == 1 || given->text == "automatic"))
    given->fail_to_be("an amount or `auto`", "did you mean `auto`?");
  if (&resource == &gpus) refuse_odd_share(*given);
  const bool has_suffix = text::is_digit(given->text.front()) && text::is_letter(given->text.back()) &&
                          given->text.find_first_of("+-*/(?<>=") == std::string::npos;
  if (has_suffix && !resource.unit) given->fail_to_be("a number", "write the number alone");
  if (given->text.find(',') != std::string::npos &&
      given->text.find_first_not_of("0123456789,. ") == std::string::npos)
    given->fail_to_be("a number", "write it without commas");
  Expr amount = resource.unit ? job.size(*given, *resource.unit) : job.expression(*given);
  const classad::Value* value = amount.literal();
  if (value == nullptr) return amount;
  if (value->is_undefined()) return unstated(job, resource);
  if (value->is_string()) given->fail_to_be("an amount", "leave out the quotes");
  if (!(value->as_real().value_or(-1) >= 0))
    given->fail_to_be("an amount of 0 or more", "give a number, or leave the line out");
  if (&resource == &gpu_memory && value->as_real() == 0.0) return std::nullopt;
  return amount;
}

template <const Resource& resource>
void set_request(Draft& job) {
  if (std::optional<Expr> amount = requested(job, resource)) job.set(resource.attribute, std::move(*amount));
}

/// Takes a `+RequestCpus` line into account.
std::optional<Expr> effective_request(Draft& job, const Resource& resource) {
  const std::optional<Given> custom = job.custom_value(resource.attribute);
  return custom ? job.expression(*custom) : requested(job, resource);
}

bool may_exceed(const std::optional<Expr>& amount, double free_of_charge) {
  return amount && (amount->literal() == nullptr || amount->literal()->as_real() > free_of_charge);
}

/// A conjunction that starts with the user's own expression, and leaves out what that already speaks of.
class Clauses {
 public:
  explicit Clauses(const std::optional<Expr>& own) {
    if (!own) return;
    add(fmt::format("({})", classad::unparse(*own)));
    for (classad::Reference& reference : classad::references(*own).attributes) {
      if (reference.scope != classad::Reference::Scope::my) mentioned_.push_back(text::lower(reference.name));
    }
  }

  void add(std::string_view clause) { text_.append(text_.empty() ? "" : " && ").append(clause); }
  bool mentions(std::string_view name) const { return std::ranges::count(mentioned_, text::lower(name)) > 0; }
  bool mentions_any(std::string_view prefix) const {
    return std::ranges::any_of(mentioned_, [&](const std::string& name) { return name.starts_with(prefix); });
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::vector<std::string> mentioned_;
};

/// `11.2` as a number such as 11020.
std::int64_t cuda_version(const Given& given, std::int64_t minor_weight) {
  const std::vector<std::string_view> parts = text::split(given.text, ".");
  const auto major = parts.empty() ? std::nullopt : text::to_number<std::uint16_t>(parts[0]);
  const auto minor = parts.size() == 2 ? text::to_number<std::uint16_t>(parts[1]) : std::uint16_t{0};
  if (!major || !minor || parts.size() > 2) given.fail_to_be("a version such as 11.2");
  return *major >= 1000 ? *major : *major * std::int64_t{1000} + *minor * minor_weight;
}

/// Compilers write 7.5 as sm_75.
Expr capability(Draft& job, const Given& given) {
  constexpr double beyond_any = 20;
  const bool has_prefix = text::starts_with_ignoring_case(given.text, "sm_");
  const double number = text::to_number<double>(given.text.substr(has_prefix ? 3 : 0)).value_or(0);
  if (has_prefix || number >= beyond_any) {
    given.fail_to_be("a compute capability such as 7.5",
                     number >= beyond_any ? fmt::format("did you mean `{:.1f}`?", number / 10) : "");
  }
  return job.expression(given);
}

struct GpuProperty {
  std::string_view command, attribute, property, comparison;
  Expr (*read)(Draft&, const Given&);
};

constexpr GpuProperty gpu_properties[] = {
    {"gpus_minimum_capability", "GPUsMinCapability", "Capability", ">=", capability},
    {"gpus_maximum_capability", "GPUsMaxCapability", "Capability", "<=", capability},
    {"gpus_minimum_memory", "GPUsMinMemory", "GlobalMemoryMb",
     ">=", [](Draft& job, const Given& given) { return job.size(given, SizeUnit::mib); }},
    {"gpus_minimum_runtime", "GPUsMinRuntime", "MaxSupportedVersion",
     ">=", [](Draft&, const Given& given) { return Expr{cuda_version(given, 10)}; }},
};

/// The scheduler tests RequireGPUs against each card.
void set_gpu_properties(Draft& job) {
  if (const auto version = job.value("cuda_version")) job.set("CUDAVersion", cuda_version(*version, 1));
  if (!effective_request(job, gpus)) return;
  Clauses clauses{job.expression("require_gpus")};
  for (const auto& [command, attribute, property, comparison, read] : gpu_properties) {
    const std::optional<Given> given = job.value(command);
    if (!given) continue;
    job.set(attribute, read(job, *given));
    if (!clauses.mentions(property)) clauses.add(fmt::format("{} {} {}", property, comparison, attribute));
  }
  if (!clauses.text().empty()) job.set("RequireGPUs", job.parse(clauses.text()));
}

void add_custom_request(Clauses& clauses, std::string_view resource, const Expr& amount) {
  if (clauses.mentions(resource) || !classad::is_plain_name(resource)) return;
  if (amount.literal() != nullptr && amount.literal()->is_string()) {
    clauses.add(fmt::format("regexp(Request{0}, TARGET.{0})", resource));
  } else if (may_exceed(amount, 0)) {
    clauses.add(fmt::format("(TARGET.{0} >= Request{0})", resource));
  }
}

void add_custom_requests(Draft& job, Clauses& clauses) {
  for (const Name* name : job.index().custom_resources()) {
    const std::optional<Given> given = job.value(*name);
    if (given) add_custom_request(clauses, *custom_resource(name->spelling), job.expression(*given));
  }
  // `+RequestLicenses` asks for a resource, and `+RequestedBy` does not.
  for (const Name* name : job.index().custom_attributes()) {
    constexpr std::string_view prefix = "Request";
    const std::string_view attribute = *custom_attribute(name->spelling);
    if (!text::starts_with_ignoring_case(attribute, prefix) || find_command(attribute)) continue;
    const std::string_view resource = attribute.substr(prefix.size());
    const std::optional<Given> given =
        resource.size() < 2 || resource.starts_with("ed") ? std::nullopt : job.value(*name);
    if (given && text::to_number<double>(given->text))
      add_custom_request(clauses, resource, job.expression(*given));
  }
}

void add_platform(Draft& job, Clauses& clauses) {
  const auto add = [&](std::string_view attribute, std::string_view macro) {
    const std::optional<std::string_view> value = job.index().outer_macro(macro);
    if (value)
      clauses.add(fmt::format("(TARGET.{} == {})", attribute, classad::unparse(classad::Value{*value})));
  };
  if (!clauses.mentions("Arch")) add("Arch", "ARCH");
  if (!clauses.mentions_any("opsys")) add("OpSys", "OPSYS");
}

void set_requirements(Draft& job) {
  Clauses clauses{job.expression("requirements")};
  if (universe_of(job) != Universe::grid) {
    add_platform(job, clauses);
    clauses.add("(TARGET.Disk >= RequestDisk) && (TARGET.Memory >= RequestMemory)");
    if (may_exceed(effective_request(job, cpus), 1) && !clauses.mentions("Cpus")) {
      clauses.add("(TARGET.Cpus >= RequestCpus)");
    }
    if (may_exceed(effective_request(job, gpus), 0) && !clauses.mentions("GPUs")) {
      clauses.add("(TARGET.GPUs >= RequestGPUs)");
    }
    add_custom_requests(job, clauses);
    if (transfer_of(job) == Transfer::yes) clauses.add("(TARGET.HasFileTransfer)");
  }
  job.set("Requirements", clauses.text().empty() ? Expr{true} : job.parse(clauses.text()));
}

void set_concurrency_limits(Draft& job) {
  const std::optional<Given> list = job.value("concurrency_limits");
  const std::optional<Given> computed = job.value("concurrency_limits_expr");
  if (list && computed)
    computed->fail("a job cannot have both concurrency_limits and concurrency_limits_expr");
  if (computed) job.set("ConcurrencyLimits", job.expression(*computed));
  if (!list) return;
  const std::string lower = text::lower(list->text);
  std::vector<std::string_view> limits = text::split(lower);
  for (const std::string_view limit : limits) {
    const std::string_view name = limit.substr(0, limit.find(':'));
    if (macro::is_name(name)) continue;
    list->fail_at(static_cast<std::size_t>(limit.data() - lower.data()), limit.size(),
                  macro::backquoted(name) + " cannot be the name of a limit",
                  "write the list without quotes, as in `matlab, database:3`");
  }
  std::ranges::sort(limits);
  job.set("ConcurrencyLimits", text::join(limits, ","));
}

constexpr Rule rules[] = {
    {cpus.attribute, set_request<cpus>},
    {memory.attribute, set_request<memory>},
    {disk.attribute, set_request<disk>},
    {gpus.attribute, set_request<gpus>},
    {gpu_memory.attribute, set_request<gpu_memory>},
    {"RequireGPUs GPUsMinCapability GPUsMaxCapability GPUsMinMemory GPUsMinRuntime CUDAVersion",
     set_gpu_properties},
    {"Requirements", set_requirements},
    {"ConcurrencyLimits", set_concurrency_limits},
};

}  // namespace

std::span<const Rule> resource_rules() { return rules; }

classad::Ad first_requests(Draft& job) {
  classad::Ad ad;
  for (const Resource* resource : {&cpus, &memory, &disk, &gpus}) {
    if (const std::optional<Expr> amount = effective_request(job, *resource))
      ad.set(resource->attribute, *amount);
  }
  return ad;
}

std::string request_attribute(const Name& request) {
  return std::string{"Request"}.append(*custom_resource(request.spelling));
}

void request_resource(Draft& job, const Name& request) {
  if (const auto given = job.value(request)) job.set(request_attribute(request), job.expression(*given));
}

}  // namespace roost::submit
