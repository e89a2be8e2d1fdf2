#pragma once

#include <array>
#include <cstdint>
#include <ctime>
#include <string>

namespace roost::text {

enum class Zone : std::uint8_t { local, utc };

/// By strftime's format, for milliseconds since the epoch.
inline std::string calendar_time(const char* format, std::int64_t millis, Zone zone = Zone::local) {
  const std::time_t seconds = millis / 1000;
  std::tm fields{};
  (zone == Zone::utc ? ::gmtime_r : ::localtime_r)(&seconds, &fields);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &fields)};
}

}  // namespace roost::text
