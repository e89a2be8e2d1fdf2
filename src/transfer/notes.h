#pragma once

#include <string>

#include "os/file.h"
#include "protocol/staging.h"
#include "transfer/wire.pb.h"

// What stage-in leaves in the staging folder.
namespace roost::transfer {

inline std::string manifest_of(const std::string& scratch) {
  return protocol::staging_folder(scratch) + "/plan.manifest";
}

inline std::string notes_of(const std::string& scratch) {
  return protocol::staging_folder(scratch) + "/notes";
}

inline wire::Notes read_notes(const std::string& scratch) {
  wire::Notes notes;
  if (notes.ParseFromString(os::read_file(notes_of(scratch)))) return notes;
  throw std::system_error{EBADMSG, std::generic_category(), "read '" + notes_of(scratch) + "'"};
}

}  // namespace roost::transfer
