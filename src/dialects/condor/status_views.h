#pragma once

#include <span>
#include <string>
#include <string_view>

#include "classad/ad.h"
#include "dialects/condor/flags.h"

namespace roost::condor {

/// A column of the sums under a table of condor_status.
struct Sum {
  std::string_view heading;
  std::string_view addend;  ///< An expression; true counts as 1.
};

struct StatusView {
  std::string_view columns;    ///< In the language of -print-format.
  std::string_view sum_label;  ///< An expression: ads that agree on it share a row of sums.
  std::span<const Sum> sums;
};

const StatusView& status_view(const CommandLine& line);

std::string sums_text(const StatusView& view, std::span<const classad::Ad> ads);

}  // namespace roost::condor
