// The keys of `roost top`, on a screen of any size, and the output of a job as its pager shows it. The
// commands that keys run cannot be started.
#include <poll.h>

#include "service.h"
#include "target.h"
#include "text/printable.h"
#include "top/session.h"
#include "wire.h"

namespace roost::fuzz {
namespace {

using top::Key;

/// The fields of an input. The screen is drawn after each.
enum Step : std::uint32_t { typed = 1, special_key, click, columns, rows, news, jobs_output };

void look_at(const top::Lines& lines, std::size_t width) {
  for (top::Line line : lines) {
    expect(line.fit(width).width() == width, "a line fits the screen");
    for (const top::Line::Span& span : line.spans())
      expect(!text::has_control_characters(span.text), "nothing on the screen drives the terminal");
  }
}

void take_news(top::Feed& feed, top::Session& session) {
  pollfd watched{feed.descriptor(), POLLIN};
  while (::poll(&watched, 1, -1) <= 0) continue;
  session.catch_up();
}

void show_output(std::string_view output, std::size_t width) {
  top::Transcript transcript;
  transcript.add(output);
  for (std::size_t line = 0; line < transcript.size(); ++line)
    look_at(transcript.rows_of(line, width), width);
}

void try_top(std::string_view input) {
  constexpr std::size_t most_steps = 50;
  constexpr auto special_keys = static_cast<unsigned>(Key::click) - static_cast<unsigned>(Key::up);
  serve_fresh_pool();
  const top::Listing listing{{}};
  top::Feed feed{Home::locate(), listing.query(), std::chrono::hours{1}};
  top::Session session{feed, listing, true};
  top::Size size{100, 30};
  std::vector<Field> steps = fields_of(input);
  steps.resize(std::min(steps.size(), most_steps));
  for (const Field& step : steps) {
    for (const char key : step.number == typed ? step.bytes : "") session.press(top::typed(key));
    if (step.number == special_key)
      session.press(static_cast<Key>(static_cast<unsigned>(Key::up) + step.value % special_keys));
    if (step.number == click) session.click(step.value);
    if (step.number == columns) size.columns = 1 + step.value % 300;
    if (step.number == rows) size.rows = 1 + step.value % 100;
    if (step.number == jobs_output) show_output(step.bytes, size.columns);
    if (step.number == news) {
      feed.refresh();
      take_news(feed, session);
    }
    look_at(session.draw(size), size.columns);
  }
}

std::vector<std::string> sittings() {
  std::vector<std::string> examples{
      to_wire({field(jobs_output, "10%\r\x1b[1m50%\x1b[m\tdone\n\u4e16\u754c\n")})};
  for (const char* keys :
       {"j\t\r", "/train\r", "usSPMT", "hy", "\tcw", "Gr", "n/head", "z", "?", "iwoe\x1b"}) {
    examples.push_back(to_wire({field(news), field(columns, 79), field(rows, 23), field(typed, keys),
                                field(special_key, 1), field(click, 9), field(news)}));
  }
  return examples;
}

const Target keys{"top", try_top, sittings};

}  // namespace
}  // namespace roost::fuzz
