#include "top/session.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "cli/wording.h"
#include "term/width.h"
#include "text/strings.h"
#include "text/utf8.h"
#include "top/job_panel.h"
#include "top/node_bars.h"
#include "top/node_panel.h"
#include "top/screen.h"

namespace roost::top {
namespace {

constexpr std::size_t longest_filter = 200;

bool is_one_of(Key key, std::string_view characters) {
  return std::ranges::any_of(characters, [&](char character) { return typed(character) == key; });
}

bool goes_back(Key key) { return key == Key::escape || key == Key::left || is_one_of(key, "qQ"); }

/// Everyone, then oneself, then the others in turn.
std::string next_user(const overview::Snapshot& pool, const std::string& now) {
  std::vector<std::string> turns{"", pool.user};
  for (const overview::User& user : pool.users) {
    if (user.name != pool.user) turns.push_back(user.name);
  }
  const auto current = std::ranges::find(turns, now);
  return current == turns.end() || current + 1 == turns.end() ? "" : *(current + 1);
}

void drop_last_character(std::string& text) {
  while (!text.empty() && text::continues_character(text.back())) text.pop_back();
  if (!text.empty()) text.pop_back();
}

std::string capitalised(std::string text) {
  if (!text.empty()) text.front() = text::upper(text.front());
  return text;
}

/// Whether a change could be kept to the jobs that wait, and so spare others.
bool has_both_kinds(const protocol::Counts& counts) { return counts.running() > 0 && counts.waiting() > 0; }

}  // namespace

std::vector<int> Session::descriptors() const {
  std::vector<int> all{feed_.descriptor(), pager_ ? pager_->descriptor() : -1};
  all.reserve(all.size() + changes_.size());
  for (const Change& change : changes_) all.push_back(change.errand.descriptor());
  return all;
}

void Session::catch_up() {
  if (auto reading = feed_.take()) {
    palette_.welcome(*reading->pool);
    listing_.take(std::move(*reading));
  }
  if (pager_) pager_->read();
  if (pager_ && !feed_.has_failed()) pager_->renew();
  changes_.remove_if([&](Change& change) {
    change.said += change.errand.read();
    const std::optional<bool> has_succeeded = change.errand.has_succeeded();
    if (!has_succeeded) return false;
    const std::string said = text::join(text::split(change.said, "\n"), " ");
    tell(text::replace_all(said, "roost: ", ""), *has_succeeded ? bold : trouble);
    feed_.refresh();
    return true;
  });
}

void Session::tell(std::string_view message, Pen pen) {
  message_ = Line{" "}.add(capitalised(std::string{message}), pen);
}

void Session::press(Key key) try {
  message_ = {};
  if (key == control('c') || key == control('\\') || key == Key::quit) {
    is_over_ = true;
  } else if (question_) {
    answer(key);
  } else if (is_typing_) {
    edit_filter(key);
  } else if (pager_) {
    press_in_pager(key);
  } else if (view_ == View::pool) {
    press_in_pool(key);
  } else {
    press_in_other_view(key);
  }
} catch (const std::runtime_error& error) {
  tell(error.what(), trouble);
}

void Session::click(std::size_t row) {
  if (question_ || row >= screen_.size()) return;
  message_ = {};
  if (const auto place = screen_[row].place()) listing_.move_to(*place);
}

void Session::press_in_pool(Key key) {
  const std::size_t running = listing_.running().size;
  const bool is_on_a_job = listing_.selected_job() != nullptr;
  const std::size_t page = is_on_a_job ? listing_.running().shown : listing_.waiting().shown;
  if (change_choice(key)) return;
  // As in top, htop and nvitop, k kills. It goes up only in text.
  if (key == Key::cancel || is_one_of(key, "cxkK")) return ask("cancel");
  if (const auto row = moved(key, listing_.cursor(), listing_.size(), page)) return listing_.move_to(*row);
  if (key == Key::tab || key == Key::back_tab)
    return listing_.move_to(is_on_a_job ? running + listing_.waiting().top : listing_.running().top);
  if (key == Key::enter || key == Key::right) return is_on_a_job ? open_output(false) : open("why");
  if (is_one_of(key, "ole")) return open_output(key == typed('e'));
  if (is_one_of(key, "iw")) return open(key == typed('i') ? "show" : "why");
  if (key == typed('h')) return ask("hold");
  if (key == typed('r')) {
    if (const auto held = own_target("release it"))
      changes_.emplace_back(std::vector<std::string>{"release", held->id});
  } else if (key == Key::help || is_one_of(key, "?n")) {
    view_ = key == typed('n') ? View::nodes : View::help;
    scroll_ = {};
  } else if (key == typed('z')) {
    shows_nodes_ = !shows_nodes_;
  } else if (is_one_of(key, "qQ")) {
    is_over_ = true;
  }
}

void Session::press_in_pager(Key key) {
  if (goes_back(key)) return pager_.reset();
  pager_->scroll(key);
}

void Session::press_in_other_view(Key key) {
  if (const auto top = moved(key, scroll_.top, scroll_.last_top + 1, scroll_.page)) {
    scroll_.top = *top;
  } else if (view_ == View::nodes && (key == typed('/') || key == Key::search)) {
    change_choice(key);
  } else if (view_ == View::help || goes_back(key) || key == typed('n')) {
    view_ = View::pool;
  }
}

bool Session::change_choice(Key key) {
  Choice choice = listing_.choice();
  if (key == typed('/') || key == typed('f') || key == Key::search) {
    is_typing_ = true;
    choice.text.clear();
  } else if (key == typed('u') && listing_.pool() != nullptr) {
    choice.user = next_user(*listing_.pool(), choice.user);
  } else if (key == typed('s') || key == Key::sort) {
    const bool has_nodes = listing_.pool() != nullptr && listing_.pool()->is_cluster;
    auto next = (static_cast<std::size_t>(choice.order) + 1) % order_names.size();
    if (static_cast<Order>(next) == Order::node && !has_nodes) ++next;
    choice.order = static_cast<Order>(next);
    choice.is_reversed = false;
    tell(fmt::format("sorted by {}", order_names[next]), {});
  } else if (is_one_of(key, "PMT")) {
    choice.order = key == typed('P') ? Order::cores : key == typed('M') ? Order::memory : Order::time;
    choice.is_reversed = false;
  } else if (is_one_of(key, "SI")) {
    choice.is_reversed = !choice.is_reversed;
  } else if (key == Key::escape && !(choice.text.empty() && choice.user.empty())) {
    choice.text = choice.user = "";
  } else {
    return false;
  }
  listing_.choose(std::move(choice));
  return true;
}

void Session::edit_filter(Key key) {
  Choice choice = listing_.choice();
  is_typing_ = key != Key::enter && key != Key::escape && key != Key::up && key != Key::down;
  if (key == Key::escape || key == control('u')) {
    choice.text.clear();
  } else if (key == Key::backspace) {
    drop_last_character(choice.text);
  } else if (key >= typed(' ') && key < Key::up && choice.text.size() < longest_filter) {
    choice.text += static_cast<char>(key);
  } else {
    return;
  }
  listing_.choose(std::move(choice));
}

std::optional<Session::Target> Session::target() {
  const overview::Job* job = listing_.selected_job();
  const overview::Set* set = listing_.selected_set();
  if (const bool is_away = feed_.has_failed(); is_away || (job == nullptr && set == nullptr)) {
    tell(is_away ? "that has to wait until the pool is back" : "no job is selected", warning);
    return std::nullopt;
  }
  Target target = job != nullptr ? Target{to_string(job->id), job->owner, {}, {}, false}
                                 : Target{set->label, set->owner, {}, set->counts, set->job_count > 1};
  if (job != nullptr) target.counts.set_running(1);
  const bool is_dag = job != nullptr ? job->is_dag : set->is_dag;
  target.words = fmt::format(
      "{} {} ({})",
      is_dag          ? "DAG"
      : target.is_set ? "set"
                      : "job",
      target.id, term::cut_to_width(legible(job != nullptr ? title_of(*job) : title_of(*set)), 30));
  return target;
}

std::optional<Session::Target> Session::own_target(std::string_view deed) {
  std::optional<Target> found = target();
  if (!found || listing_.pool()->is_own(found->owner)) return found;
  tell(fmt::format("{} is {}'s, so you cannot {} here", found->id, found->owner, deed), warning);
  return std::nullopt;
}

void Session::open_output(bool only_errors) {
  const std::optional<Target> own = own_target("read its output");
  if (!own) return;
  // To follow a set would be to stay with its first job until that ends.
  std::vector<std::string> words{"logs", "--follow", "--tail=5000", own->id};
  if (own->is_set) words = {"logs", "--tail=10", own->id};
  if (only_errors) words.insert(words.begin() + 1, "--stderr");
  pager_.emplace(std::move(words), own->is_set ? Pager::Kind::latest : Pager::Kind::stream);
}

void Session::open(const std::string& command) {
  if (const auto found = target()) pager_.emplace(std::vector{command, found->id}, Pager::Kind::report);
}

void Session::ask(const std::string& verb) {
  if (auto own = own_target(fmt::format("{} it", verb))) question_ = {verb, std::move(*own)};
}

void Session::answer(Key key) {
  const Question question = *std::exchange(question_, std::nullopt);
  const bool only_waiting = key == typed('w') && has_both_kinds(question.target.counts);
  if (!only_waiting && !is_one_of(key, "yY")) return tell("nothing was changed", {});
  std::vector<std::string> words{question.verb, "--reason=via roost top", question.target.id};
  if (only_waiting) words.emplace_back("--waiting");
  changes_.emplace_back(std::move(words));
}

Lines Session::draw_body(Size room) {
  if (pager_) return pager_->draw(room);
  if (view_ != View::help && listing_.pool() == nullptr) return {Line{" Asking the pool…", faint}};
  if (view_ == View::pool) return draw_pool(listing_, palette_, room, shows_nodes_);

  Lines lines = view_ == View::help
                    ? draw_help(room.columns)
                    : draw_nodes_in_full(listing_.nodes(true), *listing_.pool(), palette_, room.columns);
  if (lines.empty()) lines.emplace_back(" No node has such a name.", faint);
  scroll_ = {std::min(scroll_.top, less(lines.size(), room.rows)), less(lines.size(), room.rows), room.rows};
  lines.erase(lines.begin(), lines.begin() + static_cast<std::ptrdiff_t>(scroll_.top));
  return lines;
}

Lines Session::draw_foot(std::size_t columns) const {
  if (question_) {
    const auto& [verb, target] = *question_;
    Line asked{fmt::format(" {} {}?", capitalised(verb), target.words), {Colour::warning, true}};
    if (target.is_set) asked.add(" ").add(cli::describe(target.counts));
    const bool loses_work = verb == "hold" && target.counts.running() > 0;
    Line keys = draw_keys(
        has_both_kinds(target.counts) ? "y Yes, all|w Only those that wait|n No" : "y Yes|n No", columns);
    return {asked, keys.add(loses_work ? "   What runs will start over." : "", faint)};
  }
  if (pager_) return {draw_keys("Up/Down Scroll|PgUp/PgDn Page|Home Start|End Latest|q Back", columns)};
  if (view_ == View::help) return {draw_keys("q Back", columns)};

  const Choice& choice = listing_.choice();
  Line status = message_;
  if (status.width() == 0 && !changes_.empty()) status = {" Asking the pool…", faint};
  if (status.width() == 0 && listing_.pool() != nullptr)
    status =
        view_ == View::nodes ? draw_legend(*listing_.pool(), palette_, columns) : draw_selected(listing_);
  if (is_typing_) {
    const Line typed_text = Line{" Filter: ", accent}.add(choice.text).add(" ", {.is_reversed = true});
    return {status, spread(typed_text, draw_keys("Enter Keep|Esc Drop", columns).add(" "), columns)};
  }
  Line filters;
  if (!choice.user.empty()) filters.add(fmt::format(" user: {} ", choice.user));
  if (!choice.text.empty()) filters.add(fmt::format(" filter: {} ", choice.text));
  filters.fit(std::min(filters.width(), columns / 2)).highlight();
  const std::string_view keys =
      view_ == View::nodes
          ? "Up/Down Scroll|/ Filter|q Back"
          : "/ Filter|s Sort|o Output|h Hold|c Cancel|n Nodes|r Release|u User|i Details|w Why|? Help|q Quit";
  return {status.fit(columns - filters.width()).add(filters), draw_keys(keys, columns)};
}

const Lines& Session::draw(Size size) {
  Lines lines{draw_title(listing_, size.columns)};
  if (const std::string why = feed_.trouble(); !why.empty()) {
    const Line banner{fmt::format(" {}", capitalised(why)), {Colour::trouble, true, true}};
    lines.push_back(Line{banner}.repeat(" ", less(size.columns, banner.width()), banner.spans().front().pen));
  }
  const Lines foot = draw_foot(size.columns);
  const std::size_t above_foot = less(size.rows, foot.size());
  append(lines, draw_body({size.columns, less(above_foot, lines.size())}));
  lines.resize(above_foot);
  append(lines, foot);
  feed_.ask(listing_.query());
  screen_ = std::move(lines);
  return screen_;
}

}  // namespace roost::top
