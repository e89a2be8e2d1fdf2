#include "transfer/paths.h"

#include <filesystem>

namespace roost::transfer {

namespace fs = std::filesystem;

std::string join_path(std::string_view folder, std::string_view name) {
  return name.empty() ? std::string{folder} : (fs::path{folder} / name).string();
}

std::string parent_path(std::string_view path) { return fs::path{path}.parent_path(); }

std::string base_name(std::string_view path) { return fs::path{path}.filename(); }

std::string normal_path(std::string_view path) {
  std::string normal = fs::path{path}.lexically_normal();
  if (normal.size() > 1 && normal.ends_with('/')) normal.pop_back();
  return normal == "." ? "" : normal;
}

}  // namespace roost::transfer
