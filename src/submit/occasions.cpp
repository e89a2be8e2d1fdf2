#include "submit/occasions.h"

#include <algorithm>

#include "protocol/submission.pb.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

using enum Occasion;

struct Word {
  std::string_view word;
  Occasions meaning;
};

constexpr Word vocabulary[] = {
    {"start", {started}},
    {"end", {succeeded, failed, killed, aborted, cancelled, withdrawn}},
    {"exit", {succeeded, failed, killed}},
    {"success", {succeeded}},
    {"failure", {failed, killed, aborted}},
    {"abort", {killed, aborted}},
    {"cancel", {cancelled}},
    {"suspend", {suspended}},
    {"requeue", {requeued}},
    {"never", {}},
};

}  // namespace

bool is_about_notices(std::string_view name) {
  constexpr std::string_view stem = "notif";
  return !std::ranges::search(name, stem, {}, [](char c) { return text::lower(c); }).empty();
}

std::optional<Occasions> Occasions::parse(std::string_view words) {
  Occasions all;
  for (const std::string_view word : text::split(words)) {
    const auto* known = std::ranges::find_if(
        vocabulary, [&](const Word& each) { return text::equal_ignoring_case(each.word, word); });
    if (known == std::end(vocabulary)) return std::nullopt;
    all.bits_ |= known->meaning.bits_;
  }
  return all;
}

bool mentions_notices(const protocol::Submission& submission) {
  return std::ranges::any_of(submission.batches(), [](const protocol::Batch& batch) {
    return std::ranges::any_of(batch.macros(), is_about_notices, &protocol::Macro::name) ||
           std::ranges::any_of(batch.variables(), is_about_notices);
  });
}

}  // namespace roost::submit
