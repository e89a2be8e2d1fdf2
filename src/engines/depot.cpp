#include "engines/depot.h"

#include <sys/stat.h>
#include <xxhash.h>

#include <stdexcept>

#include <fmt/core.h>

#include "os/error.h"
#include "os/spawn.h"
#include "text/strings.h"

namespace roost::engines {

std::string Depot::locate(Shell& shell, std::string_view wish) {
  // A prefix that changes the account may leave HOME as it was, or unset.
  constexpr std::string_view find_home =
      R"sh([ -O "${HOME-}" ] || HOME=$(getent passwd "$(id -u)" | cut -d: -f6))sh";
  if (wish.empty()) wish = "~/.cache";
  const bool is_at_home = wish == "~" || wish.starts_with("~/");
  const std::string folder = is_at_home ? fmt::format(R"("${{HOME:?}}"{})", text::shell_word(wish.substr(1)))
                                        : text::shell_word(wish);
  const Outcome found = shell.run(fmt::format(
      R"sh({}; umask 077; mkdir -p -- {} && cd -- {} && printf %s "${{PWD%/}}/roost-overflow-$(id -u)")sh",
      find_home, folder, folder));
  if (found.status != 0) {
    throw std::runtime_error{fmt::format(
        "{}\nName a folder that you may write to on the cluster with --folder.", found.complaint("mkdir"))};
  }
  // Slurm reads these in the path of a job's output as patterns, and HTCondor's job ads have no line breaks.
  if (found.output.find_first_of("%\\\n") != std::string::npos) {
    throw std::runtime_error{fmt::format(
        "the path {} has a `%`, a backslash or a line break: name another with --folder", found.output)};
  }
  return found.output;
}

Outcome Depot::run(std::string_view script, std::string_view input) {
  // It may lie in a public folder, where someone else could have made it first.
  return shell_.run(fmt::format(R"(umask 077; depot={}; mkdir -p "$depot" && cd "$depot" || exit
[ -O . ] && [ ! -h "$depot" ] || {{ printf '%s is not a folder of your own' "$depot" >&2; exit 1; }}
{})",
                                text::shell_word(outlet_.route().folder()), script),
                    input);
}

std::string Depot::local_agent() const {
  return outlet_.route().agent().empty() ? os::sibling_program("roost-pilot") : outlet_.route().agent();
}

std::int64_t Depot::agent_kib() const {
  const std::string path = local_agent();
  struct stat status{};
  os::check(::stat(path.c_str(), &status), "find the agent", path);
  if (!S_ISREG(status.st_mode) || status.st_size == 0)
    throw std::runtime_error{fmt::format("{} is no program: the agent is a build's bin/roost-pilot", path)};
  return (status.st_size + 1023) / 1024;
}

void Depot::stock_agent() {
  const std::string program = os::read_file(local_agent(), agent_kib() * 1024);
  agent_ = fmt::format("agent-{:016x}", XXH3_64bits(program.data(), program.size()));
  // The touch also keeps it from those who clear old files out of scratch space.
  const std::string claim = outlet_.tag().empty() ? "" : fmt::format("touch {}-in-use; ", outlet_.tag());
  if (run(fmt::format("{0}[ -x {1} ] && touch {1}", claim, agent_)).status == 0) return;
  run(R"(find . -maxdepth 1 \( -name 'agent-*' -mtime +30 -o -name '*.part-*' -mtime +1 \) -exec rm -f {} +)");
  upload(agent_, program, "700");
}

void Depot::upload(const std::string& name, std::string_view bytes, std::string_view mode) {
  // A lost connection looks like the end of the input, hence the count.
  const Outcome sent = run(fmt::format(R"sh(part=$(mktemp {0}.part-XXXXXX) || exit
cat >"$part" && [ $(wc -c <"$part") -eq {1} ] && chmod {2} "$part" && mv -f "$part" {0} && exit
rm -f "$part"; exit 1)sh",
                                       name, bytes.size(), mode),
                           bytes);
  if (sent.status == 0) return;
  throw std::runtime_error{
      fmt::format("cannot write to {} on the cluster: {}", outlet_.route().folder(), sent.complaint("cat"))};
}

std::string Depot::file_of(std::uint64_t allocation, std::string_view extension) const {
  return fmt::format("{}-{}.{}", outlet_.tag(), allocation, extension);
}

void Depot::store(const protocol::Ticket& ticket) {
  upload(file_of(ticket.allocation(), "ticket"), ticket.SerializeAsString(), "600");
}

std::string Depot::sweep(std::uint64_t allocation) {
  return end_of(
      run(fmt::format("tail -c 4000 {}; rm -f {}", file_of(allocation, "out"), file_of(allocation, "*")))
          .output);
}

void Depot::abandon() {
  run(fmt::format(R"(rm -f {}-*; set -- *-in-use; [ -e "$1" ] || {{ rm -f agent-*; cd /; rmdir "$depot"; }})",
                  outlet_.tag()));
}

}  // namespace roost::engines
