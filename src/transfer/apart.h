#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>

#include "protocol/worker.pb.h"
#include "transfer/calling.h"
#include "transfer/staging.h"

// Staging for a run on another node than its submit host, with the results of staging.h. The bytes that it
// counts are those that crossed the network.
namespace roost::transfer {

struct StagedApart {
  std::uint64_t bytes = 0;
  /// The name of a launch::RunState::Apart.
  std::string_view apart;
};

/// Finds out what this node shares with the submit host, and fetches the rest.
StagedApart stage_in_apart(const protocol::TransferPlan& plan, const Caller& caller);
std::uint64_t stage_out_apart(const protocol::TransferPlan& plan, const Caller& caller, Ending ending);

/// A stream that the submit host cannot open. It reads as it would if the program's start had met it.
class Unopened : public std::system_error {
 public:
  Unopened(int error_number, const std::string& text)
      : std::system_error{error_number, std::generic_category()}, text_{text} {}
  const char* what() const noexcept override { return text_.what(); }

 private:
  std::runtime_error text_;
};

}  // namespace roost::transfer
