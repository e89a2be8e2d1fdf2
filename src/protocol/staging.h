#pragma once

#include <array>
#include <string>

#include "protocol/worker.pb.h"

// Where a run keeps what its transfers need, for the agent, which says so, and the workers alike.
namespace roost::protocol {

enum class Stream { input, output, error };
inline constexpr std::array all_streams{Stream::input, Stream::output, Stream::error};

/// It lies beside the scratch folder, so that a job which empties that can still send its results back.
inline std::string staging_folder(const std::string& scratch) { return scratch + ".staging"; }

/// For the files that a start order brings along. By its name, no transfer takes it for the job's output.
inline std::string run_files_folder(const std::string& scratch) { return scratch + "/.roost-run"; }

/// The stream's path on the submit host. Empty if any node can open it as it is, as with /dev/null.
inline const std::string& home_of(const TransferPlan& plan, Stream stream) {
  return stream == Stream::input ? plan.input() : stream == Stream::output ? plan.output() : plan.error();
}

/// Output and error that go to one file are one stream.
inline Stream carrier_of(const TransferPlan& plan, Stream stream) {
  return stream == Stream::error && plan.error() == plan.output() ? Stream::output : stream;
}

/// What a run that is apart opens instead: a file that travels, or a link if the stream's folder is shared.
inline std::string spool_of(const TransferPlan& plan, Stream stream) {
  constexpr std::array names{"/input", "/output", "/error"};
  return staging_folder(plan.scratch()) + names.at(static_cast<std::size_t>(carrier_of(plan, stream)));
}

}  // namespace roost::protocol
