#include "controller/card_variables.h"

#include <algorithm>
#include <optional>
#include <vector>

#include <fmt/core.h>

#include "ads/card_ads.h"
#include "ads/slot_ads.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using protocol::Card;

/// An ordinal that no card has. An empty list would mean every card to some libraries.
constexpr const char* no_gpu = "10000";
constexpr const char* indices_variable = "ROOST_GPU_INDICES";
/// JAX reads this older name too, and refuses to start if it finds both.
constexpr const char *jax_share = "XLA_PYTHON_CLIENT_MEM_FRACTION",
                     *newer_jax_share = "XLA_CLIENT_MEM_FRACTION";

bool is_slice(const Card& card) { return card.uuid().starts_with("MIG-"); }

bool has_device_filter(const protocol::Run& run, const protocol::Node& node) {
  return run.confinement().has_cards() && !node.enforcement().cgroup().empty() &&
         node.enforcement().why_no_device_filter().empty();
}

/// CUDA counts only the cards that it can open, so the filter shifts the numbers. Nothing for a slice, or for
/// a declared id that does not tell.
std::optional<std::int64_t> cuda_index(const Card& card, const std::vector<Card>& booked, bool is_filtered) {
  if (card.uuid().empty())
    return text::to_number<std::uint32_t>(card.id().substr(card.id().starts_with("CUDA") ? 4 : 0));
  if (is_slice(card)) return std::nullopt;
  if (!is_filtered) return card.index();
  return std::ranges::count_if(booked, [&](const Card& other) { return other.index() < card.index(); });
}

/// Its id, unless we know that CUDA would not find the card by that.
const std::string& cuda_name(const Card& card, bool is_filtered) {
  const bool is_index = !is_filtered && card.id() == std::to_string(card.index());
  const bool will_do = !is_slice(card) && (is_index || card.uuid().starts_with(card.id()));
  return will_do || card.uuid().empty() ? card.id() : card.uuid();
}

/// A share takes in the CUDA context, which a framework's allocator does not count.
double part_beside_context(const protocol::Run& run) {
  constexpr double context_mib = 600, least = 0.5;
  if (run.gpus().shares_mib().empty() || run.gpus().shares_mib(0) == 0) return 1;
  return std::max(1 - context_mib / static_cast<double>(run.gpus().shares_mib(0)), least);
}

}  // namespace

Variables card_names(const protocol::Run& run, const protocol::Node& node) {
  Variables variables{{"CUDA_VISIBLE_DEVICES", no_gpu}, {"NVIDIA_VISIBLE_DEVICES", "none"}};
  const std::vector<Card> cards = ads::booked_cards(run, node);
  const bool is_filtered = has_device_filter(run, node);
  std::vector<std::string> ids, names, indices, for_containers;
  for (const Card& card : cards) {
    ids.push_back(card.id());
    names.push_back(cuda_name(card, is_filtered));
    const std::optional<std::int64_t> index = cuda_index(card, cards, is_filtered);
    if (index) indices.push_back(std::to_string(*index));
    if (index || !card.uuid().empty())
      for_containers.push_back(card.uuid().empty() ? indices.back() : card.uuid());
  }
  variables["_CONDOR_AssignedGPUs"] = variables["GPU_DEVICE_ORDINAL"] =
      ids.empty() ? no_gpu : text::join(ids, ",");
  if (cards.empty()) return variables;

  variables["CUDA_VISIBLE_DEVICES"] = text::join(names, ",");
  variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";  // Left to itself, CUDA counts from the fastest card.
  if (indices.size() == cards.size()) variables[indices_variable] = text::join(indices, ",");
  if (for_containers.size() == cards.size())
    variables["NVIDIA_VISIBLE_DEVICES"] = text::join(for_containers, ",");
  return variables;
}

std::vector<std::string> card_numbers(const protocol::Run& run, const protocol::Node& node) {
  const std::vector<Card> cards = ads::booked_cards(run, node);
  const bool is_filtered = has_device_filter(run, node);
  std::vector<std::string> numbers;
  numbers.reserve(cards.size());
  for (const Card& card : cards) {
    const std::optional<std::int64_t> index = cuda_index(card, cards, is_filtered);
    numbers.push_back(index ? std::to_string(*index) : cuda_name(card, is_filtered));
  }
  return numbers;
}

void restrain_frameworks(Variables& variables, const protocol::Run& run) {
  const protocol::Resource* gpus = ads::find_resource(run.booked(), "GPUs");
  if (gpus == nullptr || gpus->amount() == 0) return;
  // On a whole card too, or the peak that is recorded would say nothing of what the job needs.
  variables.insert({{"TF_FORCE_GPU_ALLOW_GROWTH", "true"}, {"XLA_PYTHON_CLIENT_PREALLOCATE", "false"}});
  if (gpus->part() > 0 && !variables.contains(newer_jax_share))
    variables.emplace(jax_share, fmt::format("{:.4g}", gpus->part() * part_beside_context(run)));
}

void forget_cards(Variables& variables) {
  for (const char* name : {indices_variable, jax_share}) variables.erase(name);
}

}  // namespace roost::controller
