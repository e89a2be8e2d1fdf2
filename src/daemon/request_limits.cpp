#include "daemon/request_limits.h"

#include <algorithm>
#include <cstdint>

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>

#include "os/frames.h"

namespace roost::daemon {
namespace {

using protocol::Request;

constexpr std::size_t largest_submit = os::largest_frame, largest_other = std::size_t{16} << 20;
constexpr int most_ranges = 1'000'000;
constexpr std::size_t most_parts = 4'000'000;

enum WireType { varint, fixed64, delimited, group_start, group_end, fixed32 };

std::optional<std::string> check_size(std::size_t size, bool is_submit) {
  const std::size_t limit = is_submit ? largest_submit : largest_other;
  if (size <= limit) return std::nullopt;
  return fmt::format("{} may take {} MiB at most", is_submit ? "a submit" : "a request other than a submit",
                     limit >> 20);
}

/// At least as many as the strings and messages that parsing would make. Each takes two bytes to send, and
/// dozens to hold. A string cannot be told from a message here, so it is read as one for as far as it goes.
std::size_t count_parts(std::string_view bytes, int depth) {
  google::protobuf::io::CodedInputStream input{reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size())};
  std::size_t parts = 0;
  for (std::uint32_t tag = input.ReadTag(); tag != 0 && parts <= most_parts; tag = input.ReadTag()) {
    const std::uint32_t type = tag & 7;
    std::uint64_t number = 0;
    if (type > fixed32 || ((type == varint || type == delimited) && !input.ReadVarint64(&number))) break;
    if (type == fixed64 || type == fixed32) input.Skip(type == fixed64 ? 8 : 4);
    if (type != delimited) continue;
    const std::string_view part = bytes.substr(input.CurrentPosition()).substr(0, number);
    parts += 1 + (depth > 0 ? count_parts(part, depth - 1) : 0);
    input.Skip(static_cast<int>(part.size()));
  }
  return parts;
}

int count_ranges(const Request& request) {
  return std::max({request.list_sets().ids_size(), request.get_submissions().ids_size(),
                   request.list_jobs().selection().ranges_size(), request.act().selection().ranges_size(),
                   request.watch().selection().ranges_size(), request.explain().selection().ranges_size()});
}

}  // namespace

std::optional<std::string> check_arriving(std::size_t size, std::string_view start) {
  constexpr char submit_tag = Request::kSubmitFieldNumber << 3 | delimited;
  return check_size(size, start.empty() || start.front() == submit_tag);
}

bool has_more_parts(std::string_view message, std::size_t limit) {
  constexpr int deepest_nesting = 6;
  return message.size() > 2 * limit && count_parts(message, deepest_nesting) > limit;
}

std::optional<std::string> parse_request(const std::string& frame, Request& request) {
  if (has_more_parts(frame, most_parts))
    return fmt::format("a request may have {} parts at most, such as commands and variables", most_parts);
  if (!request.ParseFromString(frame)) return std::string{};
  if (count_ranges(request) > most_ranges)
    return fmt::format("a request may name {} sets or ranges of jobs at most", most_ranges);
  return check_size(frame.size(), request.has_submit());
}

bool is_heavy(const Request& request) {
  return !request.has_submit() && !request.has_describe_pool() && !request.has_glance();
}

}  // namespace roost::daemon
