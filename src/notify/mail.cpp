#include "notify/mail.h"

#include <algorithm>

#include <fmt/core.h>

#include "term/width.h"
#include "text/calendar.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::notify {
namespace {

constexpr std::size_t longest_line = 998;
/// RFC 2045 and RFC 2047 allow an encoded line 76 characters.
constexpr std::size_t longest_encoded_line = 76;

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

std::string quoted(char byte) { return fmt::format("={:02X}", static_cast<unsigned char>(byte)); }

/// Text that only looks like an encoded word would be decoded too, so that is encoded as well.
std::string subject_header(std::string_view subject) {
  constexpr std::string_view name = "Subject: ", open = "=?utf-8?Q?", close = "?=";
  if (is_ascii(subject) && subject.find("=?") == std::string_view::npos &&
      name.size() + subject.size() <= longest_line)
    return fmt::format("{}{}\n", name, subject);

  std::string header = fmt::format("{}{}", name, open);
  for (std::size_t line_start = 0; !subject.empty();) {
    const std::size_t length = std::max<std::size_t>(term::utf8_length(subject), 1);
    std::string piece;  // A character may not be split between two words.
    for (const char c : subject.substr(0, length))
      piece += text::is_letter(c) || text::is_digit(c) ? std::string(1, c) : c == ' ' ? "_" : quoted(c);
    subject.remove_prefix(length);
    if (header.size() - line_start + piece.size() + close.size() > longest_encoded_line) {
      line_start = header.append(close).append("\n").size();
      header.append(" ").append(open);
    }
    header += piece;
  }
  return header.append(close).append("\n");
}

void append_quoted_printable(std::string& message, std::string_view line) {
  std::size_t column = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    const bool is_kept = (c > ' ' && c <= '~' && c != '=') || (c == ' ' && at + 1 < line.size());
    const std::string piece = is_kept ? std::string(1, c) : quoted(c);
    if (column + piece.size() >= longest_encoded_line) {
      message += "=\n";
      column = 0;
    }
    message += piece;
    column += piece.size();
  }
}

std::vector<std::string> plain_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    lines.push_back(plain(text.substr(0, end)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

}  // namespace

std::string plain(std::string_view text) {
  const std::string printable = text::printable(text);
  std::string line;
  for (std::string_view rest = printable; !rest.empty();) {
    const std::string_view character = rest.substr(0, term::utf8_length(rest));
    if (character.empty()) {
      line += fmt::format("\\x{:02x}", static_cast<unsigned char>(rest[0]));
    } else {
      line += character;
    }
    rest.remove_prefix(std::max<std::size_t>(character.size(), 1));
  }
  return line;
}

std::string to_message(const Mail& mail) {
  const std::vector<std::string> lines = plain_lines(mail.body);
  const bool is_simple = std::ranges::all_of(
      lines, [](const std::string& line) { return is_ascii(line) && line.size() <= longest_line; });
  std::string message = fmt::format(
      "From: roost <{}>\n"
      "To: {}\n"
      "{}"
      "Date: {}\n"
      "Message-ID: <{}>\n"
      "Auto-Submitted: auto-generated\n"  // So that no absence notice answers it.
      "MIME-Version: 1.0\n"
      "Content-Type: text/plain; charset=utf-8\n"
      "Content-Transfer-Encoding: {}\n\n",
      mail.from, text::join(mail.to, ",\n "), subject_header(plain(mail.subject)),
      text::calendar_time("%a, %d %b %Y %H:%M:%S %z", mail.date_ms), mail.id,
      is_simple ? "7bit" : "quoted-printable");
  for (const std::string& line : lines) {
    is_simple ? void(message += line) : append_quoted_printable(message, line);
    message += '\n';
  }
  return message;
}

}  // namespace roost::notify
