#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "os/file.h"
#include "submit_host.h"
#include "temporary_folder.h"
#include "text/strings.h"
#include "transfer/apart.h"
#include "transfer/staging.h"

namespace roost::transfer {

namespace fs = std::filesystem;
using protocol::TransferPlan;

inline constexpr Ending success{Ending::How::exited, 0};
inline constexpr Ending stopped{Ending::How::stopped};

enum class Where { at_home, apart };

/// One run, staged between the folders `home` and `scratch`.
struct Staged {
  explicit Staged(Where place) : where{place} {
    plan.set_directory(root / "home");
    plan.set_scratch(root / "scratch");
    plan.set_checkpoint(root / "spool/checkpoint");
    plan.set_always_moves(true);
    plan.set_cache(root / "cache");
    fs::create_directory(plan.directory());
    fresh_scratch();
  }

  void fresh_scratch() const {
    fs::remove_all(plan.scratch());
    fs::remove_all(root / "scratch.staging");
    fs::create_directory(root / "scratch.staging");
    make("scratch/.job.ad scratch/.machine.ad");
    fs::create_directory(root / "scratch/tmp");
  }

  /// Each file holds its own path.
  void make(std::string_view paths) const {
    for (const std::string_view path : text::split(paths)) root.write(path, path);
  }

  std::string read(std::string_view path) const { return os::read_file(root / path); }

  /// All but folders and the two ads, sorted.
  std::string files(std::string_view folder) const {
    std::set<std::string> names;
    for (const auto& entry : fs::recursive_directory_iterator{root / folder}) {
      if (fs::is_directory(entry.symlink_status()) || entry.path().extension() == ".ad") continue;
      names.insert(entry.path().lexically_relative(root / folder));
    }
    return text::join(names, " ");
  }

  std::uint64_t in(std::string_view inputs = "") {
    for (const std::string_view input : text::split(inputs)) plan.add_inputs(std::string{input});
    if (where == Where::at_home) return stage_in(plan, root / "manifest");
    const StagedApart staged = stage_in_apart(plan, host.caller(plan));
    apart = staged.apart;
    return staged.bytes;
  }

  void list_outputs(std::string_view outputs) {
    plan.set_lists_outputs(true);
    for (const std::string_view output : text::split(outputs)) plan.add_outputs(std::string{output});
  }

  void remap(const char* from, const char* to) {
    TransferPlan::Remap& added = *plan.add_remaps();
    added.set_from(from);
    added.set_to(to);
  }

  std::uint64_t out(Ending ending = success) {
    return where == Where::at_home ? stage_out(plan, root / "manifest", ending)
                                   : stage_out_apart(plan, host.caller(plan), ending);
  }

  Where where;
  TemporaryFolder root;
  TransferPlan plan;
  SubmitHost host;
  std::string apart;
};

/// "errno: message"
template <typename Step>
std::string failure(const Step& step) {
  try {
    step();
    return "none";
  } catch (const std::system_error& error) {
    return std::to_string(error.code().value()) + ": " + error.what();
  }
}

}  // namespace roost::transfer
