#pragma once

#include <span>
#include <string>
#include <string_view>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "config/settings.h"
#include "temporary_folder.h"

namespace roost::config {

struct Case {
  std::string_view given;
  std::string expected;
};

inline LoadedSettings load(std::string_view text) {
  const TemporaryFolder folder;
  return load_settings(folder.write("roost.conf", text), {.cores = 4, .threads = 8, .memory_mib = 16000});
}

inline std::string summary(const macro::Diagnostic& found) {
  return fmt::format("{}:{}: {}; {}", found.position.line(), found.position.column(), found.message,
                     found.fix);
}

/// Of a file that must draw no warning.
inline Settings settings(std::string_view text) {
  const LoadedSettings loaded = load(text);
  for (const macro::Diagnostic& warning : loaded.warnings) ADD_FAILURE() << summary(warning);
  return loaded.settings;
}

inline void expect_errors(std::span<const Case> cases) {
  for (const auto& [given, expected] : cases) {
    try {
      load(given);
      ADD_FAILURE() << "accepted: " << given;
    } catch (const macro::Error& error) {
      EXPECT_THAT(summary(error.diagnostic()), testing::HasSubstr(expected));
    }
  }
}

/// Each draws one warning, and the rest of the file counts.
inline void expect_warnings(std::span<const Case> cases) {
  for (const auto& [given, expected] : cases) {
    const LoadedSettings loaded = load(fmt::format("{}\nMEMORY = 1G", given));
    EXPECT_EQ(loaded.warnings.size(), 1) << given;
    for (const macro::Diagnostic& warning : loaded.warnings)
      EXPECT_THAT(summary(warning), testing::HasSubstr(expected));
    EXPECT_EQ(loaded.settings.memory_mib, 1024);
  }
}

}  // namespace roost::config
