#include "transfer/named_files.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "text/strings.h"
#include "transfer/paths.h"

namespace roost::transfer {
namespace {

/// What stands between a file's name and the rest of an option or a line of shell.
constexpr std::string_view separators = " \t\n=,:;|&<>()'\"`@";

bool can_go_along(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
         ::access(path.c_str(), R_OK) == 0;
}

void add_matches(std::set<std::string>& names, const std::string& folder, const std::string& pattern) {
  const std::string prefix = folder.ends_with('/') ? folder : folder + '/';
  std::string plain;
  for (const char c : prefix) plain.append(c == '/' ? "" : "\\").push_back(c);
  glob_t found{};
  if (::glob((plain + pattern).c_str(), GLOB_NOSORT, nullptr, &found) == 0) {
    for (std::size_t i = 0; i < found.gl_pathc; ++i) {
      std::string name = normal_path(std::string_view{found.gl_pathv[i]}.substr(prefix.size()));
      if (!name.empty() && !leads_out(name)) names.insert(std::move(name));
    }
  }
  ::globfree(&found);
}

}  // namespace

std::set<std::string> named_paths(const protocol::TransferPlan& plan) {
  std::set<std::string> names, patterns;
  for (const std::string& word : plan.named()) {
    if (word.empty()) continue;
    if (std::string name = normal_path(word); !leads_out(name)) names.insert(std::move(name));
    // A lone `*` or `.` among other words is too often something else, and would take the whole folder along.
    for (const std::string_view piece : text::split(word, separators)) {
      std::string name = normal_path(piece);
      if (name.empty() || name == "*" || leads_out(name)) continue;
      if (name.find_first_of("*?[") != std::string::npos) patterns.insert(name);
      names.insert(std::move(name));
    }
  }
  for (const std::string& pattern : patterns) add_matches(names, plan.directory(), pattern);
  return names;
}

void add_named_files(Listing& listing, const protocol::TransferPlan& plan) {
  for (const std::string& name : named_paths(plan)) {
    if (can_go_along(join_path(plan.directory(), name))) {
      listing.add(name.empty() ? "." : name);
    } else if (const std::string folder = parent_path(name); !folder.empty()) {
      listing.add_empty(folder);
    }
  }
}

}  // namespace roost::transfer
