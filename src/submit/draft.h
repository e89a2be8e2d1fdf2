#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>

#include "classad/ad.h"
#include "submit/job_maker.h"
#include "submit/job_scope.h"
#include "text/quantities.h"

namespace roost::submit {

/// Something to say about one job, before it is known where the user typed it. locate() finds that.
struct Fault {
  enum class Within { whole_value, expansion, unexpanded_text, name };

  /// The macro at fault. Empty if it is the job as a whole.
  std::string macro;
  std::string message;
  std::string fix = {};
  Within within = Within::whole_value;
  std::size_t offset = 0, length = 1;
};

struct JobError : std::runtime_error {
  explicit JobError(Fault what) : std::runtime_error{what.message}, fault{std::move(what)} {}
  Fault fault;
};

/// What a command says for one job: expanded, trimmed, and not empty.
struct Given {
  /// As the file spells it.
  std::string_view name;
  std::string text;
  /// Blanks that were trimmed from the start.
  std::size_t indent = 0;

  [[noreturn]] void fail(std::string message, std::string fix = {}) const;
  [[noreturn]] void fail_at(std::size_t offset, std::size_t length, std::string message,
                            std::string fix = {}) const;
  /// "hold must be true or false, and is `maybe`"
  [[noreturn]] void fail_to_be(std::string_view expected, std::string fix = {}) const;

  /// Which of the words it is, in either case.
  std::size_t one_of(std::initializer_list<std::string_view> words) const;
};

/// The jobs of a set repeat a few texts, which are parsed once.
class ParseCache {
 public:
  classad::Expr parse(const std::string& text, classad::Syntax syntax);

 private:
  std::unordered_map<std::string, classad::Expr> old_, current_;
};

/// A job's ad in the making: what a rule reads commands from, and writes attributes to.
/// Commands go by their first names. What does not fit its type throws JobError.
class Draft {
 public:
  Draft(const SetIndex& index, const SetIdentity& identity, std::uint32_t proc, ParseCache& cache)
      : index_{index}, identity_{identity}, scope_{index, {identity.id, proc}}, cache_{cache} {}

  const SetIndex& index() const { return index_; }
  const SetIdentity& identity() const { return identity_; }
  JobScope& scope() { return scope_; }

  /// For paths and free text, in which `#` is data.
  std::optional<Given> text(std::string_view command);
  /// For all else: a trailing comment is dropped.
  std::optional<Given> value(std::string_view command);
  std::optional<Given> value(const Name& name);
  /// What a `+attribute` line says.
  std::optional<Given> custom_value(std::string_view attribute);
  /// Expands text that is no macro's.
  std::string expand(std::string_view text, std::string_view purpose);

  std::optional<bool> boolean(std::string_view command);
  std::optional<std::int64_t> integer(std::string_view command);
  std::optional<classad::Expr> expression(std::string_view command);

  bool boolean(const Given& given);
  std::int64_t integer(const Given& given);
  classad::Expr expression(const Given& given);
  /// A size with or without a suffix, or else an expression.
  classad::Expr size(const Given& given, text::SizeUnit unit);
  /// Its value with no ad to refer to.
  classad::Value constant(const classad::Expr& expr) const;
  /// For text that a rule has put together, in the current syntax.
  classad::Expr parse(const std::string& text) { return cache_.parse(text, classad::Syntax::current); }

  /// Where attributes go from now on.
  void write_to(classad::Ad& ad) { ad_ = &ad; }
  /// Does nothing if a `+` line gives the job this attribute, since that wins.
  void set(std::string_view attribute, classad::Expr expr);
  void set(std::string_view attribute, classad::Value value) {
    set(attribute, classad::Expr{std::move(value)});
  }
  void set_custom(const Name& name);

 private:
  std::optional<Given> expanded(std::string_view name, const macro::Macro& macro);
  classad::Value constant_of(const Given& given);
  const Name* custom_name(std::string_view attribute) const;

  const SetIndex& index_;
  const SetIdentity& identity_;
  JobScope scope_;
  ParseCache& cache_;
  classad::Ad* ad_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace roost::submit
