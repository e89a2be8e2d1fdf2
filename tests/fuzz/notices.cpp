// A notice, which is full of users' words, as it becomes a mail.
#include "config/home.h"
#include "notify/letter.h"
#include "notify/mail.h"
#include "os/file.h"
#include "pool.h"
#include "target.h"
#include "text/printable.h"
#include "text/strings.h"
#include "wire.h"

namespace roost::fuzz {
namespace {

using protocol::Notice;

void post(const notify::Letter& letter) {
  constexpr std::size_t longest_line = 998;  // By RFC 5322.
  expect(!text::has_control_characters(letter.subject), "a subject is one harmless line");
  const std::string message = notify::to_message({.from = "ada@head",
                                                  .to = {"ada@head"},
                                                  .id = "1@head",
                                                  .subject = letter.subject,
                                                  .body = letter.text});
  for (const std::string_view line : text::split(message, "\n")) {
    const auto is_plain = [](char c) { return c == '\t' || (c >= ' ' && c <= '~'); };
    expect(line.size() <= longest_line && std::ranges::all_of(line, is_plain),
           "a mail has short lines of ASCII");
  }
}

void try_notice(std::string_view input) {
  Notice notice;
  if (!notice.ParseFromString(with_sane_numbers(input))) return;
  os::write_file("out.1", input);
  accepts([&] { post(notify::write_letter(notice, notify::look_up(Home::locate(), notice))); });
  accepts([&] { post(notify::write_digest(std::array{notice, notice})); });
}

std::vector<std::string> notices() {
  Pool pool;
  for (const std::uint32_t jobs : {1, 2})
    pool.call(Pool::submission(jobs, {{"notification", "always"}, {"email_attributes", "Owner"}}));
  pool.pass(std::chrono::minutes{1});
  for (const std::uint64_t run : pool.live_runs()) pool.end_run(run, static_cast<int>(run / 3));
  pool.pass(std::chrono::minutes{10});
  expect(!pool.notices.empty(), "the example's jobs are told of");
  return pool.notices;
}

const Target mail{"notice", try_notice, notices};

}  // namespace
}  // namespace roost::fuzz
