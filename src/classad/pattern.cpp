#include "classad/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <new>
#include <string>

#include <pcre2.h>

namespace roost::classad {
namespace {

constexpr std::size_t most_cached = 128;
constexpr std::size_t longest_source = 64 << 10;
constexpr std::uint32_t heap_limit_kib = 16 << 10;

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

template <typename Object>
Owned<Object> own(Object* object, void (*release)(Object*)) {
  if (!object) throw std::bad_alloc{};
  return {object, release};
}

PCRE2_SPTR bytes_of(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

std::uint32_t flags_for(std::string_view options) {
  std::uint32_t flags = PCRE2_AUTO_CALLOUT | PCRE2_NEVER_BACKSLASH_C;
  for (const char option : options) {
    if (option == 'i') flags |= PCRE2_CASELESS;
    if (option == 'm') flags |= PCRE2_MULTILINE;
    if (option == 's') flags |= PCRE2_DOTALL;
    if (option == 'x') flags |= PCRE2_EXTENDED;
  }
  return flags;
}

/// Charges for a search as it runs. PCRE2's own match limit would not do: it starts afresh at each position
/// in the subject, and does not count the characters that a repeat passes over.
struct Meter {
  std::string_view source;
  Budget& budget;
  std::size_t position;
  std::size_t groups;  ///< PCRE2 copies their bounds at each point that it may come back to.

  /// How far an item of the pattern can read and then fail, leaving no trace in the position.
  static std::size_t reach(std::string_view item, std::size_t remaining) {
    const bool is_back_reference =
        item.starts_with("(?P=") || (item.starts_with('\\') && item.find_first_of("123456789gk") == 1);
    if (is_back_reference) return remaining;
    std::size_t repeats = 0;
    if (const std::size_t brace = item.rfind('{'); brace != std::string_view::npos) {
      std::from_chars(item.data() + brace + 1, item.data() + item.size(), repeats);
    }
    return std::min(repeats, remaining);
  }

  static int before_item(pcre2_callout_block* block, void* data) {
    Meter& meter = *static_cast<Meter*>(data);
    const std::size_t now = block->current_position;
    const std::size_t before = std::exchange(meter.position, now);
    const std::size_t moved = std::max(now, before) - std::min(now, before);
    const std::string_view item = meter.source.substr(block->pattern_position, block->next_item_length);
    return meter.budget.try_spend(1, meter.groups + moved + reach(item, block->subject_length - now))
               ? 0
               : PCRE2_ERROR_CALLOUT;
  }
};

}  // namespace

struct Pattern::Compiled {
  std::string source;
  Owned<pcre2_code> code;
};

std::optional<Pattern> Pattern::compile(std::string_view source, std::string_view options, Budget& budget) {
  // The price is the same on a hit, so that no result depends on what is cached.
  budget.spend_steps(source.size());
  if (source.size() > longest_source) return std::nullopt;

  thread_local std::map<std::pair<std::uint32_t, std::string_view>, std::shared_ptr<const Compiled>> cache;
  const std::uint32_t flags = flags_for(options);
  auto found = cache.find({flags, source});
  if (found == cache.end()) {
    int error = 0;
    PCRE2_SIZE error_offset = 0;
    pcre2_code* code = pcre2_compile(bytes_of(source), source.size(), flags, &error, &error_offset, nullptr);
    if (!code) return std::nullopt;
    auto compiled =
        std::make_shared<const Compiled>(Compiled{std::string{source}, own(code, pcre2_code_free)});
    if (cache.size() >= most_cached) cache.clear();
    found = cache.emplace(std::pair{flags, std::string_view{compiled->source}}, compiled).first;
  }

  std::size_t compiled_size = 0;
  pcre2_pattern_info(found->second->code.get(), PCRE2_INFO_SIZE, &compiled_size);
  budget.spend_bytes(compiled_size);
  return Pattern{found->second, budget};
}

std::optional<Pattern::Match> Pattern::search(std::string_view subject, std::size_t from) const {
  const pcre2_code* code = compiled_->code.get();
  const auto data = own(pcre2_match_data_create_from_pattern(code, nullptr), pcre2_match_data_free);
  const auto context = own(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  const std::size_t group_count = pcre2_get_ovector_count(data.get());
  budget_->spend_steps(group_count);
  budget_->spend_bytes((subject.size() - from) / 64);  // For the quick scans that come before any item.

  Meter meter{compiled_->source, *budget_, from, group_count};
  pcre2_set_callout(context.get(), Meter::before_item, &meter);
  pcre2_set_heap_limit(context.get(), heap_limit_kib);
  const int outcome =
      pcre2_match(code, bytes_of(subject), subject.size(), from, 0, data.get(), context.get());
  if (outcome == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (outcome < 0) throw OverBudget{};

  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data.get());
  Match match{bounds[0], bounds[1], std::vector<std::string_view>(group_count)};
  for (std::size_t group = 0; group < static_cast<std::size_t>(outcome); ++group, bounds += 2) {
    if (bounds[0] < bounds[1]) match.groups[group] = subject.substr(bounds[0], bounds[1] - bounds[0]);
  }
  return match;
}

}  // namespace roost::classad
