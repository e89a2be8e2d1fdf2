#include "top/errand.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "os/child.h"
#include "os/error.h"
#include "os/spawn.h"

namespace roost::top {

Errand::Errand(std::vector<std::string> words, Kind kind) : kind_{kind} {
  words.insert(words.begin(), os::sibling_program("roost"));
  os::check(::access(words.front().c_str(), X_OK), "run", words.front());
  const std::vector<char*> argv = os::exec_array(words);
  const os::File null{"/dev/null", O_RDONLY};
  os::Pipe pipe = os::make_pipe();
  std::signal(SIGCHLD, SIG_DFL);  // If our parent left it ignored, there would be no status to wait for.

  process_ = os::check(::fork(), "fork");
  if (process_ == 0) {
    ::dup2(null.fd(), STDIN_FILENO);
    ::dup2(pipe.write_end.fd(), STDOUT_FILENO);
    ::dup2(pipe.write_end.fd(), STDERR_FILENO);
    ::setsid();
    if (kind == Kind::view) ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::execv(argv.front(), argv.data());
    ::_exit(127);
  }
  output_ = std::move(pipe.read_end);
  ::fcntl(output_.fd(), F_SETFL, O_NONBLOCK);
}

Errand::~Errand() {
  // A process that hangs in a file system may take long to die, so a later errand collects it.
  static std::vector<pid_t> dying;
  if (!has_succeeded_ && kind_ == Kind::view) {
    ::kill(process_, SIGKILL);
    dying.push_back(process_);
  }
  std::erase_if(dying, [](pid_t process) { return ::waitpid(process, nullptr, WNOHANG) != 0; });
}

std::string Errand::read() {
  if (!output_) return {};
  std::string piece(std::size_t{64} << 10, '\0');
  const ssize_t length = ::read(output_.fd(), piece.data(), piece.size());
  if (length == 0) {
    output_.close();
    has_succeeded_ = os::wait_for(process_) == 0;
  }
  piece.resize(length > 0 ? static_cast<std::size_t>(length) : 0);
  return piece;
}

}  // namespace roost::top
