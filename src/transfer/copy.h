#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "transfer/listing.h"

namespace roost::transfer {

/// Makes a folder and any that are missing above it. Returns those that it made.
std::vector<std::string> make_folders(const std::string& path, mode_t mode = 0777);

/// Makes a file or a link at `path`, where nothing may be yet, with the item's permissions.
/// Returns the bytes copied. `name` is for the error message.
std::uint64_t copy_item(const Item& item, const std::string& path, const std::string& name);

}  // namespace roost::transfer
