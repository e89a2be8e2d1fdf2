// libFuzzer has main(), and calls these.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <utility>

#include <sanitizer/common_interface_defs.h>

#include "jail.h"
#include "os/file.h"
#include "os/spawn.h"
#include "target.h"
#include "text/printable.h"
#include "text/strings.h"
#include "wire.h"
#include "words.h"

namespace roost::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr const char* usage =
    "Usage: roost-fuzz                                lists the targets\n"
    "       roost-fuzz TARGET FILE [-FLAG=VALUE...]   tries one input\n"
    "       roost-fuzz TARGET FOLDER [-FLAG=VALUE...] fuzzes from FOLDER/corpus and FOLDER/dictionary, and\n"
    "                                                 leaves an input that fails in FOLDER/found\n"
    "The flags are libFuzzer's.\n";

const Target* chosen = nullptr;
/// libFuzzer closes standard error, since the commands print there.
int reports = STDERR_FILENO;

void choose(std::string_view name) {
  for (chosen = Target::last; chosen != nullptr; chosen = chosen->previous) {
    if (chosen->name == name) return;
  }
  throw std::runtime_error{fmt::format("there is no target '{}'", name)};
}

void list_targets() {
  std::set<std::string_view> names;
  for (const Target* target = Target::last; target != nullptr; target = target->previous)
    names.insert(target->name);
  fmt::print("{}\n", text::join(names, "\n"));
}

/// It follows no link, since an input might have made that.
void copy_files(const fs::path& from, const fs::path& to) {
  fs::create_directories(to);
  if (!fs::is_directory(fs::symlink_status(from))) return;
  for (const fs::directory_entry& file : fs::directory_iterator{from}) {
    if (fs::is_regular_file(file.symlink_status()))
      fs::copy_file(file, to / file.path().filename(), fs::copy_options::skip_existing);
  }
}

/// Both return libFuzzer's arguments.
std::vector<std::string> prepare_one_input(const fs::path& file) {
  enter_jail([&](const fs::path& inside) { fs::copy_file(file, inside / "input"); }, [](const fs::path&) {});
  return {fmt::format("{}/input", fuzzers_folder)};
}

std::vector<std::string> prepare_fuzzing(const fs::path& folder) {
  learn_words(os::read_file(folder / "dictionary"));
  const auto bring_in = [&](const fs::path& inside) {
    copy_files(folder / "corpus", inside / "corpus");
    fs::copy_file(folder / "dictionary", inside / "dictionary");
    fs::create_directory(inside / "found");
  };
  enter_jail(bring_in, [&](const fs::path& inside) {
    for (const char* part : {"corpus", "found"}) copy_files(inside / part, folder / part);
  });
  if (chosen->examples != nullptr) {
    for (int number = 0; const std::string& example : chosen->examples())
      os::write_file(fmt::format("{}/corpus/example-{}", fuzzers_folder, ++number), example);
  }
  return {fmt::format("-dict={}/dictionary", fuzzers_folder),
          fmt::format("-artifact_prefix={}/found/", fuzzers_folder),
          fmt::format("{}/corpus", fuzzers_folder)};
}

/// The symbolizer is a program of its own, and could not be started from within the jail.
void start_symbolizer() {
  std::array<char, 256> name;
  __sanitizer_symbolize_pc(reinterpret_cast<void*>(&::getppid), "%f", name.data(), name.size());
}

void report_exception() {
  try {
    if (const std::exception_ptr thrown = std::current_exception()) std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    fail(fmt::format("nothing has caught this: {}", error.what()));
  }
  std::abort();
}

std::vector<std::string> prepare(const std::vector<std::string>& words) {
  choose(words[1]);
  reports = ::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
  start_symbolizer();
  std::vector<std::string> arguments{words[0], "-close_fd_mask=3", "-print_funcs=0", "-detect_leaks=0",
                                     "-reload=0"};
  arguments.insert(arguments.end(), words.begin() + 3, words.end());
  for (std::string& word :
       fs::is_directory(words[2]) ? prepare_fuzzing(words[2]) : prepare_one_input(words[2]))
    arguments.push_back(std::move(word));
  std::set_terminate(report_exception);
  return arguments;
}

}  // namespace

Target::Target(std::string_view its_name, Run* its_run, Examples* its_examples) noexcept
    : name{its_name}, run{its_run}, examples{its_examples}, previous{std::exchange(last, this)} {}

void fail(std::string_view why) {
  ::dprintf(reports, "FAULT: %s\n", text::printable(why).c_str());
  std::abort();
}

void expect_same(std::string_view one, std::string_view other, std::string_view promise) {
  if (one != other) fail(fmt::format("{}: '{}' is not '{}'", promise, one, other));
}

extern "C" {

// NOLINTBEGIN(bugprone-reserved-identifier)
/// The search for leaks needs /proc and a process of its own.
const char* __asan_default_options() { return "detect_leaks=0:quarantine_size_mb=32:malloc_context_size=2"; }
const char* __ubsan_default_options() { return "print_stacktrace=1"; }
// NOLINTEND(bugprone-reserved-identifier)

int LLVMFuzzerInitialize(int* count, char*** words) try {
  if (*count < 3) {
    *count == 1 ? list_targets() : fmt::print(stderr, "{}", usage);
    std::exit(*count == 1 ? 0 : 2);
  }
  static std::vector<std::string> arguments = prepare({*words, *words + *count});
  static std::vector<char*> pointers = os::exec_array(arguments);
  *count = static_cast<int>(arguments.size());
  *words = pointers.data();
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "roost-fuzz: {}\n", error.what());
  ::_exit(2);
}

int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  tidy_up();
  chosen->run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* bytes, std::size_t size, std::size_t most, unsigned seed) {
  const std::string input{reinterpret_cast<const char*>(bytes), size};
  const std::string changed =
      chosen->examples != nullptr ? mutate_message(input, seed) : mutate_text(input, seed);
  return changed.copy(reinterpret_cast<char*>(bytes), most);
}
}

}  // namespace roost::fuzz
