#include "transfer/offering.h"

#include <fcntl.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "os/error.h"
#include "protocol/staging.h"
#include "transfer/entries.h"
#include "transfer/inputs.h"
#include "transfer/streams.h"

namespace roost::transfer {
namespace {

using namespace std::chrono_literals;
using protocol::Stream;

/// Only an open file's status is fresh on NFS.
struct stat fresh_status(const std::string& path) {
  struct stat status{};
  os::check(::fstat(os::File{path, O_RDONLY | O_NONBLOCK | O_NOCTTY}.fd(), &status), "stat", path);
  return status;
}

Item standard_input(const std::string& path) {
  const struct stat status = fresh_status(path);
  if (S_ISREG(status.st_mode))
    return {.source = path, .identity = {status.st_dev, status.st_ino}, .stamp = Stamp::of(status)};
  errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
  os::throw_errno("open", path);
}

std::uint64_t version_of(const Item& item) {
  const std::array<std::uint64_t, 5> facts{item.identity.first, item.identity.second, item.stamp.size,
                                           static_cast<std::uint64_t>(item.stamp.modified_ns),
                                           static_cast<std::uint64_t>(item.stamp.changed_ns)};
  return XXH3_64bits(facts.data(), sizeof facts);
}

/// A second change within one tick of the file system's clock leaves the version as it is. So we let that
/// tick pass before we read what a node will keep under it.
void let_the_clock_tick(const std::vector<Item>& items) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  std::chrono::nanoseconds wait = 0s;
  for (const Item& item : items) {
    const std::chrono::nanoseconds changed_at{item.stamp.changed_ns};
    const std::chrono::nanoseconds tick = changed_at % 1s == 0s ? 2000ms : 20ms;
    if (item.kind == Item::Kind::file && changed_at > now - tick && changed_at < now + tick)
      wait = std::max(wait, tick);
  }
  std::this_thread::sleep_for(wait);
}

}  // namespace

Offering::Offering(Line& line, const protocol::TransferPlan& plan, const wire::Begin& begin)
    : line_{line}, plan_{plan}, versions_count_{plan.inputs_recur() || begin.has_cache()} {
  wire::Offer offer;
  offer.set_inputs_recur(plan.inputs_recur());
  try {
    if (begin.wants_inputs() && !plan.stays_in_place()) {
      make_folders_of_streams(plan);
      for (auto& [name, input] : list_inputs(plan)) {
        if (versions_count_ && input.item.kind == Item::Kind::file)
          input.item.stamp = Stamp::of(fresh_status(input.item.source));
        wire::Entry entry = to_entry(name, input.item);
        entry.set_is_saved(input.is_saved);
        add(std::move(entry), std::move(input.item));
      }
    }
    open_streams(begin, offer);
  } catch (const std::system_error& error) {
    *offer.mutable_fault() = to_fault(error);
  }
  line.send(offer);
  if (offer.has_fault()) return;
  if (plan.inputs_recur()) let_the_clock_tick(items_);
  for (const wire::Entry& entry : std::exchange(entries_, {})) line.send(entry);
  line.send(wire::Entry{});
}

void Offering::open_streams(const wire::Begin& begin, wire::Offer& offer) {
  for (const Stream stream : protocol::all_streams) {
    const auto number = static_cast<std::uint32_t>(stream);
    const std::string& path = home_of(plan_, stream);
    if (path.empty() || std::ranges::count(begin.streams(), number) == 0) continue;
    try {
      if (stream == Stream::input) {
        Item item = standard_input(path);
        wire::Entry entry = to_entry(path, item);
        entry.set_is_standard_input(true);
        add(std::move(entry), std::move(item));
      } else {
        wire::Spool& spool = *offer.add_spools();
        spool.set_stream(number);
        spool.set_base(open_stream(path, plan_.keep_earlier_output()));
      }
    } catch (const std::system_error& error) {
      offer.set_unopened(number);
      throw std::system_error{error.code(), path};
    }
  }
}

void Offering::add(wire::Entry entry, Item item) {
  entry.set_version(version_of(item));
  entries_.push_back(std::move(entry));
  items_.push_back(std::move(item));
}

void Offering::send(const wire::Want& want) {
  for (const std::uint32_t number : want.entries()) {
    if (number >= items_.size() || items_[number].kind != Item::Kind::file || wanted_.size() == items_.size())
      throw LineBroken{"a file was asked for that was not offered"};
    wanted_.push_back(number);
  }
  // The node reads nothing while it still has more to say.
  if (want.has_more()) return;
  for (const std::uint32_t number : std::exchange(wanted_, {}))
    line_.send_file(items_[number].source, items_[number].stamp.size);
}

}  // namespace roost::transfer
