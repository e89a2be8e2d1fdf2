#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "os/error.h"
#include "os/exists.h"
#include "protocol/staging.h"
#include "transfer/apart.h"
#include "transfer/fetch.h"
#include "transfer/notes.h"
#include "transfer/paths.h"
#include "transfer/sharing.h"

namespace roost::transfer {
namespace {

using protocol::Stream;
using protocol::TransferPlan;

/// A shared folder may be mounted read-only here, and a link in it may lead to one that is not shared.
bool is_usable_in_place(const std::string& path, Stream stream, const Sharing& sharing) {
  const std::string folder = parent_path(path);
  if (!sharing.is_shared(folder)) return false;
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0)
    return stream != Stream::input && ::access(folder.c_str(), W_OK) == 0;
  return S_ISREG(status.st_mode) && ::access(path.c_str(), stream == Stream::input ? R_OK : W_OK) == 0;
}

bool must_move(const TransferPlan& plan, const Sharing& sharing) {
  if (plan.stays_in_place()) return false;
  const bool lacks_program = !plan.executable().empty() && !os::exists(plan.executable());
  return plan.always_moves() || !sharing.is_shared(plan.directory()) || lacks_program;
}

/// Each has a file of its own.
std::vector<Stream> streams_of(const TransferPlan& plan) {
  std::vector<Stream> streams;
  for (const Stream stream : protocol::all_streams) {
    if (!home_of(plan, stream).empty() && carrier_of(plan, stream) == stream) streams.push_back(stream);
  }
  return streams;
}

wire::Begin what_to_fetch(const TransferPlan& plan, const Sharing& sharing) {
  wire::Begin begin;
  begin.set_wants_inputs(must_move(plan, sharing));
  for (const Stream stream : streams_of(plan)) {
    if (!is_usable_in_place(home_of(plan, stream), stream, sharing))
      begin.add_streams(static_cast<std::uint32_t>(stream));
  }
  return begin;
}

bool is_empty(const wire::Begin& begin) { return !begin.wants_inputs() && begin.streams().empty(); }

[[noreturn]] void throw_fault(const wire::Offer& offer) {
  const std::system_error error = to_error(offer.fault());
  if (!offer.has_unopened()) throw std::system_error{error};
  const auto stream = static_cast<Stream>(offer.unopened());
  throw Unopened{error.code().value(),
                 fmt::format("{}: Failed to open '{}' as standard {}: {} (errno {})",
                             stream == Stream::input ? "OPEN_INPUT" : "OPEN_OUTPUT", offer.fault().what(),
                             stream == Stream::input    ? "input"
                             : stream == Stream::output ? "output"
                                                        : "error",
                             error.code().message(), error.code().value())};
}

void link_shared_streams(const TransferPlan& plan, const wire::Begin& begin) {
  for (const Stream stream : streams_of(plan)) {
    const std::string spool = spool_of(plan, stream);
    if (std::ranges::count(begin.streams(), static_cast<std::uint32_t>(stream)) == 0)
      os::check(::symlink(home_of(plan, stream).c_str(), spool.c_str()), "write", spool);
  }
}

}  // namespace

StagedApart stage_in_apart(const TransferPlan& plan, const Caller& caller) {
  Sharing sharing{plan};
  wire::Begin begin;
  const auto needs_nothing = [&] { return is_empty(begin = what_to_fetch(plan, sharing)); };
  if (sharing.is_settled() && needs_nothing()) return {0, "NOTHING"};

  Fetch fetch{plan};
  wire::Notes notes;
  const auto talk = [&](Line& line) {
    if (!sharing.is_settled()) {
      sharing.ask(line);
      if (needs_nothing()) return;
    }
    wire::Request request = new_request();
    *request.mutable_begin() = begin;
    request.mutable_begin()->set_has_cache(InputCache{plan}.exists());
    line.send(request);
    const auto offer = line.receive<wire::Offer>();
    if (offer.has_fault()) throw_fault(offer);
    *notes.mutable_spools() = offer.spools();
    fetch.take(line, offer.inputs_recur());
  };
  caller.converse(talk, [&] {
    Sharing presumed = sharing;
    return !sharing.is_settled() && presumed.settle_by_the_past() &&
           is_empty(begin = what_to_fetch(plan, presumed));
  });
  if (is_empty(begin)) return {0, "NOTHING"};

  link_shared_streams(plan, begin);
  if (begin.wants_inputs()) fetch.sandbox().save_manifest(manifest_of(plan.scratch()));
  notes.set_has_moved(begin.wants_inputs());
  os::write_file(notes_of(plan.scratch()), notes.SerializeAsString(), 0600);
  return {fetch.bytes(), begin.wants_inputs() ? "EVERYTHING" : "STREAMS"};
}

}  // namespace roost::transfer
