#include "notify/notifier.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <tuple>

#include <fmt/core.h>

#include "ads/wishes.h"
#include "cli/notifications.h"
#include "cli/reports.h"
#include "cli/wording.h"
#include "client/notifying.h"
#include "model/search_path.h"
#include "notify/errand.h"
#include "notify/letter.h"
#include "notify/mail.h"
#include "os/environment.h"
#include "os/error.h"
#include "os/identity.h"
#include "protocol/notice_lanes.h"
#include "submit/words.h"
#include "text/strings.h"

namespace roost::notify {
namespace {

using cli::Json;
using protocol::Notice;

constexpr std::size_t most_recipients = 50, longest_variable = 64 << 10;
constexpr std::chrono::hours last_try{1};

/// Of what has been delivered, or put off. Without it, as on a full disk, a notice is sent twice rather than
/// never.
class Record {
 public:
  /// Waits for whoever else is at work on the lane.
  Record(const std::string& path, off_t lane)
      : file_{::open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600)} {
    lock(1 + lane, F_WRLCK);
    lock(0, F_WRLCK);
    if (file_) lines_ = "\n" + os::read_all(file_.fd());
    if (lines_.size() > longest && ::ftruncate(file_.fd(), 0) == 0) append(lines_.substr(lines_.size() / 2));
    lock(0, F_UNLCK);
  }

  /// A pool that is made anew, or restored, gives out the same numbers again.
  static std::string key(std::uint64_t sequence, const Notice& notice) {
    return fmt::format("{} {}\n", sequence, notice.at());
  }
  bool has(const std::string& key) const { return lines_.find("\n" + key) != std::string::npos; }
  int times_put_off(const std::string& key) const {
    const std::string line = fmt::format("\n{}{}", put_off, key);
    int times = 0;
    for (std::size_t at = lines_.find(line); at != std::string::npos; at = lines_.find(line, at + 1)) ++times;
    return times;
  }
  void add_put_off(const std::string& key) { add(put_off + key); }
  void add(std::string_view keys) {
    lock(0, F_WRLCK);
    append(keys);
    lock(0, F_UNLCK);
  }

 private:
  static constexpr std::size_t longest = 512 << 10;
  static constexpr char put_off = '?';

  /// Byte 0 stands for the contents, and the others for the lanes.
  void lock(off_t byte, short type) const {
    struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    os::uninterrupted([&] { return ::fcntl(file_.fd(), F_SETLKW, &range); });
  }
  void append(std::string_view lines) const { std::ignore = ::write(file_.fd(), lines.data(), lines.size()); }

  os::File file_;
  std::string lines_;
};

/// Ours, which the keeper leaves empty, under what the notice brings.
Variables variables_for(const Home& home, const Notice& notice) {
  const os::Account account = os::current_account();
  Variables variables{{"HOME", account.home},
                      {"USER", account.name},
                      {"LOGNAME", account.name},
                      {"PATH", default_search_path}};
  const auto add = [&](const std::string& entry) {
    if (const std::size_t equals = entry.find('='); equals != std::string::npos)
      variables[entry.substr(0, equals)] = entry.substr(equals + 1);
  };
  std::ranges::for_each(os::whole_environment(), add);
  std::ranges::for_each(notice.environment(), add);
  if (!home.is_shared()) variables["ROOST_HOME"] = home.path();
  return variables;
}

/// Times are to be in the submitter's zone, and failures where their commands look.
void adopt(const Variables& variables) {
  for (const char* name : {"HOME", "XDG_STATE_HOME", "TZ"}) {
    if (const auto found = variables.find(name); found != variables.end())
      ::setenv(name, found->second.c_str(), 1);
  }
}

/// Our standard error is the daemon's log, which is not the user's alone, so it only points the way.
void log(const Home& home, std::span<const Notice> notices, cli::NoticeFate fate, std::string_view why) try {
  for (const Notice& notice : notices) cli::log_notice(home, notice.set().id(), fate, why);
  if (fate != cli::NoticeFate::failed) return;
  fmt::print(stderr, "roost-notify: a notification for set {} has failed; see {}\n",
             notices.front().set().id(), plain(cli::notify_log(home)));
} catch (const std::exception& error) {
  fmt::print(stderr, "roost-notify: a notification for set {} has failed, and so has this: {}\n",
             notices.front().set().id(), plain(error.what()));
}

/// With no good address the owner gets it, and is told why.
std::vector<std::string> recipients_of(const Home& home, const Notice& notice, bool is_first_try) {
  std::vector<std::string> recipients;
  std::string fault;
  for (const std::string& list : notice.addresses()) {
    const auto [good, bad] = ads::read_addresses(list);
    if (!bad.empty()) fault = fmt::format("no mail went to `{}`, which is not an address", bad.front());
    for (const std::string& address : good) {
      if (std::ranges::count(recipients, address) == 0) recipients.push_back(address);
    }
  }
  if (recipients.size() > most_recipients) {
    fault = fmt::format("the mail went to the first {} addresses only", most_recipients);
    recipients.resize(most_recipients);
  }
  if (!fault.empty() && is_first_try) log(home, {&notice, 1}, cli::NoticeFate::failed, fault);
  return recipients.empty() ? ads::read_addresses(notice.set().owner()).good : recipients;
}

void send_mail(const Home& home, std::span<const Notice> notices, std::vector<std::string> recipients) {
  const Notice& first = notices.front();
  Errand errand{.variables = variables_for(home, first)};
  const client::MailSettings settings{
      home, fmt::format("{}:{}", errand.variables.at("PATH"), os::variable("PATH"))};
  if (!settings.trouble.empty()) throw std::runtime_error{settings.trouble};
  if (recipients.empty()) throw std::runtime_error{"it has no address"};

  // A header needs a domain. To sendmail a bare name stays bare, so that its own rules and aliases apply.
  const auto in_full = [](const std::string& address, const std::string& domain) {
    const std::vector<std::string> good =
        ads::read_addresses(address.find('@') == std::string::npos ? fmt::format("{}@{}", address, domain)
                                                                   : address)
            .good;
    return good.empty() ? std::nullopt : std::optional{good.front()};
  };
  const std::string host = in_full("x", os::host_name()) ? os::host_name() : "localhost";
  const std::string domain = in_full("x", settings.domain) ? settings.domain : host;
  Letter letter = notices.size() == 1 ? write_letter(first, look_up(home, first)) : write_digest(notices);
  // The id is the same at each try, so that a mailbox can tell a double.
  Mail mail{.from = in_full(settings.from.empty() ? first.set().owner() : settings.from, domain)
                        .value_or("roost@" + domain),
            .id = fmt::format("roost.{}.{}.{}.{}.{}@{}", ::getuid(), first.set().id(), event_name(first),
                              first.at(), notices.size(), host),
            .date_ms = to_millis(current_time()),
            .subject = "[roost] " + letter.subject,
            .body = std::move(letter.text)};
  errand.words = {settings.sendmail, "-i", "--"};
  for (std::string& recipient : recipients) {
    mail.to.push_back(in_full(recipient, domain).value());
    errand.words.push_back(settings.domain.empty() ? std::move(recipient) : mail.to.back());
  }
  errand.input = to_message(mail);
  run(errand);
}

Json to_json(const Notice& notice, const Letter& letter) {
  std::vector<Json> troubles;
  troubles.reserve(notice.troubles().size());
  for (const Notice::Job& job : notice.troubles()) {
    const protocol::JobRecord& record = job.jobs().record();
    troubles.push_back(Json::object({{"id", cli::range_id(protocol::range_of(job.jobs()))},
                                     {"state", cli::state_name(record.phase())},
                                     {"reason", cli::recorded_reason(record)},
                                     {"command", job.command()},
                                     {"dag_node", Json::unless_empty(job.dag_node())},
                                     {"output", Json::unless_empty(job.output())},
                                     {"error", Json::unless_empty(job.error())}}));
  }
  return Json::object({{"event", event_name(notice)},
                       {"subject", letter.subject},
                       {"text", letter.text},
                       {"set", cli::set_json(notice.set())},
                       {"troubles", Json::array(troubles)}});
}

void run_command(const Home& home, const Notice& notice) {
  const Letter letter = write_letter(notice, look_up(home, notice));
  Errand errand{.words = submit::split_words(notice.command()),
                .input = to_json(notice, letter).text() + '\n',
                .variables = variables_for(home, notice),
                .directory = notice.directory(),
                .umask = notice.umask()};
  if (errand.words.empty()) throw std::runtime_error{"it is blank"};
  errand.variables["ROOST_NOTIFY_EVENT"] = event_name(notice);
  errand.variables["ROOST_NOTIFY_ID"] = cli::set_id(notice.set());
  errand.variables["ROOST_NOTIFY_NAME"] = plain(notice.set().name());
  errand.variables["ROOST_NOTIFY_STATE"] = state_of(notice);
  errand.variables["ROOST_NOTIFY_SUBJECT"] = letter.subject;
  errand.variables["ROOST_NOTIFY_TEXT"] = letter.text.substr(0, letter.text.rfind('\n', longest_variable));
  run(errand);
}

/// What goes as one mail, or to one command.
struct Bundle {
  std::vector<Notice> notices;
  /// Those of all, and of the newest.
  std::string keys, last_key;
};

/// Returns whether the bundle is done with, for better or worse. The pause between tries doubles, and is
/// reckoned here because the worker that asks for them is replaced every few minutes.
bool try_to_send(const Home& home, Record& record, const Bundle& bundle, std::string_view what,
                 const std::function<void()>& send) {
  using enum cli::NoticeFate;
  const Duration age{to_millis(current_time()) - bundle.notices.back().at()};
  const int tries = record.times_put_off(bundle.last_key);
  if (tries > 0 && age < last_try && age < std::chrono::seconds{1 << std::min(tries - 1, 20)}) return false;
  try {
    send();
    if (tries > 0) log(home, bundle.notices, sent, fmt::format("the {}, at try {}", what, tries + 1));
  } catch (const std::exception& error) {
    const bool goes_on = dynamic_cast<const TemporaryFailure*>(&error) != nullptr && age < last_try;
    log(home, bundle.notices, goes_on ? put_off : failed,
        fmt::format("the {} failed: {}", what, error.what()));
    if (goes_on) {
      record.add_put_off(bundle.last_key);
      return false;
    }
  }
  record.add(bundle.keys);
  return true;
}

}  // namespace

bool deliver(const Home& home, const std::string& record_path, const protocol::LogOrder& entries) {
  std::vector<Notice> all(entries.entries().size());
  for (int i = 0; i < entries.entries_size(); ++i) {
    if (!all[i].ParseFromString(entries.entries(i).notice()))
      throw std::runtime_error{"a notice is malformed"};
  }
  if (all.empty()) return true;
  adopt(variables_for(home, all.front()));
  const bool is_mail = entries.entries(0).path() == protocol::mail_lane;
  Record record{record_path, is_mail ? 0 : all.front().set().id()};

  std::map<std::vector<std::string>, Bundle> by_recipients;
  for (int i = 0; i < entries.entries_size(); ++i) {
    const std::string key = Record::key(entries.entries(i).sequence(), all[i]);
    if (record.has(key)) continue;
    Bundle& bundle = by_recipients[is_mail ? recipients_of(home, all[i], record.times_put_off(key) == 0)
                                           : std::vector{key}];
    bundle.notices.push_back(std::move(all[i]));
    bundle.keys += key;
    bundle.last_key = key;
  }
  bool is_done = true;
  for (const auto& entry : by_recipients) {
    const std::vector<Notice>& notices = entry.second.notices;
    is_done &= try_to_send(home, record, entry.second, is_mail ? "mail" : "command", [&] {
      is_mail ? send_mail(home, notices, entry.first) : run_command(home, notices.front());
    });
  }
  return is_done;
}

}  // namespace roost::notify
