#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "overview/viewer.h"

namespace roost::top {

enum class Order : std::uint8_t { id, user, name, node, time, cores, memory, gpu };
inline constexpr auto order_names =
    std::to_array<std::string_view>({"id", "user", "name", "node", "time", "cores", "memory", "gpu"});

/// Which rows the user wants, and in what order.
struct Choice {
  /// Empty is everyone.
  std::string user, text;
  Order order = Order::id;
  bool is_reversed = false;

  /// Amounts come largest first, unless that is reversed.
  bool is_descending() const { return (order >= Order::time) != is_reversed; }
};

/// Its name, or else its command.
template <typename JobOrSet>
const std::string& title_of(const JobOrSet& row) {
  return row.name.empty() ? row.command : row.name;
}

/// The pool at one moment, with one page of the sets that wait or are held.
struct Reading {
  std::shared_ptr<const overview::Snapshot> pool;
  overview::SetQuery query;
  overview::Page<overview::Set> sets;
};

/// The rows of the two lists, and the cursor, which stays on its job or set wherever that moves.
class Listing {
 public:
  struct List {
    std::size_t size = 0;
    /// The first row on the screen, and how many there are.
    std::size_t top = 0, shown = 0;
  };

  explicit Listing(Choice choice) : choice_{std::move(choice)} {}

  const Choice& choice() const { return choice_; }
  void choose(Choice choice);
  void take(Reading reading);
  /// For the sets that are in view, and some on either side.
  overview::SetQuery query() const;

  /// Null before the first reading.
  const overview::Snapshot* pool() const { return reading_.pool.get(); }
  /// But for those that can run nothing. With `only_chosen`, those that the text names.
  std::vector<const overview::Node*> nodes(bool only_chosen) const;

  const List& running() const { return running_; }
  const List& waiting() const { return waiting_; }
  const overview::Job& job(std::size_t row) const { return *jobs_[row]; }
  /// Null while its page is on the way.
  const overview::Set* set(std::size_t row) const;

  /// The cursor counts through both lists.
  std::size_t size() const { return running_.size + waiting_.size; }
  std::size_t cursor() const { return cursor_; }
  void move_to(std::size_t row);
  const overview::Job* selected_job() const;
  const overview::Set* selected_set() const;

  /// Says how many rows of each list the screen has room for, and scrolls the cursor into them.
  void show(std::size_t running_rows, std::size_t waiting_rows);

 private:
  void arrange();
  std::optional<std::size_t> find_selected() const;

  Choice choice_;
  Reading reading_;
  std::vector<const overview::Job*> jobs_;
  List running_, waiting_;
  std::size_t cursor_ = 0;
  /// Its id. That of a set of one job is the job's, so the cursor follows it from one list to the other.
  std::string selected_;
};

}  // namespace roost::top
