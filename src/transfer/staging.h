#pragma once

#include <cstdint>
#include <string>

#include "protocol/worker.pb.h"

// Both calls return the bytes that they moved, and throw a std::system_error that names the file.
// `manifest_path` is where the first leaves notes for the second, outside the scratch folder.
namespace roost::transfer {

struct Ending {
  enum class How { exited, killed, stopped };
  How how = How::exited;
  int number = 0;  // The exit code or the signal.
};

/// Copies the executable and the inputs into the scratch folder, and lays any checkpoint over them.
std::uint64_t stage_in(const protocol::TransferPlan& plan, const std::string& manifest_path);

/// Brings back the outputs of a run that has ended, or saves those of a stopped one as a checkpoint.
/// All that can be delivered is on disk before it returns or throws.
std::uint64_t stage_out(const protocol::TransferPlan& plan, const std::string& manifest_path, Ending ending);

}  // namespace roost::transfer
