#include "dialects/condor/classad_eval.h"

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <optional>
#include <stdexcept>
#include <string>

#include <fmt/core.h>

#include "classad/evaluate.h"
#include "classad/formats.h"
#include "os/file.h"
#include "text/nearest.h"
#include "text/printable.h"
#include "text/strings.h"
#include "text/utf8.h"

namespace roost::condor {
namespace {

constexpr std::string_view usage = R"(Usage: classad_eval [OPTION | AD | ASSIGNMENT | EXPRESSION]...

Prints the value of each expression. Ads and assignments add to the ad in which
later expressions are evaluated. Everything takes effect in order.

  -file FILE, -my-file FILE   start from the first ad in FILE
  -target-file FILE           take the first ad in FILE as TARGET
  -quiet                      stop printing the ad before the values
  -debug                      show the attributes that each expression names
  -help                       print this text

Examples:
  classad_eval 'a = 2' 'a * 2'
  classad_eval -quiet -my-file job.ad -target-file machine.ad Requirements
)";

constexpr std::string_view options[] = {"-file",      "-my-file", "-ad-file", "-target-file",
                                        "-target-ad", "-quiet",   "-debug",   "-help"};

constexpr std::size_t largest_file = std::size_t{16} << 20;

/// The error, with the part of its line that is near the place, and a mark under that.
std::runtime_error refusal(const classad::SyntaxError& error, std::string_view source,
                           std::string_view file = {}) {
  constexpr std::size_t most_shown = 60;
  const std::string_view before = source.substr(0, error.offset);
  const std::string_view after = source.substr(before.size(), most_shown);
  const std::size_t line_start = before.rfind('\n') + 1;
  const std::string lead = text::printable(
      before.substr(std::max(line_start, before.size() - std::min(before.size(), most_shown))));
  const auto columns = std::ranges::count_if(lead, [](char c) { return !text::continues_character(c); });

  std::string message =
      file.empty() ? "" : fmt::format("{}:{}: ", file, std::ranges::count(before, '\n') + 1);
  message += fmt::format("{}\n  {}{}\n  {:>{}}", error.what(), lead,
                         text::printable(after.substr(0, after.find_first_of("\r\n"))), '^', columns + 1);
  if (!error.hint.empty()) message += "\n  hint: " + error.hint;
  return std::runtime_error{message};
}

classad::Ad first_ad_in(std::string_view path) {
  const std::string name = text::printable(path);
  const std::string content = os::read_file(std::string{path}, largest_file + 1);
  if (content.size() > largest_file) {
    throw std::runtime_error{fmt::format("{} is larger than {} MiB", name, largest_file >> 20)};
  }
  try {
    const std::vector<classad::Ad> ads = classad::parse_ads(content);
    return ads.empty() ? classad::Ad{} : ads.front();
  } catch (const classad::SyntaxError& error) {
    throw refusal(error, content, name);
  }
}

/// Whether it starts as `name =` does, and not as `name ==`, `name =?=` or `name =!=`.
bool is_assignment(std::string_view argument) {
  const std::size_t equals = argument.find('=');
  if (equals == std::string_view::npos) return false;
  const std::string_view name = text::trim(argument.substr(0, equals));
  const std::string_view rest = argument.substr(equals);
  const bool is_quoted = name.starts_with('\'') && name.find('\'', 1) == name.size() - 1;
  return (classad::is_plain_name(name) || is_quoted) && !rest.starts_with("==") && !rest.starts_with("=?=") &&
         !rest.starts_with("=!=");
}

classad::Expr parse_argument(std::string_view argument) {
  const bool needs_brackets = is_assignment(argument);
  try {
    return classad::parse(needs_brackets ? fmt::format("[{}\n]", argument) : std::string{argument});
  } catch (classad::SyntaxError& error) {
    if (needs_brackets && error.offset > 0) --error.offset;
    throw refusal(error, argument);
  }
}

class Session {
 public:
  void start_from(classad::Ad ad) {
    my_ = std::move(ad);
    ad_is_shown_ = false;
  }
  void set_target(classad::Ad ad) { target_ = std::move(ad); }
  void be_quiet() { quiet_ = true; }
  void explain() { explains_ = true; }

  void take(std::string_view argument) {
    refuse_mistyped_option(argument);
    const classad::Expr expr = parse_argument(argument);
    if (const classad::Ad* ad = expr.literal_ad()) {
      my_.update(*ad);
      ad_is_shown_ = false;
      return;
    }
    if (!quiet_ && !std::exchange(ad_is_shown_, true)) fmt::print("{}\n", unparse(classad::Value{my_}));
    if (explains_) print_attributes_of(expr);
    fmt::print("{}\n", value_of(expr));
  }

 private:
  std::string value_of(const classad::Expr& expr) const {
    return unparse(evaluate(expr, {.my = &my_,
                                   .target = target_ ? &*target_ : nullptr,
                                   .now = std::time(nullptr),
                                   .may_look_up_users = true}));
  }

  void print_attributes_of(const classad::Expr& expr) const {
    using Scope = classad::Reference::Scope;
    for (const auto& [scope, name] : references(expr).attributes) {
      if (!classad::is_plain_name(name)) continue;
      const std::string reference = (scope == Scope::my       ? "MY."
                                     : scope == Scope::target ? "TARGET."
                                                              : "") +
                                    name;
      fmt::print(stderr, "{} --> {}\n", reference, value_of(classad::parse(reference)));
    }
  }

  /// `-quite` is a valid expression, but hardly a wanted one unless there is such an attribute.
  void refuse_mistyped_option(std::string_view argument) const {
    if (!argument.starts_with('-')) return;
    const std::string_view word = argument.substr(argument.starts_with("--") ? 2 : 1);
    if (word.size() < 4 || !classad::is_plain_name(text::replace_all(word, "-", "_"))) return;
    if (my_.find(word) || (target_ && target_->find(word))) return;
    if (const auto meant = text::nearest(fmt::format("-{}", word), options)) {
      throw std::runtime_error{fmt::format("unknown option {}; did you mean {}?", argument, *meant)};
    }
  }

  classad::Ad my_;
  std::optional<classad::Ad> target_;
  bool ad_is_shown_ = false;
  bool quiet_ = false;
  bool explains_ = false;
};

}  // namespace

int classad_eval(std::span<const std::string_view> arguments) {
  Session session;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string_view argument = arguments[at];
    const auto ad_from_file = [&] {
      if (++at == arguments.size()) throw std::runtime_error{fmt::format("{} needs a file's name", argument)};
      return first_ad_in(arguments[at]);
    };

    if (argument == "-help" || argument == "--help") {
      fmt::print("{}", usage);
      break;
    }
    if (argument == "-quiet") {
      session.be_quiet();
    } else if (argument == "-debug") {
      session.explain();
    } else if (argument == "-file" || argument == "-my-file" || argument == "-ad-file") {
      session.start_from(ad_from_file());
    } else if (argument == "-target-file" || argument == "-target-ad") {
      session.set_target(ad_from_file());
    } else {
      session.take(argument);
    }
  }
  return 0;
}

}  // namespace roost::condor
