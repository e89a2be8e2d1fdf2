#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "classad/ad.h"

// The stored form of the Arguments and Environment attributes: blanks separate words, single quotes group,
// and two single quotes inside a group stand for one. Any bytes survive joining and splitting.
namespace roost::submit {

/// A group that is not closed runs to the end.
std::vector<std::string> split_words(std::string_view text);

void append_word(std::string& words, std::string_view word);

template <typename Range>
std::string join_words(const Range& words) {
  std::string joined;
  for (const auto& word : words) append_word(joined, word);
  return joined;
}

/// From Arguments, or else from the older Args, in which a quote is data.
std::vector<std::string> job_arguments(const classad::Ad& job);

/// Reads "SIGTERM", "term" or "15".
std::optional<int> signal_number(std::string_view text);

/// "SIGTERM". A signal that has no name gives its number.
std::string signal_name(int number);

}  // namespace roost::submit
