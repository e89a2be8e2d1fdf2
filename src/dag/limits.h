#pragma once

#include <cstddef>

// What keeps any DAG from taking more than a moment to refuse. A file counts each time that it is included or
// spliced.
namespace roost::dag {

inline constexpr std::size_t max_nodes = 1'000'000;
inline constexpr std::size_t max_statements = 5'000'000;
inline constexpr std::size_t max_text_bytes = std::size_t{256} << 20;
inline constexpr std::size_t max_files = 100'000;
inline constexpr std::size_t max_file_depth = 100;
/// For what a short line can multiply: the names of spliced nodes, ALL_NODES, and a splice's dependencies.
inline constexpr std::size_t max_expanded_bytes = std::size_t{512} << 20;

}  // namespace roost::dag
