#include "dialects/condor/userprio.h"

#include <algorithm>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "client/pool.h"
#include "dialects/condor/ad_printer.h"
#include "dialects/condor/pool_flags.h"
#include "text/calendar.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

using classad::Ad;

constexpr std::string_view by_weight = "set SHARE_<user> in roost.conf, and run condor_reconfig";
constexpr std::string_view by_reset = "use is measured, and can only be cleared, with -resetusage";
constexpr std::string_view no_groups = "roost has no accounting groups";

constexpr auto flags =
    joined(std::to_array<Flag>({
               {"all", 3, "", "Every column"},
               {"allusers", 4, "", "Also users who have run nothing for a day"},
               {"most", 1, "", "The usual columns"},
               {"priority", 3, "", "The columns of priority"},
               {"usage", 1, "", "The columns of use"},
               {"constraint", 3, "<expr>", "Only users for whom it is true"},
               {"resetusage", 6, "<user>", "Forget what this user has used"},
               {"resetall", 6, "", "Forget what everyone has used"},
               {"flat", 2},
               {"hierarchical", 2},
               {"modular", 3},
               {"negotiator", 3},
               {"collector", 3},
               unsupported("setfactor", 5, by_weight),
               unsupported("setprio", 4, by_weight),
               unsupported("setceiling", 4, by_weight),
               unsupported("setfloor", 5, by_weight),
               unsupported("setaccum", 4, by_reset),
               unsupported("setbegin", 4, by_reset),
               unsupported("setlast", 4, by_reset),
               unsupported("delete", 3, by_reset),
               unsupported("quotas", 1, no_groups),
               unsupported("grouporder", 6, no_groups),
               unsupported("grouprollup", 6, no_groups),
               unsupported("activefrom", 3, "try -allusers -constraint 'LastUsageTime > SECONDS'"),
               unsupported("getreslist", 3, "try condor_q -run USER"),
               unsupported("legacy", 3, "-long prints an ad for each user"),
           }),
           output_flags, pool_flags);
constexpr Usage usage{"condor_userprio", "[options] [<user>]...", flags};

/// HTCondor's floor and default factors, so that a newcomer has its 500.
constexpr double lowest_priority = 0.5, usual_factor = 1000, nice_factor = 1e10;
constexpr std::int64_t seconds_in_a_day = 86'400;

/// The user's cap on cores, or -1.
std::int64_t ceiling_of(const std::string& user, const protocol::Policy& policy) {
  const auto own = policy.shares().find(text::lower(user));
  const auto* cap = own == policy.shares().end() ? nullptr : ads::find_resource(own->second.caps(), "Cpus");
  if (cap == nullptr) cap = ads::find_resource(policy.default_share().caps(), "Cpus");
  return cap == nullptr ? -1 : cap->amount();
}

/// The priority is the scheduler's own standing, in cores, so it orders users as their turns come.
Ad account_ad(const protocol::Account& account, const protocol::PoolInfo& pool) {
  double cores = 0;
  for (const auto& status : pool.nodes())
    cores += static_cast<double>(ads::amount_of(status.node().resources(), "Cpus"));
  const double real = lowest_priority + (account.usage() + account.holding()) * cores;
  const double weight = account.weight() > 0 ? account.weight() : 1;
  const double factor = (account.name().starts_with("nice-user.") ? nice_factor : usual_factor) / weight;
  Ad ad;
  ad.set("MyType", "Accounting");
  ad.set("Name", fmt::format("{}@{}", account.name(), pool.host()));
  ad.set("IsAccountingGroup", false);
  ad.set("Priority", real * factor);
  ad.set("RealPriority", real);
  ad.set("PriorityFactor", factor);
  ad.set("Ceiling", ceiling_of(account.name(), pool.policy()));
  ad.set("ResourcesUsed", static_cast<std::int64_t>(account.running()));
  ad.set("WeightedResourcesUsed", static_cast<double>(ads::amount_of(account.held(), "Cpus")));
  ad.set("WeightedAccumulatedUsage", account.core_hours() * 3600);
  ad.set("BeginUsageTime", account.first_used_at() / 1000);
  ad.set("LastUsageTime", account.last_used_at() / 1000);
  ad.set("IdleJobs", static_cast<std::int64_t>(account.waiting()));
  ad.set("LastUpdate", listing_time());
  return ad;
}

double number(const Ad& ad, std::string_view attribute) {
  return classad::evaluate(attribute, context_of(ad)).as_real().value_or(0);
}

std::string date(double seconds, bool with_year) {
  if (seconds == 0) return "";
  return text::calendar_time(with_year ? "%_m/%d/%Y %R" : "%_m/%d %R",
                             static_cast<std::int64_t>(seconds) * 1000);
}

std::string age(double seconds) {
  if (seconds == 0) return "";
  const std::int64_t minutes = (listing_time() - static_cast<std::int64_t>(seconds)) / 60;
  return minutes < 1 ? "<now>"
                     : fmt::format("{}+{:02}:{:02}", minutes / 1440, minutes / 60 % 24, minutes % 60);
}

std::string hundredths(double value) {
  return value < 1e9 ? fmt::format("{:.2f}", value) : fmt::format("{:.3g}", value);
}
std::string whole(double value) { return fmt::format("{:.0f}", value); }
std::string ceiling(double cores) { return cores < 0 ? "" : whole(cores); }
std::string hours(double seconds) { return hundredths(seconds / 3600); }
std::string full_date(double seconds) { return date(seconds, true); }

struct Measure {
  std::string_view top, bottom;
  std::size_t width;
  std::string_view attribute;
  std::string (*write)(double);
  /// The flags that show it, apart from -all.
  std::string_view views;
  bool is_summed = false;
};

constexpr Measure measures[] = {
    {"Effective", "Priority", 12, "Priority", hundredths, "most priority"},
    {"Real", "Priority", 8, "RealPriority", hundredths, "priority"},
    {"Priority", "Factor", 9, "PriorityFactor", hundredths, "most priority"},
    {"Wghted", "In Use", 6, "WeightedResourcesUsed", whole, "most usage", true},
    {"Total Usage", "(wghted-hrs)", 12, "WeightedAccumulatedUsage", hours, "most usage", true},
    {"Usage", "Start Time", 16, "BeginUsageTime", full_date, "usage"},
    {"Last", "Usage Time", 16, "LastUsageTime", full_date, "usage"},
    {"Time Since", "Last Usage", 10, "LastUsageTime", age, "most"},
    {"Submitter", "Ceiling", 9, "Ceiling", ceiling, "most"},
};

void print_table(const std::vector<Ad>& users, const CommandLine& line) {
  const bool has_view = line.has("priority") || line.has("usage");
  const auto is_asked_for = [&](std::string_view view) {
    return line.has(view) || (view == "most" && !has_view);
  };
  const auto name_of = [](const Ad& user) { return text::printable(string_of("Name", context_of(user))); };
  const std::string count = fmt::format("Number of users: {}", users.size());
  std::size_t name_width = count.size();
  for (const Ad& user : users) name_width = std::max(name_width, name_of(user).size());

  const auto print_row = [&](std::string_view name, const auto& cell_of) {
    std::string row = fmt::format("{:{}}", name, name_width);
    for (const Measure& measure : measures) {
      if (line.has("all") || std::ranges::any_of(text::split(measure.views), is_asked_for))
        row += fmt::format(" {:>{}}", cell_of(measure), measure.width);
    }
    print_text(row + '\n');
  };
  const auto print_rule = [&] {
    print_row(std::string(name_width, '-'),
              [](const Measure& measure) { return std::string(measure.width, '-'); });
  };
  print_text(fmt::format("Last Priority Update: {}\n", date(static_cast<double>(listing_time()), false)));
  print_row("", [](const Measure& measure) { return fmt::format("{:^{}}", measure.top, measure.width); });
  print_row("User Name",
            [](const Measure& measure) { return fmt::format("{:^{}}", measure.bottom, measure.width); });
  print_rule();
  for (const Ad& user : users)
    print_row(name_of(user),
              [&](const Measure& measure) { return measure.write(number(user, measure.attribute)); });
  print_rule();
  print_row(count, [&](const Measure& measure) {
    double sum = 0;
    for (const Ad& user : users) sum += number(user, measure.attribute);
    return measure.is_summed ? measure.write(sum) : "";
  });
}

std::string_view without_domain(std::string_view user) { return user.substr(0, user.find('@')); }

protocol::SchedulerMemory accounts_of(client::Pool& pool, const protocol::Accounting& accounting = {}) {
  protocol::Request request;
  *request.mutable_accounting() = accounting;
  return pool.call(request).accounts();
}

void reset(client::Pool& pool, std::optional<std::string_view> user) {
  protocol::Accounting request;
  request.set_reset_usage(true);
  if (user) {
    request.set_name(std::string{without_domain(*user)});
    if (std::ranges::count(accounts_of(pool).accounts(), request.name(), &protocol::Account::name) == 0)
      throw std::runtime_error{
          fmt::format("there is no user \"{}\"; -allusers lists them", text::printable(*user))};
  }
  accounts_of(pool, request);
  print_text(user ? fmt::format("The accumulated usage of {} was reset\n", *user)
                  : "The accumulated usage was reset for all users\n");
}

std::vector<Ad> chosen_users(client::Pool& pool, const CommandLine& line) {
  const protocol::PoolInfo info = pool.describe();
  protocol::SchedulerMemory known = accounts_of(pool);
  if (std::ranges::count(known.accounts(), info.user(), &protocol::Account::name) == 0)
    known.add_accounts()->set_name(info.user());
  std::vector<std::string_view> names = line.operands();
  std::ranges::transform(names, names.begin(), without_domain);

  std::vector<Ad> users;
  for (const protocol::Account& account : known.accounts()) {
    const bool is_active =
        account.waiting() > 0 || account.last_used_at() / 1000 > listing_time() - seconds_in_a_day;
    if (names.empty() ? is_active || line.has("allusers") : std::ranges::count(names, account.name()) > 0)
      users.push_back(account_ad(account, info));
  }
  for (const std::string_view typed : line.values("constraint")) {
    const classad::Expr test = parse_constraint(typed);
    std::erase_if(users, [&](const Ad& user) { return !is_true(test, context_of(user)); });
  }
  std::ranges::stable_sort(users, {}, [](const Ad& user) { return number(user, "Priority"); });
  return users;
}

}  // namespace

int list_priorities(std::span<const std::string_view> arguments) {
  const auto line = CommandLine::parse(usage, arguments);
  if (!line) return 0;
  require_local_pool(*line);
  client::Pool pool;
  if (line->has("resetall") || line->has("resetusage")) {
    if (!line->operands().empty() || line->values("resetusage").size() + (line->has("resetall") ? 1 : 0) > 1)
      throw UsageError{"give either -resetall, or -resetusage and one user"};
    reset(pool, line->value("resetusage"));
    return 0;
  }

  AdPrinter printer{*line, {}};
  std::vector<Ad> users = chosen_users(pool, *line);
  users.resize(std::min(users.size(), limit_of(*line)));
  if (AdPrinter::is_customised(*line)) {
    for (const Ad& user : users) printer.add(user);
    printer.finish();
  } else {
    print_table(users, *line);
  }
  return 0;
}

}  // namespace roost::condor
