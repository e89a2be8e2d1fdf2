#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ads/dependencies.h"
#include "ads/gangs.h"
#include "classad/evaluate.h"
#include "model/ids.h"
#include "model/time.h"
#include "protocol/explanation.pb.h"
#include "scheduler/room.h"

namespace roost::scheduler {

/// What a job's expressions may take to answer one question: what it needs, whether it suits a slot, or what
/// its policies call for. An ordinary job takes under a thousand. See classad/effort.h.
inline constexpr std::uint64_t steps_per_question = 100'000;

/// What the scheduler knows of a job apart from its ad.
struct Origin {
  std::string owner;
  SetId set = 0;
  bool has_siblings = false;
  /// Jobs that are likely to take alike times have the same text here.
  std::string program;
  /// And those that run the same code on whatever input, here.
  std::string code;
};

/// A job's part of something that is capped.
struct Claim {
  /// Those with the same key are added up.
  std::string key;
  double amount;
  protocol::Cap cap;
};

/// How much a job leans on the processors, the GPUs and the disks: a vector of length 1.
using Character = std::array<double, 3>;
/// Nothing if all of the intensities are 0.
std::optional<Character> direction_of(Character intensities);

/// How much a job wants of each of its cards: the larger of these, or with neither, all.
struct CardWish {
  Part part = 0;
  std::int64_t memory_mib = 0;
  bool shares() const { return part > 0 || memory_mib > 0; }
};

/// All that scheduling reads of a job. Jobs that agree on it share one.
struct Needs {
  Origin origin;
  classad::Ad ad;
  ads::Gang gang;
  /// For each rank, as are its cards.
  Amounts request;
  /// If so, `request` is only what it would be on the first slot.
  bool request_varies = false;
  CardWish card_wish;
  /// What its GPUs count as towards caps and fair shares.
  double cards = 0;
  /// Its dominant share of the pool. This and its claims are the whole gang's.
  double size = 0;
  bool is_slotless = false, is_nice = false, is_ranked = false, reads_clock = false;
  const Site::Queue* queue = nullptr;
  std::vector<Claim> claims;
  std::optional<std::int64_t> per_machine;
  /// Nodes that could not start it, in order.
  std::vector<std::size_t> failed_on;
  std::optional<Time> not_before;
  bool may_overflow = false;
  /// It goes on from where it was stopped, so an allocation need not have time for all of it.
  bool checkpoints = false;
  /// Unless it does: the longest that it has run before an allocation's time was up.
  Duration outlasted{};
  std::optional<Character> character;
  bool has_stated_character = false;
  /// request_memory = auto. Its request is then our guess, and no less than the first of these, which its own
  /// last run led to. Only the second has been seen in use.
  bool learns_memory = false;
  std::int64_t least_memory_mib = 0, proven_memory_mib = 0;
  /// How many jobs of its program may run while nothing is known of that. 0 is any number.
  std::int64_t most_probes = 0;
  /// Outside use of cores no longer keeps it from a node that it can have alone.
  bool has_outwaited_outsiders = false;
  protocol::Likeness likeness;
  /// Of the origin's code, as a Profile has it.
  std::uint64_t code_hash = 0;
  /// Why it can start nowhere, if its own text is the cause.
  std::optional<protocol::Obstacle> flaw;
  /// Some question has taken it more than steps_per_question. From then on it matches nothing.
  mutable bool is_too_costly = false;

  bool is_gang() const { return gang.size > 1; }
};

/// The attributes that read_needs() depends on.
ads::Dependencies attributes_read(const classad::Ad& job, const Site& site);

/// The same for jobs that would have the same needs, and different otherwise.
std::string signature(JobId id, const Origin& origin, const classad::Ad& job, const ads::Dependencies& read);

Needs read_needs(Origin origin, const classad::Ad& job, const ads::Dependencies& read, const Site& site,
                 Time now);

/// Works out its size and its claims from the rest.
void weigh(Needs& needs, const Site& site);

/// The job's own, or else its queue's. 0 is none.
std::int64_t time_limit_ms(const classad::Ad& job, const Site::Queue* queue);

/// Nothing if it is not an amount. Units cannot be split, so a fraction takes a whole one.
std::optional<std::int64_t> requested(std::string_view resource, const classad::Context& context);

}  // namespace roost::scheduler
