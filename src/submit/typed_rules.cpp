#include "submit/quoting.h"
#include "submit/rules.h"
#include "submit/words.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

classad::Expr seconds(Draft& job, const Given& given) {
  const auto duration = text::parse_duration(given.text);
  if (duration) return classad::Expr{std::int64_t{duration->count()}};
  // Schedulers disagree on what `1:30` and `2-12:00` mean.
  const bool is_clock = given.text.find(':') != std::string::npos &&
                        given.text.find_first_not_of("0123456789:-") == std::string::npos;
  if (is_clock) given.fail_to_be("a time", "write it as `90m`, `1h30m` or `2d12h`");
  return job.expression(given);
}

classad::Expr convert(Draft& job, const Given& given, Type type) {
  using classad::Expr;
  switch (type) {
    case Type::label: return Expr{unquoted(given.text)};
    case Type::list: return Expr{text::join(text::split(unquoted(given.text)), ",")};
    case Type::boolean: return Expr{job.boolean(given)};
    case Type::integer: return Expr{job.integer(given)};
    case Type::expression: return job.expression(given);
    case Type::duration: return seconds(job, given);
    case Type::kib: return job.size(given, text::SizeUnit::kib);
    case Type::signal: return Expr{signal_named(given)};
    case Type::text:
    case Type::ruled: break;
  }
  return Expr{given.text};
}

}  // namespace

void apply_by_type(Draft& job, const Command& command) {
  const bool hash_is_data =
      command.type == Type::text || command.type == Type::label || command.type == Type::list;
  const std::optional<Given> given = hash_is_data ? job.text(command.name) : job.value(command.name);
  if (!given) return;
  classad::Expr expr = convert(job, *given, command.type);
  if (!command.attribute.empty()) job.set(command.attribute, std::move(expr));
}

std::string signal_named(const Given& given) {
  const std::optional<int> number = signal_number(given.text);
  if (!number) given.fail_to_be("a signal", "name it as `SIGTERM`, or give its number");
  return signal_name(*number);
}

}  // namespace roost::submit
