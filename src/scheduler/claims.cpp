#include "scheduler/claims.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "ads/values.h"
#include "classad/effort.h"
#include "text/strings.h"

namespace roost::scheduler {
namespace {

using protocol::Cap;

class Claims {
 public:
  Claims(const Needs& needs, const Site& site) : needs_{needs}, site_{site} {}

  void add(Cap::Kind kind, const std::string& name, const std::string& resource, double amount,
           double limit) {
    if (!(amount > 0)) return;
    const bool is_own = kind == Cap::USER || kind == Cap::USER_IN_QUEUE || kind == Cap::LEARNING;
    const std::string key = fmt::format("{}\n{}\n{}\n{}", Cap::Kind_Name(kind), name, resource,
                                        is_own ? needs_.origin.owner : "");
    if (const auto same = std::ranges::find(claims_, key, &Claim::key); same != claims_.end()) {
      same->amount += amount;
      return;
    }
    Cap& cap = claims_.emplace_back(Claim{key, amount}).cap;
    cap.set_kind(kind);
    cap.set_name(name);
    cap.set_resource(resource);
    cap.set_limit(limit);
  }

  void add_all(Cap::Kind kind, const std::string& name, const ads::Resources& caps) {
    for (const protocol::Resource& cap : caps) {
      const auto limit = static_cast<double>(cap.amount());
      if (const auto resource = site_.find_resource(cap.name())) {
        const double amount =
            *resource == gpus ? needs_.cards : static_cast<double>(needs_.request[*resource]);
        add(kind, name, site_.resources()[*resource], amount * needs_.gang.size, limit);
      } else if (cap.name() == "Jobs" && !needs_.is_slotless) {
        add(kind, name, cap.name(), 1, limit);
      }
    }
  }

  /// "matlab, database:3"
  void add_concurrency_limits(const std::string& list) {
    const auto& limits = site_.policy().concurrency_limits();
    for (const std::string_view item : text::split(list)) {
      classad::count_steps(claims_.size());
      if (classad::steps_left() == 0) return;
      const std::size_t colon = item.find(':');
      const std::string name = text::lower(item.substr(0, colon));
      const double amount =
          colon == std::string_view::npos ? 1 : text::to_number<double>(item.substr(colon + 1)).value_or(1);
      for (const std::string& setting : {name, name.substr(0, name.find('.') + 1), std::string{}}) {
        if (!limits.contains(setting)) continue;
        add(Cap::CONCURRENCY, name, {}, amount * needs_.gang.size, limits.at(setting));
        break;
      }
    }
  }

  std::vector<Claim> take() { return std::move(claims_); }

 private:
  const Needs& needs_;
  const Site& site_;
  std::vector<Claim> claims_;
};

}  // namespace

protocol::Share share_of(std::string_view user, const protocol::Policy& policy) {
  const auto own = policy.shares().find(text::lower(user));
  protocol::Share share = own == policy.shares().end() ? protocol::Share{} : own->second;
  const protocol::Share& usual = policy.default_share();
  if (share.weight() <= 0) share.set_weight(usual.weight() > 0 ? usual.weight() : 1);
  for (const protocol::Resource& cap : usual.caps()) {
    if (ads::find_resource(share.caps(), cap.name()) == nullptr) *share.add_caps() = cap;
  }
  return share;
}

std::vector<Claim> read_claims(const Needs& needs, const Site& site) {
  Claims claims{needs, site};
  claims.add_concurrency_limits(ads::string_of(needs.ad, "ConcurrencyLimits"));
  if (const auto most = ads::integer_of(needs.ad, "JobMaterializeLimit"); most > 0) {
    claims.add(Cap::SET, std::to_string(needs.origin.set), "Jobs", 1, static_cast<double>(*most));
  }
  if (needs.most_probes > 0)
    claims.add(Cap::LEARNING, fmt::format("{:x}", needs.code_hash), "Jobs", 1,
               static_cast<double>(needs.most_probes));
  if (needs.is_slotless) {
    const std::uint32_t most = site.policy().max_slotless_jobs();
    // The user's comes first, or a job that it turns away would keep the pool's from everyone else.
    if (site.is_shared() && most > 1)
      claims.add(Cap::SLOTLESS, needs.origin.owner, "Jobs", 1, std::ceil(most / 2.0));
    claims.add(Cap::SLOTLESS, {}, "Jobs", 1, most);
  }
  claims.add_all(Cap::USER, needs.origin.owner, share_of(needs.origin.owner, site.policy()).caps());
  for (const protocol::Group& group : site.policy().groups()) {
    if (std::ranges::count(group.users(), text::lower(needs.origin.owner)) > 0)
      claims.add_all(Cap::GROUP, group.name(), group.caps());
  }
  if (needs.queue != nullptr) {
    const protocol::Queue& queue = needs.queue->description;
    claims.add_all(Cap::QUEUE, queue.name(), queue.caps());
    claims.add_all(Cap::USER_IN_QUEUE, queue.name(), queue.user_caps());
  }
  return claims.take();
}

}  // namespace roost::scheduler
