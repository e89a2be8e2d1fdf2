#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include "classad/evaluate.h"
#include "classad/formats.h"

namespace roost::classad {

struct Case {
  std::string_view expression;
  std::string_view value;  ///< As `-long` would print it.
};

inline Ad ad_from(std::string_view text) { return parse_ads(text).at(0); }

inline void expect_values(std::initializer_list<Case> cases, const Context& context = {}) {
  for (const auto& [expression, value] : cases) {
    EXPECT_EQ(unparse(evaluate(parse(expression), context), Syntax::old), value) << expression;
  }
}

inline std::string repeated(std::string_view piece, int times) {
  std::string whole;
  for (int i = 0; i < times; ++i) whole += piece;
  return whole;
}

}  // namespace roost::classad
