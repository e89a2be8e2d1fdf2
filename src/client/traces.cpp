#include "client/traces.h"

#include <algorithm>
#include <cmath>

namespace roost::client {
namespace {

template <typename Number>
void add(std::optional<Number>& sum, const std::optional<Number>& more) {
  if (more) sum = sum.value_or(0) + *more;
}

double in_step(const google::protobuf::RepeatedField<float>& steps, int step) {
  return step < steps.size() ? steps[step] : 0;
}

/// For one step or two.
Reading reading_in(const protocol::Trace& trace, int first, int past_last, std::int64_t length_ms) {
  const auto per_ms = [&](const auto& amounts) {
    double sum = 0;
    for (int step = first; step < past_last; ++step) sum += in_step(amounts, step);
    return sum / static_cast<double>(length_ms);
  };
  const auto peak = [&](const auto& peaks) {
    return std::llround(std::max(in_step(peaks, first), in_step(peaks, past_last - 1)));
  };
  const auto to_thousandths = [](double number) { return std::round(number * 1000) / 1000; };
  Reading reading{.cores = to_thousandths(per_ms(trace.cpu_ms())),
                  .memory_bytes = peak(trace.memory_kib()) << 10,
                  .read_bytes_per_second = std::round(per_ms(trace.bytes_read()) * 1000),
                  .written_bytes_per_second = std::round(per_ms(trace.bytes_written()) * 1000)};
  if (!trace.gpu_ms().empty()) reading.gpus = to_thousandths(per_ms(trace.gpu_ms()));
  if (reading.gpus || !trace.gpu_memory_mib().empty())
    reading.gpu_memory_bytes = peak(trace.gpu_memory_mib()) << 20;
  return reading;
}

Trace unpack(const protocol::Trace& packed) {
  Trace trace{packed.attempt(), packed.is_live(), from_millis(packed.from()), from_millis(packed.until())};
  const std::int64_t length = packed.until() - packed.from(), step_ms = packed.step_ms();
  if (length <= 0 || step_ms <= 0) return trace;
  // A sliver of a step would show noise, so it goes with the one before.
  const auto count = static_cast<int>(std::max<std::int64_t>((length + (step_ms / 2)) / step_ms, 1));
  trace.points.reserve(count);
  for (int step = 0; step < count; ++step) {
    const std::int64_t from = step * step_ms;
    trace.points.push_back(
        {trace.from + Duration{from}, step + 1 < count ? reading_in(packed, step, step + 1, step_ms)
                                                       : reading_in(packed, step, step + 2, length - from)});
  }
  return trace;
}

}  // namespace

Reading reading_of(const protocol::Run& run) {
  Reading reading;
  const launch::Usage& usage = run.state().usage();
  if (run.state().stage() != launch::RunState::EXECUTING) return reading;
  const launch::Present& present = usage.present();
  if (usage.has_present()) reading.memory_bytes = present.memory_kib() << 10;
  if (present.has_cores()) {
    reading.cores = present.cores();
    reading.read_bytes_per_second = static_cast<double>(present.read_per_second());
    reading.written_bytes_per_second = static_cast<double>(present.written_per_second());
  }
  const protocol::GpuWatch& gpus = run.gpus();
  if (gpus.has_load()) reading.gpus = gpus.load();
  if (gpus.has_load() || gpus.memory_mib() > 0) reading.gpu_memory_bytes = gpus.memory_mib() << 20;
  return reading;
}

Reading reading_of(const protocol::JobRecord& record) {
  Reading all = reading_of(record.run());
  for (const protocol::Run& mate : record.mates()) {
    const Reading more = reading_of(mate);
    add(all.cores, more.cores);
    add(all.gpus, more.gpus);
    add(all.memory_bytes, more.memory_bytes);
    add(all.gpu_memory_bytes, more.gpu_memory_bytes);
    add(all.read_bytes_per_second, more.read_bytes_per_second);
    add(all.written_bytes_per_second, more.written_bytes_per_second);
  }
  return all;
}

std::vector<Trace> traces_of(Pool& pool, JobId job) {
  protocol::Request request;
  request.mutable_get_traces()->set_set(job.set);
  request.mutable_get_traces()->set_proc(job.proc);
  const protocol::Reply reply = pool.call(request);
  std::vector<Trace> traces;
  traces.reserve(reply.traces().traces().size());
  for (const protocol::Trace& packed : reply.traces().traces()) traces.push_back(unpack(packed));
  return traces;
}

}  // namespace roost::client
