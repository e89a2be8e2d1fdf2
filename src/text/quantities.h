#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace roost::text {

enum class SizeUnit : std::int64_t { byte = 1, kib = 1 << 10, mib = 1 << 20 };

/// Reads "512", "1.5G", "4 GB" or "2GiB" as a count of `unit`, rounded up. A bare number is already in
/// `unit`. Suffixes are powers of 1024, in either case.
std::optional<std::int64_t> parse_size(std::string_view text, SizeUnit unit);

/// "512M", "9.8G": short enough for a table.
std::string format_size(std::int64_t count, SizeUnit unit);

/// "8180M", "8G": for a size that is to be typed, or that format_size() would make look like another.
std::string exact_size(std::int64_t count, SizeUnit unit);

/// Reads "90" (seconds), "45m", "1.5h", "1d12h" or "1:30:00".
std::optional<std::chrono::seconds> parse_duration(std::string_view text);

/// The two largest units: "45s", "3m05s", "2h10m", "1d04h".
std::string format_duration(std::chrono::seconds duration);

}  // namespace roost::text
