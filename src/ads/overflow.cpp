#include "ads/overflow.h"

#include <algorithm>

#include "ads/slot_ads.h"
#include "classad/evaluate.h"
#include "protocol/overflow.pb.h"
#include "text/strings.h"

namespace roost::ads {
namespace {

constexpr std::int64_t boundless_memory_mib = std::int64_t{1} << 24,
                       boundless_disk_kib = std::int64_t{1} << 40;

/// No node's name can have it.
constexpr std::string_view prospect_suffix = "-*";

protocol::Node unseen_node(const protocol::Shape& shape, std::string_view arch) {
  protocol::Node node;
  node.set_arch(std::string{arch});
  const auto add = [&](const char* name, std::int64_t amount) {
    protocol::Resource& resource = *node.add_resources();
    resource.set_name(name);
    resource.set_amount(amount);
  };
  add("Cpus", shape.cpus());
  add("Memory", shape.memory_mib() > 0 ? shape.memory_mib() : boundless_memory_mib);
  add("Disk", shape.disk_kib() > 0 ? shape.disk_kib() : boundless_disk_kib);
  add("GPUs", shape.gpus());
  *node.add_slots() = whole_slot(node);
  return node;
}

}  // namespace

bool wants_overflow(const classad::Ad& job) { return classad::is_true(want_overflow, {.my = &job}); }

protocol::Node prospect_of(const protocol::Outlet& outlet, std::string_view arch) {
  protocol::Node node = outlet.has_sample() ? outlet.sample() : unseen_node(outlet.shape(), arch);
  node.set_name(std::string{outlet.name()}.append(prospect_suffix));
  node.clear_trouble();
  node.clear_tenancy();
  protocol::Tenancy& tenancy = *node.mutable_tenancy();
  tenancy.set_owner(outlet.owner());
  tenancy.set_outlet(outlet.name());
  tenancy.set_length_ms(outlet.shape().time_ms());
  return node;
}

std::optional<std::string_view> outlet_of_prospect(std::string_view name) {
  if (!name.ends_with(prospect_suffix)) return std::nullopt;
  return name.substr(0, name.size() - prospect_suffix.size());
}

bool is_named_after(std::string_view node, std::string_view outlet) {
  const std::size_t dash = node.rfind('-');
  const auto is_same = [](char in_node, char in_outlet) {
    return in_node == (in_outlet == '.' ? '-' : in_outlet);
  };
  return dash != std::string_view::npos && std::ranges::equal(node.substr(0, dash), outlet, is_same) &&
         std::ranges::all_of(node.substr(dash + 1), text::is_digit);
}

}  // namespace roost::ads
