#include "ads/card_ads.h"

#include <algorithm>
#include <vector>

#include "text/strings.h"

namespace roost::ads {
namespace {

using classad::Ad;

/// GPUs_GPU_3a702310 for GPU-3a702310.
std::string attribute_for(std::string id) {
  std::ranges::replace_if(id, [](char c) { return !text::is_letter(c) && !text::is_digit(c); }, '_');
  return "GPUs_" + id;
}

protocol::Card card_of(const protocol::Node& node, const std::string& id) {
  const auto found = std::ranges::find(node.cards(), id, &protocol::Card::id);
  if (found != node.cards().end()) return *found;
  protocol::Card unknown;
  unknown.set_id(id);
  return unknown;
}

}  // namespace

Ad card_ad(const protocol::Card& card) {
  constexpr std::string_view uuid_prefix = "GPU-";
  const std::string_view uuid = card.uuid();
  Ad ad;
  ad.set("Id", card.id());
  if (!card.model().empty()) ad.set("DeviceName", card.model());
  if (!uuid.empty())
    ad.set("DeviceUuid", uuid.substr(uuid.starts_with(uuid_prefix) ? uuid_prefix.size() : 0));
  if (card.memory_mib() > 0) ad.set("GlobalMemoryMb", card.memory_mib());
  if (card.capability() > 0) ad.set("Capability", card.capability());
  if (card.cuda_version() > 0) {
    const int tenths = card.cuda_version() / 1000 * 10 + card.cuda_version() % 1000 / 10;
    ad.set("DriverVersion", tenths / 10.0);
    ad.set("MaxSupportedVersion", card.cuda_version());
  }
  return ad;
}

std::vector<protocol::Card> booked_cards(const protocol::Run& run, const protocol::Node& node) {
  const auto gpus = std::ranges::find(run.booked(), "GPUs", &protocol::Resource::name);
  if (gpus == run.booked().end()) return {};
  std::vector<protocol::Card> cards;
  cards.reserve(gpus->ids_size());
  for (const std::string& id : gpus->ids()) cards.push_back(card_of(node, id));
  return cards;
}

void describe_cards(Ad& slot, const protocol::Node& node, const CardIds& ids) {
  if (ids.empty()) return;
  std::vector<Ad> cards;
  cards.reserve(ids.size());
  for (const std::string& id : ids)
    slot.set(attribute_for(id), classad::Value{cards.emplace_back(card_ad(card_of(node, id)))});

  for (const classad::Attribute& property : cards.front().own_attributes()) {
    const auto agrees = [&](const Ad& card) {
      const classad::Expr* own = card.find(property.name);
      return own != nullptr && *own->literal() == *property.expr.literal();
    };
    if (property.name == "Id" || !std::ranges::all_of(cards, agrees)) continue;
    // Older submit files ask for CUDACapability and the like. What an administrator has stated stands.
    for (const std::string& name : {"GPUs_" + property.name, "CUDA" + property.name}) {
      if (slot.find(name) == nullptr) slot.set(name, property.expr);
    }
  }
}

void offer_cards(Ad& slot, const CardIds& ids) {
  std::vector<std::string> attributes;
  attributes.reserve(ids.size());
  for (const std::string& id : ids) attributes.push_back(attribute_for(id));
  slot.set("AvailableGPUs", classad::parse('{' + text::join(attributes, ",") + '}'));
}

}  // namespace roost::ads
