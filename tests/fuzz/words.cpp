#include "words.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <random>
#include <vector>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* bytes, std::size_t size, std::size_t most);

// Being outside the namespace roost, its branches do not count as coverage.
namespace {

constexpr std::array numbers{"0",
                             "1",
                             "2",
                             "3",
                             "-1",
                             "0.5",
                             "99999",
                             "2147483647",
                             "2147483648",
                             "-2147483648",
                             "4294967295",
                             "4294967296",
                             "99999999999999",
                             "9007199254740993",
                             "9223372036854775807",
                             "-9223372036854775808",
                             "18446744073709551615",
                             "1e18",
                             "1e308",
                             "1e-320",
                             "nan",
                             "inf"};

std::vector<std::string> words;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::string mutate(std::string text, unsigned seed) {
  std::minstd_rand random{seed};
  const auto choice = random() % 5;
  const auto belongs = choice == 0 ? is_digit : is_in_word;
  const auto somewhere = text.begin() + static_cast<std::ptrdiff_t>(random() % (text.size() + 1));
  const auto end = std::find_if_not(std::find_if(somewhere, text.end(), belongs), text.end(), belongs);
  const auto start = std::find_if_not(std::reverse_iterator{end}, text.rend(), belongs).base();
  const std::string word = words.empty() ? "" : words[random() % words.size()];
  const std::string number = numbers[random() % numbers.size()];

  if (choice == 0 && start != end) return text.replace(start, end, number);
  if (choice <= 2 && word.starts_with('\t')) {
    // A command's flag, for the first line.
    const std::size_t place = std::min(text.find_first_of(choice == 1 ? "\t\n" : "\n"), text.size());
    return text.insert(place, random() % 2 == 0 ? word : word + '\t' + number);
  }
  if (choice == 1) return text.replace(start, end, word);
  if (choice == 2) return text.replace(end, end, random() % 2 == 0 ? word : ' ' + word + ' ' + number);

  const std::size_t size = text.size();
  text.resize(2 * size + 64);
  text.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(text.data()), size, text.size()));
  return text;
}

}  // namespace

namespace roost::fuzz {

void learn_words(std::string_view dictionary) {
  for (std::size_t at = 0; at < dictionary.size(); ++at) {
    if (dictionary.substr(at).starts_with("\"\\")) words.emplace_back();
    if (dictionary[at] == 'x')
      words.back() += static_cast<char>(std::stoi(std::string{dictionary.substr(at + 1, 2)}, nullptr, 16));
  }
}

std::string mutate_text(std::string text, unsigned seed) { return mutate(std::move(text), seed); }

}  // namespace roost::fuzz
