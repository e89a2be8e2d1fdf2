#include "dialects/posix/listing.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "ads/prerequisites.h"
#include "ads/values.h"
#include "client/owners.h"
#include "protocol/phases.h"
#include "protocol/ranges.h"
#include "term/width.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::posix {
namespace {

/// A listing's allowance for another's costly set is looked at between rows.
constexpr std::uint32_t most_followers = 255;

/// What is left of the sets that jobs depend on. It is fetched once, and only if some job has a dependency.
class Unfinished {
 public:
  explicit Unfinished(client::Pool& pool) : pool_{pool} {}

  bool holds_up(const std::vector<ads::Prerequisite>& prerequisites) {
    return std::ranges::any_of(prerequisites, [&](const ads::Prerequisite& prerequisite) {
      if (!prerequisite.jobs) return false;
      const auto [set, first, end] = *prerequisite.jobs;
      const Ranges& left = prerequisite.awaits == ads::Awaits::start ? queue().unstarted : queue().unfinished;
      const auto stretch = left.upper_bound({set, first});
      return stretch != left.end() && stretch->second.set == set && stretch->second.first < end;
    });
  }

 private:
  /// By the id past their last job.
  using Ranges = std::map<JobId, protocol::Range>;
  struct Queue {
    Ranges unfinished, unstarted;
  };

  const Queue& queue() {
    if (queue_) return *queue_;
    Queue found;
    client::for_each_stretch(pool_, client::Listing::queue, {}, [&](const protocol::Stretch& jobs) {
      const Ranges::value_type entry{{jobs.set(), protocol::end_of(jobs)}, protocol::range_of(jobs)};
      if (!protocol::is_finished(jobs.record().phase())) found.unfinished.insert(entry);
      if (jobs.record().starts() == 0) found.unstarted.insert(entry);
      return true;
    });
    return queue_.emplace(std::move(found));
  }

  client::Pool& pool_;
  std::optional<Queue> queue_;
};

}  // namespace

std::optional<Tasks> tasks_of(const protocol::SetInfo& set, const classad::Ad& job,
                              std::uint32_t first_task) {
  try {
    std::optional<Tasks> stated = Tasks::parse(ads::string_of(job, array_tasks));
    if (stated && stated->size() == set.job_count()) return stated;
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): too many do not fit either.
  }
  if (set.job_count() < 2) return std::nullopt;
  return Tasks{{{first_task, first_task + set.job_count() - 1}}};
}

std::string Row::name() const {
  if (std::string given = ads::string_of(ad, "JobBatchName"); !given.empty()) return given;
  const std::string path = ads::string_of(ad, "Cmd");
  const std::string program = path.substr(path.rfind('/') + 1);
  return program.empty() ? "job" : program;
}

std::string Row::queue(const protocol::Policy& policy) const {
  const std::string typed = ads::string_of(ad, "BatchQueue");
  return typed.empty() ? policy.default_queue() : typed;
}

void for_each_row(client::Pool& pool, const RowQuery& query, const std::function<bool(const Row&)>& visit) {
  std::vector<std::string> shown = query.attributes;
  shown.insert(shown.end(), {"JobBatchName", "Cmd", "BatchQueue"});
  std::vector<std::string> read = ads::prerequisite_attributes();
  read.insert(read.end(), shown.begin(), shown.end());
  const bool is_everyones = query.scope.owners.empty() && query.scope.selection.ranges().empty();
  client::Allowances allowances = is_everyones ? client::Allowances{pool} : client::Allowances{};
  Unfinished unfinished{pool};
  std::optional<SetId> last_set;
  std::optional<Tasks> tasks;

  const auto visit_rows = [&](const protocol::Stretch& jobs, const protocol::SetInfo& set,
                              const ads::JobAds& ads) {
    if (const Sifted sifted = query.sift ? query.sift(jobs, set) : Sifted::take; sifted != Sifted::take)
      return sifted == Sifted::skip;
    const protocol::JobRecord& record = jobs.record();
    const bool has_yet_to_start = record.phase() == protocol::WAITING || record.phase() == protocol::HELD;
    for (std::uint32_t proc = jobs.first(); proc < protocol::end_of(jobs) && allowances.admit(set);) {
      const classad::Ad ad = ads.ad(proc, record);
      if (std::exchange(last_set, set.id()) != set.id()) tasks = tasks_of(set, ad, query.first_task);
      const auto needed = has_yet_to_start ? ads::prerequisites_of(ad) : std::vector<ads::Prerequisite>{};
      const bool waits = unfinished.holds_up(needed);
      std::uint32_t count = ads.alike(jobs, proc, ad, read);
      if (count == 1 && !needed.empty()) {
        count +=
            ads::take_followers(ads, ad, proc, std::min(ads.alike(jobs, proc, ad, shown) - 1, most_followers),
                                [&](const auto& theirs) { return unfinished.holds_up(theirs) == waits; });
      }
      const Row row{set, record, ad, ads, proc, count, tasks ? &*tasks : nullptr, waits};
      allowances.stop();
      if (!visit(row)) return false;
      proc += row.count;
    }
    return true;
  };
  client::for_each_stretch_with_ads(pool, query.listing, query.scope, visit_rows);
}

std::optional<KnownSet> find_set(client::Pool& pool, SetId id, std::uint32_t first_task) {
  protocol::Request request;
  request.mutable_get_submissions()->add_ids(id);
  const protocol::Reply reply = pool.call(request);
  if (reply.stored_sets().sets().empty()) return std::nullopt;
  const protocol::StoredSet& set = reply.stored_sets().sets(0);
  const ads::JobAds ads{set.info(), std::make_shared<protocol::Submission>(set.submission())};
  return KnownSet{set.info(), tasks_of(set.info(), ads.ad(0, {}), first_task)};
}

std::string one_word(std::string_view text) {
  // Python's split() takes these for blanks too.
  static constexpr std::string_view blanks[] = {
      " ",      "\u00a0", "\u1680", "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006",
      "\u2007", "\u2008", "\u2009", "\u200a", "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"};
  std::string word = text.empty() ? "-" : text::printable(text);
  for (const std::string_view blank : blanks) {
    if (word.find(blank) != std::string::npos) word = text::replace_all(word, blank, "_");
  }
  return word;
}

std::string fit(std::string_view text, std::size_t columns) {
  std::string cell{term::start_within(text, columns)};
  return cell.append(columns - term::display_width(cell), ' ');
}

std::string clock_text(std::int64_t seconds) {
  seconds = std::max<std::int64_t>(seconds, 0);
  return fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace roost::posix
