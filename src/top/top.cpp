#include "top/top.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include "cli/users.h"
#include "cli/wording.h"
#include "os/environment.h"
#include "term/output.h"
#include "text/strings.h"
#include "top/screen.h"
#include "top/session.h"

namespace roost::top {
namespace {

using namespace std::chrono_literals;

Order chosen_order(const cli::Arguments& arguments) {
  const std::string_view name = arguments.value("sort").value_or("id");
  const auto* found = std::ranges::find(order_names, name);
  if (found == order_names.end())
    throw cli::bad_value("sort", name, fmt::format("one of {}", text::join(order_names, ", ")));
  return static_cast<Order>(found - order_names.begin());
}

std::string chosen_user(const cli::Arguments& arguments, client::Pool& pool) {
  if (!cli::chooses_users(arguments)) return {};
  const std::vector<std::string> owners = cli::chosen_owners(arguments, pool, cli::Whose::everyones);
  if (owners.size() > 1) throw arguments.misuse("give one user");
  return owners.empty() ? "" : owners.front();
}

std::size_t width_to_print() {
  const auto given = text::to_number<std::size_t>(os::variable("COLUMNS"));
  return std::clamp<std::size_t>(term::Display::of(STDOUT_FILENO).columns.value_or(given.value_or(120)), 40,
                                 1000);
}

void print_once(const Home& home, Listing listing) {
  overview::Viewer viewer{home};
  overview::SetQuery query = listing.query();
  query.limit = overview::most_rows;
  listing.take(read_pool(viewer, query));
  Palette palette{false};
  palette.welcome(*listing.pool());

  const bool has_unicode = adopt_locale();
  term::Output out{STDOUT_FILENO};
  for (const Line& line : draw_report(listing, palette, width_to_print())) {
    std::string row;
    for (const Line::Span& span : line.spans()) row += span.text;
    row.erase(row.find_last_not_of(' ') + 1);
    out.line(has_unicode ? row : to_ascii(row));
  }
  out.flush();
}

void watch(Terminal& terminal, const Home& home, Listing listing, std::chrono::seconds interval) {
  Feed feed{home, listing.query(), interval};
  Session session{feed, std::move(listing), terminal.abilities().has_colour};
  do {
    // Keys come before news, so that they concern what the user has seen.
    while (!session.is_over()) {
      const std::optional<Key> key = terminal.next_key();
      if (!key) break;
      key == Key::click ? session.click(terminal.clicked_row()) : session.press(*key);
    }
    session.catch_up();
    terminal.show(session.draw(terminal.size()));
  } while (!session.is_over() && terminal.wait(session.descriptors(), 1s));
}

}  // namespace

int run(const cli::Arguments& arguments) {
  const std::chrono::seconds interval = arguments.duration("interval").value_or(1s);
  if (interval < 1s || interval > 1h)
    throw cli::bad_value("interval", *arguments.value("interval"), "a time from 1s to 1h");
  arguments.forbid_together("once", "interval");
  Choice choice{.user = {},
                .text = std::string{arguments.value("filter").value_or("")},
                .order = chosen_order(arguments),
                .is_reversed = arguments.has("reverse")};

  client::Pool pool;
  // As any command does, but only now: a screen that is left open lets a stopped pool be.
  if (!pool.is_running()) pool.describe_node();
  choice.user = chosen_user(arguments, pool);
  ::setenv("ROOST_START_NO_POOL", "1", 1);  // So do the commands that keys run.

  if (const auto terminal = arguments.has("once") ? nullptr : Terminal::open()) {
    watch(*terminal, pool.home(), Listing{choice}, interval);
  } else {
    if (arguments.has("interval")) cli::note("--interval has no effect without a terminal");
    print_once(pool.home(), Listing{choice});
  }
  return 0;
}

}  // namespace roost::top
