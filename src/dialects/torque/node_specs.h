#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dialects/torque/resources.h"

// The three ways to ask for nodes, and the amounts in them. Each throws UsageError with the resource's name.
namespace roost::torque {

std::int64_t read_count(std::string_view resource, std::string_view text, std::int64_t least = 0);
/// "512mb", "4G", "100kw", or a number of bytes.
std::int64_t read_kib(std::string_view resource, std::string_view text);
/// The same for a listing, which neither warns nor throws.
std::optional<std::int64_t> parse_bytes(std::string_view text);
/// [[[D:]H:]M:]S[.fraction]
std::int64_t read_seconds(std::string_view resource, std::string_view text);

constexpr std::int64_t divide_up(std::int64_t amount, std::int64_t parts) {
  return (amount + parts - 1) / parts;
}

/// Torque's "2:ppn=4:gpus=1:fast+n7:ppn=4".
void book_nodes(Booking& booking, std::string_view specs, const protocol::PoolInfo& pool);

/// PBS Pro's "2:ncpus=4:mem=1gb", with its `place`. Chunks share nodes where the pool has too few.
void book_chunks(Booking& booking, std::string_view chunks, std::string_view place,
                 const protocol::PoolInfo& pool);

/// The chunks that -L's "tasks=2:lprocs=4:memory=1gb" comes to.
std::string chunks_of_tasks(std::string_view tasks);

/// Books that much of a resource that some node declares. Returns false if none does.
bool book_own_resource(posix::Needs& needs, std::string_view name, std::string_view amount,
                       const protocol::PoolInfo& pool);

}  // namespace roost::torque
