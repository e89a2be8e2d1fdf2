#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "classad/ad.h"
#include "dialects/condor/flags.h"

// Files named on a command line. `-` is standard input.
namespace roost::condor {

/// Without a byte order mark, and with plain line ends. `-` is standard input.
std::string read_input(std::string_view path);

/// The ads in the file that a flag such as `-jobads:long FILE` names: the output of -long or -long:new, or
/// one of HTCondor's history files. Throws UsageError with the file and line of a syntax error.
std::vector<classad::Ad> read_ads(const Argument& flag);

}  // namespace roost::condor
