#include "transfer/receiving.h"

#include <fcntl.h>

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "protocol/staging.h"
#include "text/printable.h"
#include "transfer/entries.h"
#include "transfer/fence.h"
#include "transfer/homecoming.h"
#include "transfer/streams.h"

namespace roost::transfer {
namespace {

using protocol::Stream;
using protocol::TransferPlan;

/// The disk is set to work on a large file while the rest of it comes, so that the sync has little left to
/// do.
std::uint64_t write_behind(Line& line, int fd, const std::string& name) {
  constexpr off_t window = 8 << 20;
  off_t written = 0, started = 0;
  return line.receive_file([&](std::string_view bytes) {
    os::write_all(fd, bytes, name);
    written += std::ssize(bytes);
    for (; written - started >= window; started += window)
      ::sync_file_range(fd, started, window, SYNC_FILE_RANGE_WRITE);
  });
}

class Results {
 public:
  Results(Line& line, const TransferPlan& plan, Return returns)
      : line_{line}, plan_{plan}, fence_{plan, returns}, homecoming_{plan, returns} {}

  wire::Receipt receive(const wire::Deliver& deliver) {
    for (const wire::Spool& spool : deliver.spools()) receive_stream(spool);
    std::size_t count = 0;
    for (auto entry = line_.receive<wire::Entry>(); !entry.name().empty();
         entry = line_.receive<wire::Entry>()) {
      if (++count > most_items + 1) throw LineBroken{"more outputs were sent than a transfer may have"};
      receive_output(entry);
    }
    if (deliver.has_unlisted()) homecoming_.add_failure(to_error(deliver.unlisted()));

    attempt([&] { receipt_.set_bytes(receipt_.bytes() + homecoming_.finish()); });
    attempt([&] { tell_of_links(); });
    // A node that has hung up on us for being slow may have been served by a later call already.
    const auto may_be_there = [&] { return deliver.is_repeat() || line_.is_hung_up(); };
    for (const auto& named : streams_) attempt([&] { named.second.append(may_be_there); });
    receipt_.set_inputs_recur(plan_.inputs_recur());
    return receipt_;
  }

 private:
  template <typename Step>
  bool attempt(const Step& step) try {
    step();
    return true;
  } catch (const std::system_error& error) {
    if (!receipt_.has_fault()) *receipt_.mutable_fault() = to_fault(error);
    return false;
  }

  void receive_stream(const wire::Spool& spool) {
    const auto stream = static_cast<Stream>(spool.stream());
    if (stream != Stream::output && stream != Stream::error) throw LineBroken{"there is no such stream"};
    // All of it is read whatever happens, since the next follows with no message between.
    std::optional<ArrivingStream> arriving;
    const std::string& path = home_of(plan_, stream);
    if (!path.empty()) attempt([&] { arriving.emplace(path, spool.base()); });
    const auto add = [&](std::string_view bytes) {
      if (arriving && !attempt([&] { arriving->add(bytes); })) arriving.reset();
    };
    const bool has_come = attempt([&] { receipt_.set_bytes(receipt_.bytes() + line_.receive_file(add)); });
    if (arriving && has_come) streams_.emplace(stream, std::move(*arriving));
  }

  void receive_output(const wire::Entry& entry) try {
    const Item item = to_item(entry);
    const std::string path = fence_.admit(entry.name(), entry.known_as(), item.kind);
    if (item.kind == Item::Kind::link && !fence_.may_link(path, item.target)) {
      if (links_left_out_++ == 0) first_left_out_ = entry.name();
      return;
    }
    homecoming_.add(
        item, [&](int fd, const std::string& name) { return write_behind(line_, fd, name); }, path);
  } catch (const std::system_error& error) {
    homecoming_.add_failure(error);
  }

  /// Scripts often link to data that lies elsewhere, and that is no reason to hold a job which has done its
  /// work.
  void tell_of_links() {
    if (links_left_out_ == 0 || plan_.error().empty()) return;
    const std::string others = links_left_out_ == 1 ? "" : fmt::format(" (and {} more)", links_left_out_ - 1);
    streams_.try_emplace(carrier_of(plan_, Stream::error), plan_.error(), 0)
        .first->second.add(fmt::format(
            "roost: the link '{}'{} was not brought back, since a link from another "
            "node may not lead out of the job's folder or stand in for a file that the job names\n",
            text::printable(first_left_out_), others));
  }

  Line& line_;
  const TransferPlan& plan_;
  Fence fence_;
  Homecoming homecoming_;
  std::map<Stream, ArrivingStream> streams_;
  std::size_t links_left_out_ = 0;
  std::string first_left_out_;
  wire::Receipt receipt_;
};

}  // namespace

wire::Receipt receive_results(Line& line, const TransferPlan& plan, const wire::Deliver& deliver) {
  const Ending ending{from_wire(deliver.how()), deliver.number()};
  return Results{line, plan, deliver.has_moved() ? what_returns(plan, ending) : Return::nothing}.receive(
      deliver);
}

}  // namespace roost::transfer
