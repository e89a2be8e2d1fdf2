#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "protocol/worker.pb.h"
#include "transfer/copy.h"
#include "transfer/manifest.h"

// The two halves of staging in, which may be on two machines. Both throw a std::system_error that names the
// file.
namespace roost::transfer {

struct Input {
  Item item;
  /// It comes from a checkpoint, and so is the job's own work.
  bool is_saved = false;
};

/// The executable and the inputs, with any checkpoint laid over them, by their names in the scratch folder.
std::map<std::string, Input> list_inputs(const protocol::TransferPlan& plan);

void make_folders_of_streams(const protocol::TransferPlan& plan);

/// A scratch folder that is being filled.
class Sandbox {
 public:
  /// What is there already is not the job's work either.
  explicit Sandbox(const std::string& scratch);

  /// Returns the bytes that it wrote.
  std::uint64_t place(const std::string& name, const Input& input, const Fill& fill);

  void save_manifest(const std::string& path) const { manifest_.save(path); }

 private:
  std::string scratch_, last_folder_;
  Manifest manifest_;
};

}  // namespace roost::transfer
