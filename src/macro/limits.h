#pragma once

#include <cstddef>

// What keeps any file, however broken, from taking more than a moment to refuse.
namespace roost::macro {

/// For a file together with all that it includes.
inline constexpr std::size_t max_file_bytes = std::size_t{64} << 20;
inline constexpr std::size_t max_macros = 100'000;
inline constexpr std::size_t max_included_files = 10'000;
inline constexpr std::size_t max_included_statements = 500'000;
inline constexpr std::size_t max_include_depth = 20;
inline constexpr std::size_t max_if_depth = 100;

/// These hold for each value that is expanded.
inline constexpr std::size_t max_expansion_depth = 200;
inline constexpr std::size_t max_expanded_bytes = std::size_t{16} << 20;
inline constexpr std::size_t max_references = 200'000;

}  // namespace roost::macro
