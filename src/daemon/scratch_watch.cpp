#include "daemon/scratch_watch.h"

#include "daemon/journal.h"
#include "hardware/hardware.h"

namespace roost::daemon {
namespace {

constexpr std::int64_t ample_kib = 1 << 20;
constexpr Duration glance = std::chrono::seconds{2};

}  // namespace

ScratchWatch::ScratchWatch(Loop& loop, std::function<void(protocol::Node)> on_growth)
    : on_growth_{std::move(on_growth)}, timer_{loop, [this] { look(); }} {}

void ScratchWatch::watch(const Configured& configured) {
  describe_again_ = configured.describe_again;
  folder_ = configured.node.scratch_root();
  free_kib_ = configured.free_disk_kib;
  look_later();
}

void ScratchWatch::look() try {
  if (!describe_again_) return;
  // Each new description takes a new scheduler, so small gains are not worth one.
  if (const std::int64_t now_kib = hardware::free_disk_kib(folder_); now_kib > 2 * free_kib_) {
    free_kib_ = now_kib;
    on_growth_(describe_again_());
  }
  look_later();
} catch (const std::exception& error) {
  warn(error.what());
}

void ScratchWatch::look_later() {
  if (describe_again_ && free_kib_ < ample_kib) timer_.set(current_time() + glance);
}

}  // namespace roost::daemon
