#include "client/notifying.h"

#include <unistd.h>

#include <cstdio>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include "ads/values.h"
#include "ads/wishes.h"
#include "config/configuration.h"
#include "os/environment.h"
#include "os/tree.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::client {
namespace {

bool is_program(const std::string& path) { return ::access(path.c_str(), X_OK) == 0 && !os::is_folder(path); }

std::string find_sendmail(std::string_view search_path) {
  const std::string folders = fmt::format("{}:/usr/sbin:/usr/lib", search_path);
  for (const std::string_view folder : text::split(folders, ":")) {
    std::string path = fmt::format("{}/sendmail", folder);
    if (path.starts_with('/') && is_program(path)) return path;
  }
  return {};
}

/// Returns whether the job wants mail about more than aborts. Tools ask for those on their users' behalf, on
/// each of a pipeline's hundreds of submits.
bool check_addresses(const classad::Ad& job, std::string& last_list) {
  using enum submit::Occasion;
  const submit::Occasions occasions = ads::occasions_of(job);
  const std::string list = ads::string_of(job, ads::notify_user);
  if (occasions.empty() || (list.empty() && job.find(ads::notify_command) != nullptr)) return false;
  const ads::Addresses addresses = ads::read_addresses(list);
  if (std::exchange(last_list, list) != list && !addresses.bad.empty()) {
    constexpr std::size_t longest = 100;
    fmt::print(stderr, "warning: `{}` is not a mail address, so mail goes to {}\n",
               text::printable(addresses.bad.front().substr(0, longest)),
               addresses.good.empty() ? "your own account" : "the others only");
  }
  return occasions.has(started) || occasions.has(succeeded) || occasions.has(failed) ||
         occasions.has(suspended);
}

}  // namespace

MailSettings::MailSettings(const Home& home, std::string_view search_path) {
  config::Configuration configuration{home.config_file(), config::options_of_daemon(std::nullopt)};
  from = configuration.value("MAIL_FROM").value_or("");
  domain = configuration.value("EMAIL_DOMAIN").value_or("");
  const std::string named = configuration.value("SENDMAIL").value_or("");
  sendmail = named.empty() ? find_sendmail(search_path) : configuration.resolve(named);
  if (sendmail.empty()) {
    trouble = "this machine has no sendmail";
  } else if (!is_program(sendmail)) {
    trouble = fmt::format("SENDMAIL is {}, which cannot be run", text::printable(sendmail));
  }
}

void prepare_for_notices(protocol::Submission& submission, const Home& home) {
  if (!submit::mentions_notices(submission)) return;
  for (const char* name : {"PATH", "HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "TZ", "LANG"}) {
    if (const std::string value = os::variable(name); !value.empty())
      submission.add_notice_environment(fmt::format("{}={}", name, value));
  }

  const ads::JobAds jobs{{}, {std::shared_ptr<void>{}, &submission}};
  std::string last_list;
  bool wants_mail = false;
  for (const std::uint32_t proc : {0U, jobs.maker().job_count() - 1})
    wants_mail |= check_addresses(jobs.ad(proc, {}), last_list);
  if (!wants_mail) return;
  std::string trouble;
  try {
    trouble = MailSettings{home, os::variable("PATH")}.trouble;
  } catch (const std::runtime_error&) {
    trouble = home.config_file() + " cannot be read";
  }
  if (!trouble.empty()) fmt::print(stderr, "warning: no mail can be sent, as {}\n", trouble);
}

}  // namespace roost::client
