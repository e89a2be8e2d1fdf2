#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "classad/ad.h"
#include "cli/arguments.h"
#include "cli/json.h"

// What a job asks for.
namespace roost::cli {

/// By the names that people type, in the pool's units. Cores and memory come first. Only "gpus" can be a
/// fraction.
std::vector<std::pair<std::string, double>> requests_of(const classad::Ad& job);

bool has_auto_memory(const classad::Ad& job);
bool asks_for_auto_memory(const Arguments& arguments);

/// "4", "0.5", "1.5G" or "auto". Empty if it asks for none.
std::string format_request(const classad::Ad& job, std::string_view resource);

/// In bytes if it is a size, and with no fraction if it is whole.
Json amount_json(std::string_view resource, double amount);

}  // namespace roost::cli
