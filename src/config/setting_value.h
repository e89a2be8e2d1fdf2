#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "classad/value.h"
#include "config/configuration.h"
#include "text/quantities.h"

namespace roost::config {

/// The expanded value of one setting, to be read as the type that it should have. Trailing comments are
/// dropped, also those of the macros that it refers to. A number may be given as an expression.
/// Whatever does not fit throws a macro::Error that points at it.
class SettingValue {
 public:
  /// A setting that is absent or empty has its default.
  SettingValue(Configuration& configuration, std::string_view name);

  const std::string& name() const { return name_; }
  const std::string& text() const { return text_; }

  bool boolean() const;
  std::int64_t count(std::int64_t most) const;
  std::int64_t size(text::SizeUnit unit) const;
  /// A size for Memory and Disk, in the units that jobs book them in, and otherwise a count.
  std::int64_t amount(std::string_view resource) const;
  std::chrono::seconds duration(std::chrono::seconds least = {}) const;
  std::string absolute_path() const;
  /// A relative one starts in the folder of roost.conf.
  std::string path() const;
  /// Checked to parse.
  std::string expression() const;
  /// Views into text(), parted by commas or blanks. Quotes around the whole list are dropped.
  std::vector<std::string_view> list() const;
  /// What the text comes to, if it is an expression whose value is a number.
  std::optional<double> number() const;

  /// A finite number from 0 up.
  double real() const;

  /// One `key=value` of a text that lists several. Views into text().
  struct Field {
    std::string_view key, value;
  };
  /// Parted by blanks or commas, which a value may hold too. Text before the first key has an empty key.
  std::vector<Field> fields() const;
  /// A view into text(), to be read as a value of its own.
  SettingValue part(std::string_view name, std::string_view view) const;

  /// Whether another line refers to it, so that it may be a helper that only looks like a setting.
  bool is_referred_to() const { return configuration_->is_referred_to(name_); }

  /// Another macro of the same configuration.
  SettingValue other(std::string_view name) const { return {*configuration_, name}; }

  /// `part` is a view into text().
  [[noreturn]] void fail(std::string_view part, const std::string& message, std::string fix = {}) const;
  void warn(std::string_view part, const std::string& message, std::string fix = {}) const;
  /// For one about a file that the setting names.
  void warn(macro::Diagnostic warning) const { configuration_->add_warning(std::move(warning)); }
  macro::Position position() const { return typed_.position_at(0); }

 private:
  std::optional<classad::Value> evaluate() const;
  /// A share such as `$(DETECTED_CPUS) * 0.75` is rounded, but a fraction that was typed is a slip.
  bool is_bare_fraction() const;
  std::int64_t whole_number(std::int64_t least, std::int64_t most, std::string_view expected) const;
  [[noreturn]] void fail_to_be(std::string_view expected) const;
  macro::Diagnostic diagnose(std::string_view part, const std::string& message, std::string fix) const;

  Configuration* configuration_;
  std::string name_;
  macro::SourceText typed_;
  std::string text_;
  /// Blanks that were trimmed from the start of the expansion.
  std::size_t indent_ = 0;
  /// No macro was expanded.
  bool is_as_typed_ = false;
};

}  // namespace roost::config
