#include "notify/details.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <thread>

#include <fmt/core.h>

#include "cli/dag_state.h"
#include "client/dags.h"
#include "os/file.h"
#include "text/strings.h"

namespace roost::notify {
namespace {

using protocol::Notice;

constexpr std::chrono::seconds patience{10};
constexpr std::size_t most_endings = 3, most_lines = 10, most_nodes = 10;
constexpr off_t most_bytes = 8 << 10;

std::vector<std::string> last_lines(const std::string& path) {
  // To open a pipe or a device could disturb whoever else has it.
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  const os::File file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  if (!file) return {};
  ::lseek(file.fd(), std::max<off_t>(status.st_size - most_bytes, 0), SEEK_SET);
  const std::string bytes = os::read_all(file.fd(), most_bytes, path);

  std::vector<std::string> lines;
  for (std::string_view rest = bytes; !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    line = line.substr(0, line.find_last_not_of(text::blanks) + 1);
    line.remove_prefix(line.rfind('\r') + 1);  // Of a progress bar, what a terminal would show.
    if (!line.empty()) lines.push_back(text::replace_all(line, "\t", "    "));
  }
  if (lines.size() > most_lines) lines.erase(lines.begin(), lines.end() - most_lines);
  return lines;
}

void add_nodes(Details& details, const Home& home, const protocol::SetInfo& driver) {
  using cli::NodeState;
  client::Pool pool{home};
  pool.only_watch();
  cli::Jobs jobs{pool};
  const std::optional<cli::DagState> state = cli::DagState::if_known(jobs, driver);
  if (!state) return;
  const auto& nodes = state->dag().nodes;
  details.nodes = fmt::format("{}: {}", text::counted(nodes.size(), "node"), state->counts().describe());
  details.dag_file = state->options().files.front();
  for (dag::NodeIndex node = 0; node < nodes.size(); ++node) {
    const NodeState its = state->state(node);
    if ((its == NodeState::failed || its == NodeState::held) && ++details.troubled_node_count <= most_nodes)
      details.troubled_nodes.push_back(
          {nodes[node].name, std::string{cli::state_name(its)}, state->reason(node)});
  }
}

Details look_up_now(const Home& home, const Notice& notice) {
  Details details;
  const auto attempt = [](const auto& step) {
    try {
      step();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the notice is worth sending without.
    }
  };
  if (client::is_dag_driver(notice.set()) && notice.kind() != Notice::STARTED)
    attempt([&] { add_nodes(details, home, notice.set()); });
  for (const Notice::Job& job : notice.troubles()) {
    const std::string& path = telling_file(job);
    if (details.endings.size() == most_endings || job.jobs().record().starts() == 0) continue;
    attempt([&] {
      if (std::vector<std::string> lines = last_lines(path); !lines.empty())
        details.endings[path] = std::move(lines);
    });
  }
  return details;
}

}  // namespace

const std::string& telling_file(const Notice::Job& job) {
  return job.error().empty() ? job.output() : job.error();
}

Details look_up(const Home& home, const Notice& notice) {
  std::packaged_task<Details()> task{[home, notice] { return look_up_now(home, notice); }};
  std::future<Details> details = task.get_future();
  std::thread{std::move(task)}.detach();
  return details.wait_for(patience) == std::future_status::ready ? details.get() : Details{};
}

}  // namespace roost::notify
