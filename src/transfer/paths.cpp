#include "transfer/paths.h"

#include <filesystem>

namespace roost::transfer {

namespace fs = std::filesystem;

std::string join_path(std::string_view folder, std::string_view name) {
  if (name.empty() || name.starts_with('/') || folder.empty())
    return std::string{name.empty() ? folder : name};
  return std::string{folder}.append(folder.ends_with('/') ? "" : "/").append(name);
}

std::string parent_path(std::string_view path) { return fs::path{path}.parent_path(); }

std::string base_name(std::string_view path) { return fs::path{path}.filename(); }

std::string normal_path(std::string_view path) {
  std::string normal = fs::path{path}.lexically_normal();
  if (normal.size() > 1 && normal.ends_with('/')) normal.pop_back();
  return normal == "." ? "" : normal;
}

bool leads_out(std::string_view path) { return path.starts_with('/') || is_within(path, ".."); }

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || path[folder.size()] == '/' || folder.ends_with('/'));
}

}  // namespace roost::transfer
