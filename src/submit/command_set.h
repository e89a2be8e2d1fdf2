#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "protocol/submission.pb.h"

namespace roost::submit {

/// A set of jobs that is given as a command line, with no submit file. It runs in the caller's folder, unless
/// `commands` names an initialdir.
struct CommandSet {
  struct Command {
    std::string name;
    /// In the submit language, so `$(Process)` and `$(Item)` work. macro::escape() makes any text plain.
    std::string text;
  };

  /// A path, absolute or from the caller's folder. This and the next two reach the job byte for byte.
  std::string program;
  std::vector<std::string> arguments;
  /// NAME=VALUE
  std::vector<std::string> environment;

  /// With an interpreter, it runs on a copy of `script`, and `program` is only what listings show.
  std::vector<std::string> interpreter;
  std::string script;
  std::vector<protocol::RunVariable> run_variables;

  /// Lines as a submit file would have them: {"request_cpus", "4"}, {"+Project", "\"x\""}.
  std::vector<Command> commands;

  /// Plain text each. Without any, there are just `count` jobs.
  std::vector<std::string> items;
  /// If there are items: the text, such as "{}", that stands for the item in the program and its arguments.
  std::string placeholder;
  /// Jobs for each item.
  std::uint32_t count = 1;
};

/// Throws std::runtime_error for too many jobs, or a zero byte in an item.
protocol::Submission to_submission(const CommandSet& set);

}  // namespace roost::submit
