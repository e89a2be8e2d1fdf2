#include "notify/errand.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <optional>
#include <system_error>
#include <thread>
#include <tuple>

#include <fmt/core.h>

#include "os/error.h"
#include "os/file.h"
#include "os/spawn.h"
#include "submit/words.h"
#include "text/strings.h"

namespace roost::notify {
namespace {

using namespace std::chrono_literals;

constexpr off_t longest_complaint = 500;

/// Not a pipe: sendmail may leave a child behind to deliver, which would keep that open, or die of its
/// closing.
os::File nameless_file() {
  std::FILE* stream = std::tmpfile();
  if (stream == nullptr) os::throw_errno("make a file in", P_tmpdir);
  os::File file{::fcntl(::fileno(stream), F_DUPFD_CLOEXEC, 0)};
  std::fclose(stream);
  return file;
}

pid_t start(const Errand& errand, const os::File& input, const os::File& output) {
  std::vector<std::string> environment;
  environment.reserve(errand.variables.size());
  for (const auto& [name, value] : errand.variables) environment.push_back(fmt::format("{}={}", name, value));
  std::vector<char*> argv = os::exec_array(errand.words), envp = os::exec_array(environment);

  const pid_t child = os::check(::fork(), "fork");
  if (child > 0) return child;
  ::setsid();
  ::dup2(input.fd(), STDIN_FILENO);
  ::dup2(output.fd(), STDOUT_FILENO);
  ::dup2(output.fd(), STDERR_FILENO);
  ::umask(errand.umask);
  if (::chdir(errand.directory.c_str()) != 0) std::ignore = ::chdir("/");
  environ = envp.data();
  ::execvp(argv.front(), argv.data());
  std::perror(argv.front());
  ::_exit(127);
}

std::optional<int> await(pid_t child, std::chrono::seconds time_limit) {
  const auto deadline = std::chrono::steady_clock::now() + time_limit;
  for (auto pause = 1ms; std::chrono::steady_clock::now() < deadline; pause = std::min(2 * pause, 200ms)) {
    if (int status = 0; ::waitpid(child, &status, WNOHANG) == child) return status;
    std::this_thread::sleep_for(pause);
  }
  ::kill(-child, SIGKILL);
  return std::nullopt;
}

}  // namespace

void run(const Errand& errand) {
  os::File output;
  pid_t child = 0;
  try {
    const os::File input = nameless_file();
    output = nameless_file();
    os::write_all(input.fd(), errand.input, "a temporary file");
    ::lseek(input.fd(), 0, SEEK_SET);
    child = start(errand, input, output);
  } catch (const std::system_error& error) {
    throw TemporaryFailure{error.what()};
  }
  const std::optional<int> status = await(child, errand.time_limit);
  if (status == 0) return;

  const std::string how = !status ? fmt::format("was killed after {} s", errand.time_limit.count())
                          : WIFSIGNALED(*status) ? "died of " + submit::signal_name(WTERMSIG(*status))
                                                 : fmt::format("exited with status {}", WEXITSTATUS(*status));
  ::lseek(output.fd(), std::max<off_t>(::lseek(output.fd(), 0, SEEK_END) - longest_complaint, 0), SEEK_SET);
  const std::string said{text::trim(os::read_all(output.fd(), longest_complaint))};
  const std::string why = fmt::format("{} {}{}{}", errand.words.front(), how, said.empty() ? "" : ": ", said);
  if (status && WIFEXITED(*status) && WEXITSTATUS(*status) == EX_TEMPFAIL) throw TemporaryFailure{why};
  throw std::runtime_error{why};
}

}  // namespace roost::notify
