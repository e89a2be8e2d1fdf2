#pragma once

#include <string>
#include <string_view>

namespace roost::fuzz {

/// Takes libFuzzer's form, with every byte as `\xNN`.
void learn_words(std::string_view dictionary);

/// Changes a whole word or number, or else has libFuzzer change some bytes. By itself that rarely hits a
/// word's ends, so keywords land within others, and few numbers get to the edge of their type.
std::string mutate_text(std::string text, unsigned seed);

}  // namespace roost::fuzz
