#include "controller/run_variables.h"

#include <algorithm>
#include <span>
#include <stdexcept>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "classad/ad.h"
#include "protocol/run_variables.h"
#include "protocol/staging.h"
#include "ranks/places.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using protocol::RunVariable;

constexpr int most_variables = 16;
constexpr std::size_t longest_name = 100, longest_text = 1000, most_bytes = 16 << 20;

/// Empty unless it is only a file.
std::string_view temporary_name(const RunVariable& variable) {
  const std::string_view name = variable.name();
  return variable.is_file() && name.starts_with(protocol::in_temporary_folder)
             ? name.substr(protocol::in_temporary_folder.size())
             : "";
}

void check(const protocol::CommandLine& line) {
  const auto is_sound = [](const RunVariable& variable) {
    return (classad::is_plain_name(variable.name()) || classad::is_plain_name(temporary_name(variable))) &&
           variable.name().size() <= longest_name && variable.text().size() <= longest_text;
  };
  if (line.run_variables_size() > most_variables || !std::ranges::all_of(line.run_variables(), is_sound)) {
    throw std::runtime_error{
        fmt::format("it may have {} run variables, each with a plain name and {} bytes of text at most",
                    most_variables, longest_text)};
  }
}

bool spans_the_gang(const RunVariable& variable) {
  return variable.each() != RunVariable::ONCE && variable.each() != RunVariable::OWN_CARD;
}

/// The variable's texts for one run, each followed by `end`.
void add_texts(std::string& all, const RunVariable& variable, const Seat& seat, char end) {
  const std::int64_t cores = std::max<std::int64_t>(ads::amount_of(seat.run.booked(), "Cpus"), 1);
  std::string text = text::replace_all(variable.text(), "{node}", seat.run.node());
  text = text::replace_all(text, "{cores}", std::to_string(cores));
  text = text::replace_all(text, "{restarted}", seat.has_run_before ? "1" : "0");
  const auto add = [&](std::string_view card) {
    all += text::replace_all(text::replace_all(text, "{card}", card), "{scratch}", seat.run.scratch()) + end;
    if (all.size() > most_bytes)
      throw std::runtime_error{fmt::format("{} would take over {} MiB", variable.name(), most_bytes >> 20)};
  };
  switch (variable.each()) {
    case RunVariable::CARD:
    case RunVariable::OWN_CARD:
      for (const std::string& card : card_numbers(seat.run, seat.node)) add(card);
      return;
    case RunVariable::CORE:
      for (std::int64_t core = 0; core < cores; ++core) add("");
      return;
    default: return add("");
  }
}

}  // namespace

std::string add_run_file(protocol::StartRun& order, std::string_view name, std::string content) {
  launch::Launch::File& file = *order.add_files();
  file.set_path(fmt::format("{}/{}", protocol::run_files_folder(order.scratch()), name));
  file.set_content(std::move(content));
  return file.path();
}

Variables run_variables(const protocol::CommandLine& line, const std::vector<Seat>& seats, std::size_t rank,
                        protocol::StartRun& order) {
  check(line);
  Variables variables;
  std::vector<std::string_view> names;
  const std::span<const Seat> all{seats};
  for (const RunVariable& variable : line.run_variables()) {
    if (rank > 0 && spans_the_gang(variable)) continue;
    std::string texts;
    for (const Seat& seat : spans_the_gang(variable) ? all : all.subspan(rank, 1))
      add_texts(texts, variable, seat, variable.is_file() ? '\n' : ' ');
    if (const std::string_view name = temporary_name(variable); !name.empty()) {
      launch::Launch::File& file = *order.add_files();
      file.set_path(fmt::format("{}/tmp/{}", order.scratch(), name));
      file.set_content(std::move(texts));
      continue;
    }
    variables[variable.name()] = variable.is_file() ? add_run_file(order, variable.name(), std::move(texts))
                                                    : texts.substr(0, texts.size() - 1);
    names.emplace_back(variable.name());
  }
  if (!names.empty()) variables[ranks::run_variables_list] = text::join(names, " ");
  return variables;
}

void forget_run_variables(Variables& variables) {
  const auto list = variables.extract(ranks::run_variables_list);
  if (!list) return;
  for (const std::string_view name : text::split(list.mapped())) variables.erase(std::string{name});
}

}  // namespace roost::controller
