#include "ads/wishes.h"

#include <algorithm>
#include <array>

#include "ads/values.h"
#include "classad/evaluate.h"
#include "model/codes.h"
#include "text/strings.h"

namespace roost::ads {
namespace {

/// RFC 5321's.
constexpr std::size_t longest_name = 64, longest_address = 254;

/// Letters, digits and `others`, in parts between single dots.
bool is_dotted(std::string_view word, std::string_view others) {
  const auto is_allowed = [&](char c) {
    return text::is_letter(c) || text::is_digit(c) || c == '.' || others.find(c) != std::string_view::npos;
  };
  return !word.empty() && !word.starts_with('-') && !word.starts_with('.') && !word.ends_with('.') &&
         word.find("..") == std::string_view::npos && std::ranges::all_of(word, is_allowed);
}

bool is_address(std::string_view word) {
  const std::size_t at = word.find('@');
  const std::string_view name = word.substr(0, at);
  return word.size() <= longest_address && name.size() <= longest_name && is_dotted(name, "-_+='") &&
         (at == std::string_view::npos || is_dotted(word.substr(at + 1), "-_"));
}

/// Of `Ada Lovelace <ada@lab>`, what is in the brackets.
std::string_view without_display_name(std::string_view entry) {
  const std::size_t open = entry.find('<');
  if (open == std::string_view::npos || !entry.ends_with('>') ||
      entry.find('@', open) == std::string_view::npos)
    return entry;
  return entry.substr(open + 1, entry.size() - open - 2);
}

}  // namespace

std::string occasion_words(const classad::Ad& job) {
  // Never, Always, Complete, Error and Start.
  constexpr std::array<std::string_view, 5> by_notification{"never", "end", "exit", "failure", "start"};
  std::string words = string_of(job, notify_on);
  const std::int64_t notification = integer_of(job, "JobNotification").value_or(0);
  if (words.empty() && notification >= 0 && notification < std::ssize(by_notification))
    words = by_notification.at(notification);
  return words;
}

submit::Occasions occasions_of(const classad::Ad& job) {
  return submit::Occasions::parse(occasion_words(job)).value_or(submit::Occasions{});
}

std::uint32_t alike_in_wishes(const JobAds& ads, const protocol::Stretch& jobs, std::uint32_t proc,
                              const classad::Ad& job) {
  return ads.alike(jobs, proc, job, {"JobNotification", notify_on, notify_user, notify_command});
}

Addresses read_addresses(std::string_view list) {
  Addresses addresses;
  for (const std::string_view entry : text::split(list, ",")) {
    // One word of an entry such as `-f root` or `| mail root` would pass, and was never meant as an address.
    const std::vector<std::string_view> words = text::split(without_display_name(entry), " \t");
    if (!words.empty() && std::ranges::all_of(words, is_address)) {
      addresses.good.insert(addresses.good.end(), words.begin(), words.end());
    } else {
      addresses.bad.emplace_back(entry);
    }
  }
  return addresses;
}

bool will_be_released(const classad::Ad& job, const protocol::JobRecord& record, Time now) {
  if (HoldCode{record.hold().code()} == HoldCode::user_request) return false;
  const auto is_true_at = [&](Time time) {
    return classad::is_true("PeriodicRelease", {.my = &job, .now = to_seconds(time)});
  };
  return is_true_at(now) || is_true_at(now + std::chrono::hours{24});
}

}  // namespace roost::ads
