#include "keeper/program_start.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>

#include <fmt/core.h>

#include "launch/process_state.h"
#include "launch/stream_names.h"
#include "os/error.h"
#include "os/spawn.h"

namespace roost::keeper {
namespace {

using launch::Failure;

constexpr int could_not_run = 127;

bool redirect(int target, const std::string& path, int flags) {
  const os::File file{::open(path.c_str(), flags | O_NOCTTY | O_CLOEXEC, 0666)};
  return file && ::dup2(file.fd(), target) >= 0;
}

/// `in_folder` may be empty.
bool redirect(int target, const std::string& path, const std::string& in_folder, int flags) {
  return redirect(target, path, flags) ||
         (errno == EISDIR && !in_folder.empty() && redirect(target, in_folder, flags));
}

/// `start` is a variable's name and its `=`.
std::string value_in(const launch::Program& program, std::string_view start) {
  for (const std::string& entry : program.environment()) {
    if (entry.starts_with(start)) return entry.substr(start.size());
  }
  return {};
}

std::string_view without_last_slashes(std::string_view path) {
  return path.substr(0, path.find_last_not_of('/') + 1);
}

}  // namespace

/// Why the child did not get as far as the program. It lies in a page that a forked child shares too.
struct ProgramStart::Setback {
  Failure::Step step;
  const std::string* path;
  int error_number;
};

/// One serves all of a supervisor's runs, since no child of one is left when the next starts.
ProgramStart::Setback& ProgramStart::shared_setback() {
  static void* const page = [] {
    void* mapped =
        ::mmap(nullptr, sizeof(Setback), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) os::throw_errno("mmap");
    return mapped;
  }();
  return *new (page) Setback{};
}

ProgramStart::ProgramStart(const launch::Program& program, const std::string& home, const Warden& warden)
    : program_{program},
      warden_{warden},
      home_entry_{"HOME=" + home},
      arguments_{os::exec_array(program.arguments())},
      environment_{os::exec_array(program.environment())},
      setback_{&shared_setback()} {
  arguments_.insert(arguments_.begin(), const_cast<char*>(program.path().c_str()));
  if (std::ranges::none_of(program.environment(),
                           [](const std::string& entry) { return entry.starts_with("HOME="); }))
    environment_.insert(environment_.begin(), home_entry_.data());
  const auto take_path = [&](const char* variable, const std::string& folder) {
    const std::string start = fmt::format("{}=", variable), name = value_in(program, start);
    std::erase_if(environment_, [&](const char* entry) {
      return entry != nullptr && std::string_view{entry}.starts_with(start);
    });
    return name.empty() ? name : fmt::format("{}/{}", folder, name);
  };
  output_in_folder_ = take_path(launch::output_name, program.output());
  error_in_folder_ = take_path(launch::error_name, program.error());
  if (program.takes_nodes_home()) offer_homes(home);
}

/// Only the child can choose, since that takes the owner's rights and may block.
void ProgramStart::offer_homes(const std::string& owners) {
  const std::string sent = value_in(program_, "HOME=");
  const bool starts_at_home = without_last_slashes(program_.directory()) == without_last_slashes(sent);
  for (const std::string& path : {sent, owners, value_in(program_, "_CONDOR_SCRATCH_DIR=")}) {
    Home& home = homes_.emplace_back();
    home.path = path;
    home.directory = starts_at_home ? path : program_.directory();
    home.entries.assign(environment_.begin(), environment_.end() - 1);
    for (std::string& entry : home.entries) {
      const bool names_start = entry.starts_with("PWD=") || entry.starts_with("_CONDOR_JOB_IWD=");
      if (entry.starts_with("HOME=") || (names_start && starts_at_home))
        entry.replace(entry.find('=') + 1, std::string::npos, path);
    }
  }
  for (Home& home : homes_) home.environment = os::exec_array(home.entries);
}

Child ProgramStart::start() {
  if (warden_.can_share_memory())
    return {
        os::check(::clone(become_program, stack_.data() + stack_.size(), CLONE_VM | SIGCHLD, this), "clone")};
  const pid_t pid = warden_.fork();
  if (pid == 0) ::_exit(become_program(this));
  return {pid};
}

pid_t ProgramStart::start_beside(std::string path) {
  const pid_t pid = warden_.fork();
  if (pid != 0) return pid;
  Setback unheard{};
  setback_ = &unheard;
  is_beside_ = true;
  arguments_ = {path.data(), nullptr};
  ::_exit(become_program(this));
}

/// Only system calls here: the heap may be the parent's. A frame that exec never returns from would also
/// leave ASan's marks.
[[gnu::no_sanitize_address]] int ProgramStart::become_program(void* self) {
  auto& start = *static_cast<ProgramStart*>(self);
  const launch::Program& program = start.program_;
  os::unblock_signals();
  ::setsid();
  *start.setback_ = {Failure::PREPARE, &program.path(), EPERM};  // It stands if the next line aborts.
  start.warden_.enter();
  *start.setback_ = {};
  launch::apply_process_state(program.state());

  const Home* home = nullptr;
  for (const Home& each : start.homes_) {
    if (home == nullptr && ::access(each.path.c_str(), X_OK) == 0) home = &each;
  }
  const std::string& directory = home != nullptr ? home->directory : program.directory();
  if (::chdir(directory.c_str()) != 0) return start.give_up(Failure::ENTER_DIRECTORY, directory);
  // Appending lets both streams, and several jobs, share one file.
  const int writing = O_WRONLY | O_CREAT | O_APPEND | (program.keep_earlier_output() ? 0 : O_TRUNC);
  if (start.is_beside_) {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::close(stream);
  } else if (!redirect(STDIN_FILENO, program.input(), O_RDONLY)) {
    return start.give_up(Failure::OPEN_INPUT, program.input());
  } else if (!redirect(STDOUT_FILENO, program.output(), start.output_in_folder_, writing)) {
    return start.give_up(Failure::OPEN_OUTPUT, program.output());
  } else if (!redirect(STDERR_FILENO, program.error(), start.error_in_folder_, writing)) {
    return start.give_up(Failure::OPEN_OUTPUT, program.error());
  }
  ::execve(start.arguments_.front(), start.arguments_.data(),
           (home != nullptr ? home->environment : start.environment_).data());
  return start.give_up(Failure::EXECUTE, program.path());
}

int ProgramStart::give_up(Failure::Step step, const std::string& path) {
  *setback_ = {step, &path, errno};
  return could_not_run;
}

/// The messages are HTCondor's, since people's scripts and searches know them.
std::optional<Failure> ProgramStart::failure() const {
  if (setback_->path == nullptr) return std::nullopt;
  const std::string& path = *setback_->path;
  const std::string cause = std::generic_category().message(setback_->error_number);
  Failure failure;
  failure.set_step(setback_->step);
  failure.set_error_number(setback_->error_number);
  const auto could_not = [&](std::string_view what, std::string_view as) {
    failure.set_message(
        fmt::format("Failed to {} '{}' as {}: {} (errno {})", what, path, as, cause, setback_->error_number));
  };
  switch (setback_->step) {
    case Failure::PREPARE: could_not("run", "its owner"); break;
    case Failure::ENTER_DIRECTORY: could_not("enter", "the working directory"); break;
    case Failure::OPEN_INPUT: could_not("open", "standard input"); break;
    case Failure::OPEN_OUTPUT:
      could_not("open", &path == &program_.output() ? "standard output" : "standard error");
      break;
    default:
      failure.set_message(
          fmt::format("Failed to execute '{}': (errno={}: '{}')", path, setback_->error_number, cause));
  }
  return failure;
}

}  // namespace roost::keeper
