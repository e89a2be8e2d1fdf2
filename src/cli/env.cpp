#include <unistd.h>

#include <filesystem>
#include <string>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/own_files.h"
#include "os/file.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view cell = "default";
constexpr std::string_view command_names =
    "condor_qsub pbsdsh pbsnodes qacct qalter qconf qdel qhold qhost qlogin qmgr qmod qmove qrerun qrls "
    "qrsh qselect qsig qstat qsub";

/// Each statement ends in a semicolon, since `eval` may be given them all on one line.
struct Shell {
  std::string_view name;
  std::string (*quote)(std::string_view word);
  std::string_view set, unset, put_first_on_path;
};

std::string csh_word(std::string_view word) { return text::replace_all(text::shell_word(word), "!", "\\!"); }

std::string fish_word(std::string_view word) {
  return fmt::format("'{}'", text::replace_all(text::replace_all(word, "\\", "\\\\"), "'", "\\'"));
}

constexpr Shell sh{"sh", text::shell_word, "export {}={};\n", "unset {};\n",
                   "test \"${{PATH%%:*}}\" = {0} || export PATH={0}\"${{PATH:+:$PATH}}\";\n"};
constexpr Shell csh{"csh", csh_word, "setenv {} {};\n", "unsetenv {};\n",
                    "if ( $path[1]:q != {0} ) set path = ( {0} $path:q );\n"};
constexpr Shell fish{"fish", fish_word, "set -gx {} {};\n", "set -e {};\n",
                     "test \"$PATH[1]\" = {0}; or set -gx PATH {0} $PATH;\n"};

const Shell& shell_named(std::string_view name) {
  for (const Shell* shell : {&sh, &csh, &fish}) {
    if (name == shell->name) return *shell;
  }
  if (name == "bash" || name == "zsh" || name == "ksh" || name == "dash") return sh;
  if (name == "tcsh") return csh;
  throw bad_value("shell", name, "sh, csh or fish");
}

std::string path_statement(const Shell& shell, const fs::path& root) {
  return fmt::format(fmt::runtime(shell.put_first_on_path), shell.quote((root / "bin").native()));
}

std::string to_grid_engine(const Shell& shell, const fs::path& root) {
  return fmt::format(fmt::runtime(shell.set), "SGE_ROOT", shell.quote(root.native())) +
         fmt::format(fmt::runtime(shell.set), "SGE_CELL", cell) + path_statement(shell, root);
}

std::string to_torque(const Shell& shell, const fs::path& root) {
  return fmt::format(fmt::runtime(shell.unset), "SGE_ROOT") +
         fmt::format(fmt::runtime(shell.unset), "SGE_CELL") + path_statement(shell, root);
}

// Many shells may start at once, while jobs use the folder. So nothing in it is ever missing or half written.

fs::path draft_of(const fs::path& path) { return fmt::format("{}.{}", path.native(), ::getpid()); }

void keep_link(const fs::path& link, const fs::path& target) {
  if (std::error_code absent; fs::read_symlink(link, absent) == target) return;
  fs::remove(draft_of(link));
  fs::create_symlink(target, draft_of(link));
  fs::rename(draft_of(link), link);
}

void keep_file(const fs::path& file, std::string_view content) {
  if (fs::exists(file) && os::read_file(file) == content) return;
  os::write_file(draft_of(file), content);
  fs::rename(draft_of(file), file);
}

/// A folder with nothing but our commands can go first on the PATH, and hides no other program. Scripts that
/// were written for Grid Engine source the two files of settings.
fs::path make_root() {
  const fs::path root = fs::path{make_own_folder(Home::locate())} / "qsub";
  if (root.native().find_first_of(":\n") != std::string::npos) {
    throw std::runtime_error{fmt::format("{} cannot go on the PATH, as it has a colon or a line break in it",
                                         quote(root.native()))};
  }
  fs::create_directories(root / "bin");
  const fs::path program = fs::read_symlink("/proc/self/exe");
  for (const std::string_view name : text::split(command_names)) keep_link(root / "bin" / name, program);

  const fs::path common = root / cell / "common";
  fs::create_directories(common);
  keep_file(common / "settings.sh", to_grid_engine(sh, root));
  keep_file(common / "settings.csh", to_grid_engine(csh, root));
  return root;
}

int env(const Arguments& arguments) {
  if (arguments.operands().size() != 1) throw arguments.misuse("name one dialect: gridengine or torque");
  const std::string dialect = text::lower(arguments.operands().front());
  const bool is_grid_engine = dialect == "gridengine" || dialect == "sge";
  if (!is_grid_engine && dialect != "torque" && dialect != "pbs") {
    throw arguments.misuse(
        fmt::format("the dialects are gridengine and torque, not {}", quote(arguments.operands().front())));
  }
  const Shell& shell = shell_named(arguments.value("shell").value_or("sh"));
  fmt::print("{}", (is_grid_engine ? to_grid_engine : to_torque)(shell, make_root()));
  return 0;
}

constexpr Flag flags[] = {{"shell", "NAME", "Write for sh (the default; also bash and zsh), csh or fish"}};

constexpr Example examples[] = {
    {"eval \"$(roost env gridengine)\"", "Make qsub and qstat Grid Engine's in this shell"},
    {"eval \"$(roost env torque)\"", "Make them Torque's again"},
    {"eval \"`roost env --shell csh gridengine`\"", "In csh or tcsh"},
    {"roost env --shell fish gridengine | source", "In fish"},
};

}  // namespace

constexpr Command env_command{
    .name = "env",
    .elsewhere = "environment settings dialect activate shellenv",
    .summary = "Switch a shell between Torque's and Grid Engine's qsub",
    .operands = "[gridengine | torque]",
    .description =
        "Prints commands for your shell to run. qsub, qstat and the other names that both systems have are "
        "Grid Engine's while SGE_ROOT is set, and otherwise Torque's. Either way a folder with roost's "
        "commands alone goes first on the PATH, so they win over another system's. The pool is not started.",
    .flags = flags,
    .examples = examples,
    .run = env,
};

}  // namespace roost::cli
