#pragma once

#include <vector>

#include "protocol/worker.pb.h"
#include "transfer/line.h"
#include "transfer/listing.h"

namespace roost::transfer {

/// The submit host's side of staging in. A node asks for files by their numbers in the offer, so it can read
/// nothing that the plan does not name.
class Offering {
 public:
  /// Sends the offer.
  Offering(Line& line, const protocol::TransferPlan& plan, const wire::Begin& begin);

  void send(const wire::Want& want);

 private:
  void open_streams(const wire::Begin& begin, wire::Offer& offer);
  void add(wire::Entry entry, Item item);

  Line& line_;
  const protocol::TransferPlan& plan_;
  bool versions_count_;
  std::vector<wire::Entry> entries_;
  std::vector<Item> items_;
  std::vector<std::uint32_t> wanted_;
};

}  // namespace roost::transfer
