#include "transfer/answer.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <optional>

#include <fmt/core.h>

#include "protocol/staging.h"
#include "transfer/fence.h"
#include "transfer/notes.h"
#include "transfer/offering.h"
#include "transfer/paths.h"
#include "transfer/receiving.h"
#include "transfer/sharing.h"
#include "transfer/window.h"

namespace roost::transfer {
namespace {

using protocol::Stream;
using protocol::TransferPlan;

/// A caller that was only slow calls again.
constexpr std::chrono::minutes patience{10};

void serve_files(Line& line, const TransferPlan& plan) {
  std::optional<Probes> probes;
  std::optional<Offering> offering;
  while (true) {
    const auto request = line.receive<wire::Request>();
    probes.reset();
    ::umask(request.umask() & 0777);
    switch (request.kind_case()) {
      case wire::Request::kSurvey: line.send(probes.emplace(plan, request.survey()).marks()); break;
      case wire::Request::kBegin: offering.emplace(line, plan, request.begin()); break;
      case wire::Request::kDeliver: line.send(receive_results(line, plan, request.deliver())); break;
      case wire::Request::kWant:
        if (!offering) return;
        offering->send(request.want());
        break;
      default: return;
    }
  }
}

Window::Opener opener_for(const std::string& owner) {
  if (owner.empty()) return open_gently;
  const auto account = os::find_account(owner);
  if (!account)
    throw std::system_error{EPERM, std::generic_category(), fmt::format("{} has no account there", owner)};
  return [account](const std::string& path) { return open_if_owned(path, *account); };
}

/// Shows what a job has written so far, on its run's node or on its submit host.
class Showing {
 public:
  explicit Showing(const protocol::Brief& brief)
      : plan_{brief.transfer()}, is_at_home_{brief.scratch().empty()} {
    try {
      if (!is_at_home_) notes_ = read_notes(plan_.scratch());
    } catch (const std::system_error&) {
      // It is not apart, or it has ended and all is at home.
      notes_.set_has_moved(plan_.always_moves());
    }
  }

  wire::Peeked show(const wire::Peek& peek) {
    wire::Peeked peeked;
    try {
      const std::string path = is_at_home_         ? peek.path()
                               : peek.has_stream() ? stream(peek.stream(), peeked)
                                                   : named(peek.path());
      if (path.empty()) return peeked;
      if (windows_.size() > most_windows) windows_.clear();
      if (!windows_.contains(path)) windows_.try_emplace(path, path, opener_for(peek.owner()));
      Piece piece =
          windows_.at(path).read(peek.offset(), std::min<std::uint64_t>(peek.length(), longest_peek));
      peeked.set_is_there(piece.is_there);
      peeked.set_size(piece.size);
      peeked.set_bytes(std::move(piece.bytes));
    } catch (const std::system_error& error) {
      *peeked.mutable_fault() = to_fault(error);
    }
    return peeked;
  }

 private:
  static constexpr std::size_t most_windows = 256, longest_peek = Line::block_size - 64;

  std::string named(const std::string& name) const {
    if (is_plain_name(name)) return join_path(notes_.has_moved() ? plan_.scratch() : plan_.directory(), name);
    throw std::system_error{EPERM, std::generic_category(),
                            fmt::format("'{}' is not within the job's folder on another node", name)};
  }

  std::string stream(std::uint32_t number, wire::Peeked& peeked) const {
    const auto stream = static_cast<Stream>(number);
    if (stream != Stream::output && stream != Stream::error) return {};
    const auto carrier = static_cast<std::uint32_t>(carrier_of(plan_, stream));
    const auto spool = std::ranges::find(notes_.spools(), carrier, &wire::Spool::stream);
    if (spool == notes_.spools().end()) return {};
    peeked.set_base(spool->base());
    return spool_of(plan_, stream);
  }

  const TransferPlan& plan_;
  bool is_at_home_;
  wire::Notes notes_;
  std::map<std::string, Window> windows_;
};

}  // namespace

void answer(call::Incoming incoming) try {
  Line line{std::move(incoming.line), patience};
  if (incoming.brief.purpose() == protocol::Call::FILES) return serve_files(line, incoming.brief.transfer());
  for (Showing showing{incoming.brief};;) line.send(showing.show(line.receive<wire::Peek>()));
} catch (const LineBroken&) {
  return;  // That is how every call ends, and it is for the caller to try again.
}

}  // namespace roost::transfer
