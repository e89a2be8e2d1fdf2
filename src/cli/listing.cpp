#include "cli/listing.h"

#include <limits>

#include <fmt/core.h>

#include "cli/requests.h"
#include "term/width.h"
#include "text/printable.h"

namespace roost::cli {
namespace {

constexpr std::uint64_t rows_on_a_terminal = 30;

std::uint64_t row_limit(const Arguments& arguments, const term::Display& display) {
  arguments.forbid_together("limit", "all");
  if (const auto limit = arguments.number("limit", 1)) return static_cast<std::uint64_t>(*limit);
  const bool is_for_a_glance = display.is_terminal() && !arguments.has("all") && !arguments.has("json");
  return is_for_a_glance ? rows_on_a_terminal : std::numeric_limits<std::uint64_t>::max();
}

}  // namespace

Listing::Listing(const Arguments& arguments, std::vector<term::Column> columns)
    : table_{out_, std::move(columns)},
      is_json_{arguments.has("json")},
      limit_{row_limit(arguments, out_.display())} {}

bool Listing::admit() { return ++rows_ <= limit_; }

void Listing::finish(std::string_view if_empty, std::string_view footer) {
  if (is_json_) {
    list_.finish();
  } else {
    table_.finish();
  }
  if (!is_json_ && display().is_terminal()) {
    if (rows_ > limit_) out_.line(out_.paint(term::Style::dim, "... there are more, which --all lists"));
    if (rows_ == 0) out_.line(if_empty);
    if (rows_ > 0 && !footer.empty()) out_.line(fmt::format("\n{}", footer));
  }
  out_.flush();
}

term::Cell count_cell(std::uint64_t count, term::Style style) {
  return {count == 0 ? "" : std::to_string(count), style};
}

term::Cell name_cell(std::string_view name) {
  constexpr std::size_t widest = 256;
  return {term::cut_to_width(text::printable(name), widest)};
}

term::Cell command_cell(std::string command, const protocol::SetInfo& set) {
  return {set.is_interactive() ? command.insert(0, "(interactive) ") : std::move(command)};
}

term::Cell request_cell(const classad::Ad& job, const std::string& resource) {
  std::string amount = format_request(job, resource);
  const std::string share = resource == "GPUs" ? format_request(job, "gpu_memory") : "";
  if (share.empty() || amount.empty()) return {std::move(amount)};
  return {amount == "1" ? share : fmt::format("{}x{}", amount, share)};
}

}  // namespace roost::cli
