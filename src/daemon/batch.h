#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "controller/effects.h"
#include "store/store.h"

// What the daemon has the store do.
namespace roost::daemon {

/// What a controller starts from.
struct Stock {
  store::Recovered recovered;
  /// Why nothing can be written, if it cannot.
  std::string trouble;
  bool has_ballast = false;
  /// Present if the pool has moved, which is then the trouble.
  std::optional<protocol::Join> departure;
};

std::string moved_to(const std::string& address);

/// If the store can be written, it is this host's from now on.
Stock take_stock(store::Store& store, const std::string& host);

/// One turn's effects, on their way through the store.
struct Batch {
  struct Recall {
    controller::Lookup retry;
    std::vector<store::Recalled> sets;
  };
  struct Page {
    std::string user;
    std::uint64_t after = 0;
    store::OutboxPage page;
  };
  struct Backup {
    controller::Caller caller;
    std::string path;
    store::Enclosures enclosures;
    /// If present, the store takes no change after this.
    std::optional<protocol::Join> departure;
    /// Filled in by the store.
    std::string failure;
  };

  controller::Effects effects;
  /// The connection to the keeper that the orders are meant for.
  std::uint64_t keeper_connection = 0;
  /// Likewise for members: see Agents::greetings.
  std::uint64_t greetings = 0;
  std::uint64_t most_history_jobs = 0;
  /// While the disk is full, a batch only reads, draws on the ballast, or sees whether there is room again.
  bool may_write = true, looks_for_room = false;
  /// It goes to the store even if it has nothing for it, so that old history is forgotten.
  bool tidies = false;
  std::vector<Page> pages;
  /// A batch that has one has nothing else.
  std::optional<Backup> backup;

  // Filled in by the store, as are the pages and `tidies`. The other lookups become answers.
  std::vector<Recall> recalls;
  std::vector<store::Recalled> outcomes;
  /// Present if the disk has filled or has room again, or the pool has moved. The batch is void then, and a
  /// new controller takes over.
  std::optional<Stock> stock;
  /// Present if the store failed in any other way.
  std::exception_ptr failure;
};

bool needs_store(const Batch& batch);
/// Blocks until the disk has the batch, and fills in the rest of it. It throws nothing.
void write_and_read(store::Store& store, const std::string& host, Batch& batch);

}  // namespace roost::daemon
