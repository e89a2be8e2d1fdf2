#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "keeper/child.h"
#include "keeper/warden.h"
#include "launch/launch.pb.h"

namespace roost::keeper {

/// Starts the job's program in a new session.
///
/// Until it execs, the child shares our memory if the warden lets it, which spares both a copy and its page
/// faults. Unlike with vfork we go on meanwhile, because opening a user's file may block for ever and the run
/// must still obey orders. So this object and the program must outlive the child.
class ProgramStart {
 public:
  /// The program gets `home` as its HOME, unless it has one. See also Program.takes_nodes_home.
  ProgramStart(const launch::Program& program, const std::string& home, const Warden& warden);
  ProgramStart(const ProgramStart&) = delete;
  ProgramStart& operator=(const ProgramStart&) = delete;

  Child start();
  /// Starts another program in the same confinement and surroundings, with no streams. Nobody hears if it
  /// fails.
  pid_t start_beside(std::string path);
  /// Once the child has ended: why the program did not run, if it did not.
  std::optional<launch::Failure> failure() const;

 private:
  struct Setback;
  /// What the program gets with one folder as its HOME.
  struct Home {
    std::string path, directory;
    std::vector<std::string> entries;
    std::vector<char*> environment;
  };
  void offer_homes(const std::string& owners);
  static Setback& shared_setback();
  static int become_program(void* self);
  int give_up(launch::Failure::Step step, const std::string& path);

  const launch::Program& program_;
  const Warden& warden_;
  std::string home_entry_;
  /// See launch::output_name.
  std::string output_in_folder_, error_in_folder_;
  std::vector<char*> arguments_, environment_;
  /// If there are any, the first that the node has counts.
  std::vector<Home> homes_;
  Setback* setback_;
  bool is_beside_ = false;
  alignas(std::max_align_t) std::array<std::byte, 64 << 10> stack_;
};

}  // namespace roost::keeper
