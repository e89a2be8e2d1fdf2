// What needs the token. overview::OwnJobs refuses the jobs of all but the user who started the server.
#include <algorithm>
#include <limits>

#include "term/width.h"
#include "web/routes.h"

namespace roost::web {
namespace {

constexpr std::size_t longest_character = 4;

bool continues_a_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

/// The bytes at the start that belong to a character which began earlier.
std::size_t broken_start(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, longest_character - 1);
  return static_cast<std::size_t>(std::ranges::find_if_not(start, continues_a_character) - start.begin());
}

/// The bytes at the end that more bytes might make a character of.
std::size_t broken_end(std::string_view bytes) {
  for (std::size_t count = 1; count < longest_character && count <= bytes.size(); ++count) {
    const std::string_view end = bytes.substr(bytes.size() - count);
    if (!continues_a_character(end.front())) return term::utf8_length(end) == 0 ? count : 0;
  }
  return 0;
}

}  // namespace

Response get_output(const Call& call, Sources& sources) {
  static constexpr std::string_view streams[] = {"stdout", "stderr"};
  const std::size_t stream = call.choice("stream", streams).value_or(0);
  const auto offset = call.number("offset", 0, std::numeric_limits<std::int64_t>::max());
  const auto limit = call.number("limit", longest_character, overview::OwnJobs::most_output);
  const JobId id = existing_job(call, sources.pool());
  const overview::Output output = sources.own_jobs().output(
      id, stream == 0 ? protocol::Stream::output : protocol::Stream::error, offset, limit.value_or(64 << 10));
  if (!output.trouble.empty()) throw Refusal{Status::unavailable, output.trouble};

  std::string_view bytes = output.bytes;
  const std::size_t skipped = offset || output.offset == 0 ? 0 : broken_start(bytes);
  bytes.remove_prefix(skipped);
  if (output.is_live || output.offset + output.bytes.size() < output.size)
    bytes.remove_suffix(broken_end(bytes));
  return Response::json(Json::object({{"id", to_string(id)},
                                      {"stream", streams[stream]},
                                      {"offset", output.offset + skipped},
                                      {"next_offset", output.offset + skipped + bytes.size()},
                                      {"size", output.size},
                                      {"is_live", Json::boolean(output.is_live)},
                                      {"text", output.path.empty() ? Json{} : Json{bytes}}}));
}

Response get_environment(const Call& call, Sources& sources) {
  const JobId id = existing_job(call, sources.pool());
  Json::Members variables;
  for (const std::string& entry : sources.own_jobs().environment(id)) {
    const std::size_t sign = entry.find('=');
    variables.emplace_back(entry.substr(0, sign), sign == std::string::npos ? "" : entry.substr(sign + 1));
  }
  return Response::json(Json::object({{"id", to_string(id)}, {"environment", Json::object(variables)}}));
}

Response act_on(const Call& call, Sources& sources, overview::Action action, bool is_set) {
  // "12.0" is a set's id only if it has one job, and must never stand for more.
  JobPattern jobs = call.jobs();
  if (!is_set) jobs.proc = existing_job(call, sources.pool()).proc;
  const std::string reason = call.text("reason");
  const overview::Acted acted =
      sources.own_jobs().act(action, jobs, reason.empty() ? "via roost web" : reason);
  return Response::json(Json::object({{"changed", acted.changed}, {"message", acted.message}}));
}

}  // namespace roost::web
