#pragma once

#include <cstdint>
#include <string_view>

#include "submit/job_maker.h"

namespace roost::submit {

/// Whether the user gave the job an amount with a command such as `request_memory`, or its attribute with a
/// `+` line. Otherwise it has roost's default, or its queue's, or `auto`.
bool is_stated(const JobMaker& maker, std::uint32_t proc, std::string_view command);

}  // namespace roost::submit
