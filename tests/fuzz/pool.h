#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "controller/controller.h"
#include "protocol/voyage.pb.h"
#include "store/store.h"
#include "submit/command_set.h"

namespace roost::fuzz {

/// The real controller and store, joined as the daemon joins them. Runs start when they are told to, and
/// end when the caller says.
class Pool {
 public:
  using Lines = std::vector<submit::CommandSet::Command>;

  /// The machine `head`, with the settings of that file. Throws macro::Error.
  explicit Pool(const std::string& settings_path);
  /// With queues, GPUs and a concurrency limit.
  Pool();

  /// Returns nothing if the answer has to wait.
  std::optional<protocol::Reply> call(const protocol::Request& request);
  void report(const protocol::AgentReport& report);
  /// One that stands by behind it starts.
  void end_run(std::uint64_t run, int exit_code);
  /// Those of `head`, the oldest first.
  std::vector<std::uint64_t> live_runs() const;
  /// Lets the controller do what is due, or as much of that as a small pool ever needs.
  void settle();
  void pass(Duration time);
  /// A new controller starts from the store.
  void restart();

  static protocol::Request submission(std::uint32_t count, Lines lines = {});
  /// Jobs that have ended, run, wait and are held.
  void fill();
  /// Whether nothing has been committed since the last call.
  bool is_unchanged() { return !std::exchange(has_committed_, false); }

  controller::Controller& controller() { return *controller_; }
  store::Store& store() { return store_; }
  const protocol::Node& node() const { return node_; }
  controller::Caller next_caller() { return controller::Caller{++callers_}; }

  controller::Asker asker{"ada", true};
  protocol::Voyage last_voyage;
  std::vector<std::string> notices;
  /// Nothing is committed while it is, so that a restart finds runs of which the store knows nothing.
  bool is_disk_stalled = false;
  Time now = from_millis(1'750'000'000'000);

 private:
  void carry_out(const controller::Effects& effects);
  /// As the keeper of `head` would.
  void obey(const std::vector<protocol::AgentOrder>& orders);
  void start(const protocol::StartRun& order, protocol::AgentReport& news);
  void look_up(const controller::Lookup& lookup);

  controller::Options options_;
  protocol::Node node_;
  store::Store store_{":memory:"};
  std::optional<controller::Controller> controller_;
  std::map<controller::Caller, protocol::Reply> replies_;
  /// All that the keeper of `head` would list, and those that stand by there, by the run that each follows.
  std::map<std::uint64_t, launch::RunState> runs_;
  std::map<std::uint64_t, std::string> warrants_;
  std::map<std::uint64_t, protocol::StartRun> standbys_;
  std::uint64_t callers_ = 0;
  bool has_committed_ = false;
};

}  // namespace roost::fuzz
