// The smallest edit that would start a job now. Each is tried on the code that places jobs before it is
// offered.
#include <algorithm>
#include <cmath>

#include "ads/overflow.h"
#include "classad/effort.h"
#include "scheduler/explainer.h"
#include "text/strings.h"

namespace roost::scheduler {
namespace {

using protocol::Obstacle;

constexpr std::size_t most_slots_tried = 16;
constexpr int most_steps = 6;

}  // namespace

void Explainer::set(Edits& edits, const std::string& name, classad::Expr expr) {
  std::erase_if(edits, [&](const classad::Attribute& edit) { return edit.name == name; });
  edits.push_back({name, std::move(expr)});
}

classad::Expr Explainer::without_false_clauses(const Needs& needs, const Offer& offer) {
  const classad::Ad slot = offer.ad(needs);
  const classad::Allowance allowance{steps_per_question};
  std::vector<std::string> kept;
  for (const classad::Expr& clause : classad::conjuncts(*needs.ad.find("Requirements"))) {
    if (classad::is_true(clause, {&needs.ad, &slot, to_seconds(offer.now)}))
      kept.push_back('(' + unparse(clause) + ')');
  }
  return classad::parse(kept.empty() ? "true" : text::join(kept, " && "));
}

/// It takes people a while to type the edit, and the window shrinks meanwhile.
std::int64_t Explainer::limit_within_window() const {
  const std::int64_t seconds = scheduler_.reservation_->window(now_).count() * 9 / 10'000;
  return seconds >= 120 ? seconds / 60 * 60 : seconds;
}

Group Explainer::edited(const Edits& edits) const {
  classad::Ad job = needs_.ad;
  for (const auto& [name, expr] : edits) job.set(name, expr);
  auto needs =
      std::make_shared<Needs>(read_needs(needs_.origin, job, attributes_read(job, site_), site_, now_));
  scheduler_.accounts_[group_.account].profiles.inform(*needs, site_, now_);
  needs->has_outwaited_outsiders = needs_.has_outwaited_outsiders;
  return {.needs = std::move(needs), .account = group_.account};
}

/// Adds an edit that removes this refusal, if there is one.
bool Explainer::mend(const Refusal& refusal, const Needs& needs, std::size_t slot, bool by_time,
                     Edits& edits) const {
  const auto lower = [&](std::size_t resource, std::int64_t amount) {
    // Nothing runs without a core or memory, and a job that wants a GPU has no use for a slot without.
    // What has been learned is what it needs.
    if (amount <= 0 || (resource == memory && needs.learns_memory)) return false;
    if (refusal.unit == Refusal::mib_of_a_card) {
      set(edits, "RequestMemoryPerGPU", classad::Expr{amount});
    } else if (refusal.unit == Refusal::part_of_a_card) {
      set(edits, "RequestGPUs", classad::Expr{classad::Value{static_cast<double>(amount) / whole_card}});
    } else {
      set(edits, "Request" + site_.resources()[resource], classad::Expr{amount});
    }
    return true;
  };
  switch (refusal.kind) {
    case Obstacle::IN_USE:
    case Obstacle::OUTSIDE_USE:
    case Obstacle::TOO_LITTLE:
    case Obstacle::KEPT_FOR_GPUS: return lower(refusal.resource, refusal.available);
    case Obstacle::REQUIREMENTS:
      set(edits, "Requirements", without_false_clauses(needs, scheduler_.offer(slot, now_)));
      return true;
    case Obstacle::JOBS_PER_MACHINE:
      set(edits, "MaxJobsPerMachine",
          classad::Expr{scheduler_.ledger_.seats_on_node(job_.set, site_.slots()[slot].node) + 1});
      return true;
    case Obstacle::NOT_OPTED_IN:
      set(edits, ads::want_overflow, classad::Expr{true});
      return site_.tenancy_of(slot)->owner() == needs.origin.owner;
    case Obstacle::RESERVED: break;
    default: return false;
  }
  if (by_time) {
    const std::int64_t seconds = limit_within_window();
    set(edits, "AllowedJobDuration", classad::Expr{seconds});
    return seconds > 0;
  }
  const Amounts spare = scheduler_.reservation_->spare_at_start(site_, scheduler_.ledger_, slot, now_);
  for (std::size_t resource = 0; resource < needs.request.size(); ++resource) {
    if (needs.request[resource] > spare[resource]) return lower(resource, spare[resource]);
  }
  return false;
}

std::optional<Explainer::Edits> Explainer::edits_for(std::size_t slot, bool by_time) const {
  Edits edits;
  for (int step = 0; step < most_steps; ++step) {
    const Group group = edited(edits);
    const Needs& needs = *group.needs;
    if (needs.flaw) {
      if (needs.flaw->kind() != Obstacle::QUEUE_LIMIT) return std::nullopt;
      const bool is_time = needs.flaw->subject() == "Time";
      set(edits, is_time ? "AllowedJobDuration" : "Request" + needs.flaw->subject(),
          classad::Expr{static_cast<std::int64_t>(needs.flaw->available())});
    } else if (needs.not_before > now_) {
      set(edits, "DeferralTime", classad::Expr{classad::Value{0}});
    } else if (const Claim* claim = scheduler_.exceeded_cap(group, job_)) {
      if (claim->cap.kind() == protocol::Cap::SET) {
        const std::int64_t running = std::llround(scheduler_.ledger_.claimed(claim->key));
        set(edits, "JobMaterializeLimit", classad::Expr{running + 1});
        continue;
      }
      const auto room = static_cast<std::int64_t>(scheduler_.room_under(*claim, job_));
      if (room <= 0 || !site_.find_resource(claim->cap.resource())) return std::nullopt;
      set(edits, "Request" + claim->cap.resource(), classad::Expr{room});
    } else if (const auto refusal =
                   needs.is_slotless ? std::nullopt : scheduler_.refusal_on(group, job_, slot, now_)) {
      if (!mend(*refusal, needs, slot, by_time, edits)) return std::nullopt;
    } else {
      return edits;
    }
  }
  return std::nullopt;
}

std::vector<Explainer::Edits> Explainer::lone_remedies() const {
  std::vector<std::size_t> slots;
  slots.reserve(site_.slots().size());
  for (const Miss& miss : misses_) slots.push_back(miss.slot);
  for (std::size_t slot = 0; misses_.size() < site_.slots().size() && slot < site_.slots().size(); ++slot)
    slots.push_back(slot);
  std::erase_if(slots, [&](std::size_t slot) {
    return !needs_.is_slotless && scheduler_.ledger_.slot(slot).free[cpus] == 0;
  });
  slots.resize(std::min(slots.size(), most_slots_tried));

  std::vector<Edits> found;
  const classad::Tally tally;
  for (const std::size_t slot : slots) {
    if (tally.steps() > steps_per_search) break;
    for (const bool by_time : {true, false}) {
      if (auto edits = edits_for(slot, by_time)) found.push_back(std::move(*edits));
    }
  }
  return found;
}

void Explainer::find_remedy() {
  // Each edit counts as 1, and a request or a gang's size as more by the part of it that is given up.
  const auto cost = [&](const Edits& edits) {
    const auto part_given_up = [](std::int64_t left, std::int64_t asked) {
      return left >= asked ? 0 : 1 - static_cast<double>(left) / static_cast<double>(asked);
    };
    const std::shared_ptr<const Needs> needs = edited(edits).needs;
    double sum = static_cast<double>(edits.size()) + part_given_up(needs->gang.size, needs_.gang.size);
    for (std::size_t resource = 0; resource < needs->request.size(); ++resource)
      sum += part_given_up(needs->request[resource], needs_.request[resource]);
    return sum;
  };
  const std::vector<Edits> remedies = needs_.is_gang() ? gang_remedies() : lone_remedies();
  if (remedies.empty()) return;
  for (const auto& [name, expr] : *std::ranges::min_element(remedies, {}, cost)) {
    protocol::Attribute& edit = *found_.add_remedy();
    edit.set_name(name);
    edit.set_expression(unparse(expr));
  }
}

}  // namespace roost::scheduler
