#include "ads/gangs.h"

#include <algorithm>
#include <set>

#include "ads/slot_ads.h"
#include "ads/universe.h"
#include "ads/values.h"
#include "model/codes.h"

namespace roost::ads {

Gang gang_of(const classad::Ad& job) {
  const bool is_spread = integer_of(job, gang_is_spread).value_or(0) != 0;
  // An edit cannot change the universe, but may spread a job of the usual one.
  const Universe universe = universe_of(job);
  if (universe != Universe::parallel && !(is_spread && universe == Universe::vanilla)) return {};
  const auto size = std::clamp<std::int64_t>(integer_of(job, gang_size).value_or(1), 1, largest_gang);
  return {static_cast<std::uint32_t>(size), is_spread};
}

std::vector<std::string> nodes_of(const protocol::JobRecord& record) {
  std::vector<std::string> nodes;
  std::set<std::string_view> seen;
  for (int rank = 0; rank < ranks_of(record); ++rank) {
    if (const std::string& node = run_of(record, rank).node(); seen.insert(node).second)
      nodes.push_back(node);
  }
  return nodes;
}

std::int64_t booked_by_all(const protocol::JobRecord& record, std::string_view resource) {
  std::int64_t sum = 0;
  for (int rank = 0; rank < ranks_of(record); ++rank)
    sum += amount_of(run_of(record, rank).booked(), resource);
  return sum;
}

launch::Usage usage_of(const protocol::JobRecord& record) {
  launch::Usage all = record.run().state().usage();
  for (const protocol::Run& mate : record.mates()) {
    add_usage(all, mate.state().usage());
    all.set_processes(all.processes() + mate.state().usage().processes());
  }
  return all;
}

void add_usage(launch::Usage& total, const launch::Usage& usage) {
  total.set_user_cpu_ms(total.user_cpu_ms() + usage.user_cpu_ms());
  total.set_system_cpu_ms(total.system_cpu_ms() + usage.system_cpu_ms());
  total.set_bytes_in(total.bytes_in() + usage.bytes_in());
  total.set_bytes_out(total.bytes_out() + usage.bytes_out());
  total.set_bytes_read(total.bytes_read() + usage.bytes_read());
  total.set_bytes_written(total.bytes_written() + usage.bytes_written());
  total.set_peak_memory_kib(std::max(total.peak_memory_kib(), usage.peak_memory_kib()));
  total.set_peak_threads(std::max(total.peak_threads(), usage.peak_threads()));
  total.set_gpu_ms(total.gpu_ms() + usage.gpu_ms());
  total.set_peak_gpu_memory_mib(std::max(total.peak_gpu_memory_mib(), usage.peak_gpu_memory_mib()));
  total.set_disk_kib(std::max(total.disk_kib(), usage.disk_kib()));
}

}  // namespace roost::ads
