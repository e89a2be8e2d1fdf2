#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "top/errand.h"
#include "top/feed.h"
#include "top/listing.h"
#include "top/pager.h"
#include "top/palette.h"
#include "top/terminal.h"

namespace roost::top {

/// What is on the screen, and what each key does to it.
class Session {
 public:
  Session(Feed& feed, Listing listing, bool has_colour)
      : feed_{feed}, listing_{std::move(listing)}, palette_{has_colour} {}

  /// Those on which news comes, which catch_up() takes in.
  std::vector<int> descriptors() const;
  void catch_up();
  void press(Key key);
  void click(std::size_t row);
  const Lines& draw(Size size);

  bool is_over() const { return is_over_; }

 private:
  enum class View : std::uint8_t { pool, nodes, help };

  /// The selected row, as it was when a key was pressed.
  struct Target {
    std::string id, owner;
    /// "job 12.3 (train)"
    std::string words;
    protocol::Counts counts;
    bool is_set = false;
  };

  struct Question {
    /// The command.
    std::string verb;
    Target target;
  };

  struct Change {
    explicit Change(std::vector<std::string> words) : errand{std::move(words), Errand::Kind::change} {}
    Errand errand;
    std::string said;
  };

  void press_in_pool(Key key);
  void press_in_pager(Key key);
  void press_in_other_view(Key key);
  void edit_filter(Key key);
  void answer(Key key);

  /// Returns whether the key was one of those that filter and sort.
  bool change_choice(Key key);
  /// These say why not, if there is none.
  std::optional<Target> target();
  std::optional<Target> own_target(std::string_view deed);
  void open_output(bool only_errors);
  void open(const std::string& command);
  void ask(const std::string& verb);
  void tell(std::string_view message, Pen pen);

  Lines draw_body(Size room);
  Lines draw_foot(std::size_t columns) const;

  Feed& feed_;
  Listing listing_;
  Palette palette_;

  View view_ = View::pool;
  bool shows_nodes_ = true, is_typing_ = false, is_over_ = false;
  /// Of a view other than the pool.
  struct Scroll {
    std::size_t top = 0, last_top = 0, page = 0;
  } scroll_;
  std::optional<Pager> pager_;
  std::optional<Question> question_;
  std::list<Change> changes_;
  /// Stays until the next key.
  Line message_;
  /// As last drawn.
  Lines screen_;
};

}  // namespace roost::top
