#include "classad/ad.h"

#include <algorithm>

#include "text/strings.h"

namespace roost::classad {
namespace {

// Room for what a job adds to its cluster's ad, so that making one allocates each vector once.
constexpr std::size_t first_capacity = 16;

}  // namespace

std::uint32_t Ad::hash(std::string_view name) {
  std::uint32_t sum = 2166136261;  // FNV-1a, blind to the bit that tells a letter's case.
  for (const char c : name) sum = (sum ^ (static_cast<unsigned char>(c) | 0x20U)) * 16777619;
  return sum ^ (sum >> 16);
}

/// The slot that holds the name, or the free one that would.
std::size_t Ad::slot_for(std::string_view name, std::uint32_t name_hash) const {
  const std::size_t mask = index_.size() - 1;
  for (std::size_t at = name_hash & mask;; at = (at + 1) & mask) {
    const Slot slot = index_[at];
    if (slot.position == 0) return at;
    if (slot.hash != name_hash) continue;
    const std::string& held = attributes_[slot.position - 1].name;
    if (held == name || text::equal_ignoring_case(held, name)) return at;
  }
}

void Ad::rebuild_index(std::size_t slots) {
  index_.assign(slots, Slot{});
  std::uint32_t position = 0;
  for (const Attribute& attribute : attributes_) {
    const std::uint32_t name_hash = hash(attribute.name);
    index_[slot_for(attribute.name, name_hash)] = {name_hash, ++position};
  }
}

void Ad::set(std::string_view name, Expr expr) {
  if (index_.empty()) attributes_.reserve(first_capacity);
  if (2 * attributes_.size() >= index_.size()) rebuild_index(2 * std::max(first_capacity, index_.size()));

  const std::uint32_t name_hash = hash(name);
  Slot& slot = index_[slot_for(name, name_hash)];
  if (slot.position != 0) {
    attributes_[slot.position - 1].expr = std::move(expr);
    return;
  }
  attributes_.push_back({std::string{name}, std::move(expr)});
  slot = {name_hash, static_cast<std::uint32_t>(attributes_.size())};
}

void Ad::update(const Ad& other) {
  if (other.parent_) update(*other.parent_);
  for (const auto& [name, expr] : other.attributes_) set(name, expr);
}

bool Ad::erase(std::string_view name) {
  if (index_.empty()) return false;
  const std::uint32_t position = index_[slot_for(name, hash(name))].position;
  if (position == 0) return false;
  attributes_.erase(attributes_.begin() + position - 1);
  rebuild_index(index_.size());
  return true;
}

const Expr* Ad::find(std::string_view name, std::uint32_t name_hash) const {
  for (const Ad* ad = this; ad; ad = ad->parent_.get()) {
    if (ad->index_.empty()) continue;
    const std::uint32_t position = ad->index_[ad->slot_for(name, name_hash)].position;
    if (position != 0) return &ad->attributes_[position - 1].expr;
  }
  return nullptr;
}

std::vector<Attribute> Ad::attributes() const {
  std::vector<const Attribute*> all;
  for (const Ad* ad = this; ad; ad = ad->parent_.get()) {
    for (const Attribute& attribute : ad->attributes_) all.push_back(&attribute);
  }
  std::ranges::stable_sort(all, text::LessIgnoringCase{}, &Attribute::name);

  // Of those with one name, the nearest ad's gives the value, and the farthest's the spelling.
  std::vector<Attribute> flat;
  flat.reserve(all.size());
  for (const Attribute* attribute : all) {
    if (!flat.empty() && text::equal_ignoring_case(flat.back().name, attribute->name)) {
      flat.back().name = attribute->name;
    } else {
      flat.push_back(*attribute);
    }
  }
  return flat;
}

}  // namespace roost::classad
