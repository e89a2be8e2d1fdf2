#pragma once

#include <deque>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "controller/outbox.h"
#include "controller/quota.h"
#include "model/time.h"
#include "protocol/client.pb.h"
#include "store/contents.h"

namespace roost::controller {

/// Of a set's name, and of its command.
inline constexpr std::size_t longest_summary = 300;

/// A submission that has been found sound, and has an id.
struct Admitted {
  store::Set set;
  std::vector<protocol::Stretch> stretches;
  bool may_have_policies = false;
  /// Only the last set's are kept.
  std::shared_ptr<const ads::JobAds> ads;
};

/// Works out, a little at a time, all that a submit adds to the queue and the logs. Nothing is added until
/// all is. Throws Refusal if any of the submissions is malformed, or all of them are too much.
class Admission {
 public:
  /// `first` gives the first id, the owner, the host and the time.
  Admission(protocol::Submit request, protocol::SetInfo first, std::string log_writer);

  bool is_done() const { return is_between_sets() && std::ssize(sets_) == request_.submissions_size(); }
  void go_on();

  /// The ids that it uses: the first, and one past the last.
  std::pair<SetId, SetId> ids() const { return {first_.id(), first_.id() + request_.submissions_size()}; }
  /// So far.
  const Load& load() const { return load_; }
  const std::vector<Admitted>& sets() const { return sets_; }
  std::vector<Admitted> take_sets() { return std::move(sets_); }
  std::vector<protocol::LogEntry> take_log_entries() { return outbox_.take(); }
  std::set<std::pair<SetId, SetId>> take_needs() { return std::move(changes_.needs); }

 private:
  bool is_between_sets() const { return sets_.empty() || next_job_ == sets_.back().set.info.job_count(); }
  void open_set();
  void add_jobs();

  protocol::Submit request_;
  protocol::SetInfo first_;
  std::string log_writer_;
  std::vector<Admitted> sets_;
  std::uint32_t next_job_ = 0;
  std::size_t stretches_ = 0;
  Load load_;
  Outbox outbox_{0};
  store::Changes changes_;
};

/// The keys of the latest submits, by which one that is sent again is known.
class SubmitKeys {
 public:
  explicit SubmitKeys(std::span<const store::SubmitKey> keys);

  /// Empty if the key is new.
  std::vector<SetId> sets_of(const std::string& key) const;
  void remember(const store::SubmitKey& key);

 private:
  using Sets = std::multimap<std::string, SetId>;
  Sets sets_;
  std::deque<Sets::iterator> oldest_first_;
};

}  // namespace roost::controller
