#include "config/setting_value.h"

#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "classad/evaluate.h"
#include "macro/expand.h"
#include "macro/lines.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::config {
namespace {

using macro::backquoted;

constexpr std::int64_t largest_size = std::int64_t{1} << 42;
constexpr std::chrono::seconds longest_duration = std::chrono::years{50};

/// With `N = 8 # cores`, `$(N) - 2` must be 6, and not 8 and a comment.
class WithoutComments : public macro::ProcessScope {
 public:
  explicit WithoutComments(Configuration& configuration) : configuration_{configuration} {}

  std::optional<macro::Macro> find(std::string_view name) override {
    std::optional<macro::Macro> found = configuration_.find(name);
    if (found) found->text = macro::without_comment(found->text);
    return found;
  }
  std::string_view working_directory() override { return configuration_.working_directory(); }

 private:
  Configuration& configuration_;
};

}  // namespace

SettingValue::SettingValue(Configuration& configuration, std::string_view name)
    : configuration_{&configuration}, name_{name} {
  WithoutComments scope{configuration};
  const macro::Definition* defined = configuration.definition(name);
  if (defined != nullptr && !scope.find(name)->text.empty()) {
    typed_ = defined->value.slice(macro::without_comment(defined->value.text()));
  } else {
    typed_ = macro::SourceText{configuration.default_text(name).value_or("")};
  }
  const std::string expanded = macro::expand(typed_, scope, configuration.table(), name);
  const std::string_view trimmed = text::trim(expanded);
  indent_ = static_cast<std::size_t>(trimmed.data() - expanded.data());
  text_ = trimmed;
  is_as_typed_ = typed_.text() == text_;
}

SettingValue SettingValue::part(std::string_view name, std::string_view view) const {
  SettingValue part = *this;
  part.name_ = name;
  part.text_ = view;
  part.indent_ += static_cast<std::size_t>(view.data() - text_.data());
  return part;
}

std::vector<SettingValue::Field> SettingValue::fields() const {
  constexpr std::size_t most_fields = 1000;
  const auto is_gap = [](char c) { return text::is_blank(c) || c == ',' || c == ';'; };
  const auto without_gaps = [&](std::string_view view) {
    while (!view.empty() && is_gap(view.back())) view.remove_suffix(1);
    while (!view.empty() && is_gap(view.front())) view.remove_prefix(1);
    return view;
  };
  std::vector<Field> fields{{}};
  std::string_view rest = text_;
  for (std::size_t sign = 0; (sign = rest.find('=')) != std::string_view::npos;
       rest.remove_prefix(sign + 1)) {
    const std::string_view before = without_gaps(rest.substr(0, sign));
    std::size_t start = before.size();
    while (start > 0 && !is_gap(before[start - 1])) --start;
    if (before.empty() || !text::is_letter(before[start])) {
      fail(rest.substr(sign, 1), "a name is missing before this `=`",
           "write `name=value`, with blanks between such pairs");
    }
    if (fields.size() > most_fields)
      fail(rest.substr(sign, 1), fmt::format("{} has more than {} parts", name_, most_fields));
    fields.back().value = without_gaps(before.substr(0, start));
    fields.push_back({before.substr(start), {}});
  }
  fields.back().value = without_gaps(rest);
  if (fields.front().value.empty()) fields.erase(fields.begin());
  for (const auto& [key, value] : fields) {
    if (value.empty()) fail(key, backquoted(key) + " has no value");
  }
  return fields;
}

macro::Diagnostic SettingValue::diagnose(std::string_view part, const std::string& message,
                                         std::string fix) const {
  WithoutComments scope{*configuration_};
  const std::size_t offset = indent_ + static_cast<std::size_t>(part.data() - text_.data());
  return {.position = macro::locate_in_expansion(typed_, offset, scope, configuration_->table()),
          .message = message,
          .fix = std::move(fix),
          .length = is_as_typed_ ? part.size() : 1};
}

void SettingValue::fail(std::string_view part, const std::string& message, std::string fix) const {
  macro::refuse_lookalikes(typed_);
  throw macro::Error{diagnose(part, message, std::move(fix))};
}

void SettingValue::warn(std::string_view part, const std::string& message, std::string fix) const {
  macro::Diagnostic warning = diagnose(part, message, std::move(fix));
  warning.severity = macro::Severity::warning;
  configuration_->add_warning(std::move(warning));
}

void SettingValue::fail_to_be(std::string_view expected) const {
  std::string fix = text_.starts_with('"') ? "leave out the quotes" : "";
  for (const std::string_view name : macro::scan_references(typed_.text()).macros) {
    if (!configuration_->find(name)) fix = fmt::format("{} is not defined", backquoted(name));
  }
  for (const std::string_view word : text::split(text_, " \t+-*/()")) {
    if (!fix.empty() || text::to_number<double>(word)) continue;
    if (configuration_->find(word)) fix = fmt::format("write the macro as `$({})`", word);
    if (word != text_ && text::parse_size(word, text::SizeUnit::byte)) fix = "an expression takes no units";
  }
  fail(text_,
       fmt::format("{} must be {}, not {}", name_, expected, text_.empty() ? "empty" : backquoted(text_)),
       fix);
}

std::optional<classad::Value> SettingValue::evaluate() const {
  try {
    return classad::evaluate(classad::parse(text_, classad::Syntax::old), {.now = configuration_->now()});
  } catch (const classad::SyntaxError&) {
    return std::nullopt;
  }
}

std::optional<double> SettingValue::number() const {
  // An expression would refuse the leading zero of `08`.
  if (const auto plain = text::to_number<std::int64_t>(text_)) return static_cast<double>(*plain);
  const std::optional<classad::Value> value = evaluate();
  return value && value->is_number() ? value->as_real() : std::nullopt;
}

std::int64_t SettingValue::whole_number(std::int64_t least, std::int64_t most,
                                        std::string_view expected) const {
  const std::optional<double> value = number();
  if (!value || std::isnan(*value)) fail_to_be(expected);
  if (*value < static_cast<double>(least)) fail_to_be(fmt::format("at least {}", least));
  if (*value > static_cast<double>(most)) fail_to_be(fmt::format("at most {}", most));
  return static_cast<std::int64_t>(*value);
}

double SettingValue::real() const {
  const std::optional<double> value = number();
  if (!value || !std::isfinite(*value)) fail_to_be("a number");
  if (*value < 0) fail_to_be("at least 0");
  return *value;
}

bool SettingValue::boolean() const {
  if (const std::optional<bool> truth = macro::parse_boolean(text_)) return *truth;
  if (const std::optional<bool> truth = evaluate().value_or(classad::Value{}).as_bool()) return *truth;
  fail_to_be("true or false");
}

bool SettingValue::is_bare_fraction() const {
  const std::optional<double> typed = is_as_typed_ ? text::to_number<double>(text_) : std::nullopt;
  return typed && *typed != std::floor(*typed);
}

std::int64_t SettingValue::count(std::int64_t most) const {
  if (is_bare_fraction()) fail_to_be("a whole number");
  return whole_number(0, most, "a whole number");
}

std::int64_t SettingValue::size(text::SizeUnit unit) const {
  if (is_bare_fraction()) {
    fail(text_, name_ + " is a fraction with no unit", fmt::format("did you mean `{}G`?", text_));
  }
  const std::optional<std::int64_t> plain = text::parse_size(text_, unit);
  if (plain && *plain <= largest_size) return *plain;
  const std::string_view bare = unit == text::SizeUnit::mib   ? "MiB"
                                : unit == text::SizeUnit::kib ? "KiB"
                                                              : "bytes";
  return whole_number(0, largest_size, fmt::format("a size such as `64G`, or a number of {}", bare));
}

std::int64_t SettingValue::amount(std::string_view resource) const {
  if (resource == "Memory") return size(text::SizeUnit::mib);
  return resource == "Disk" ? size(text::SizeUnit::kib) : count(largest_size);
}

std::chrono::seconds SettingValue::duration(std::chrono::seconds least) const {
  const std::optional<std::chrono::seconds> plain = text::parse_duration(text_);
  if (plain && *plain >= least && *plain <= longest_duration) return *plain;
  return std::chrono::seconds{
      whole_number(least.count(), longest_duration.count(), "a time such as `5m`, or a number of seconds")};
}

std::string SettingValue::path() const {
  if (text_.starts_with('"')) {
    fail(text_, name_ + " takes no quotes", "write the path as it is, blanks and all");
  }
  return configuration_->resolve(text_);
}

std::string SettingValue::absolute_path() const {
  std::string resolved = path();
  if (!text_.starts_with('/')) fail_to_be("an absolute path");
  return resolved;
}

std::string SettingValue::expression() const {
  try {
    for (const std::string& function :
         classad::unknown_functions(classad::parse(text_, classad::Syntax::old))) {
      const std::optional<std::string_view> meant = text::nearest(function, classad::function_names());
      warn(std::string_view{text_}.substr(std::min(text_.find(function), text_.size()), function.size()),
           fmt::format("there is no function {}", backquoted(function)),
           meant ? fmt::format("did you mean `{}`?", *meant) : "");
    }
    return text_;
  } catch (const classad::SyntaxError& error) {
    fail(std::string_view{text_}.substr(std::min(error.offset, text_.size()), 1),
         fmt::format("in {}: {}", name_, error.what()), error.hint);
  }
}

std::vector<std::string_view> SettingValue::list() const {
  std::string_view items = text_;
  if (items.starts_with('"') && items.find('"', 1) == items.size() - 1) {
    items = items.substr(1, items.size() - 2);
  }
  return text::split(items);
}

}  // namespace roost::config
