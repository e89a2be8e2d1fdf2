#include "macro/file_parts.h"

#include <algorithm>
#include <cstddef>

#include "macro/input.h"
#include "text/strings.h"

namespace roost::macro {
namespace {

constexpr std::size_t npos = std::string_view::npos;

std::string_view unquoted(std::string_view path) {
  const bool quoted = path.size() >= 2 && path.front() == path.back() && (path[0] == '"' || path[0] == '\'');
  return quoted ? path.substr(1, path.size() - 2) : path;
}

/// `folders` is empty or ends in a separator.
std::string_view last_folders(std::string_view folders, std::ptrdiff_t count) {
  std::size_t start = folders.size();
  while (count-- > 0 && start > 0) start = folders.substr(0, start - 1).rfind('/') + 1;
  return folders.substr(start);
}

std::string select(std::string_view options, std::string_view path) {
  const auto has = [&](char option) { return options.find(option) != npos; };
  const bool wants_folders = has('p') || has('d');
  if (!wants_folders && !has('n') && !has('x')) return std::string{path};

  std::string_view folders = path.substr(0, path.rfind('/') + 1);
  const std::string_view file = path.substr(folders.size());
  const std::size_t dot = file.rfind('.');
  const std::string_view stem = dot == 0 ? file : file.substr(0, dot);
  std::string_view extension = file.substr(stem.size());

  if (has('d')) folders = last_folders(folders, std::ranges::count(options, 'd'));
  const bool wants_stem = has('n') || (has('x') && !folders.empty() && wants_folders);
  if (has('b') && !wants_stem && !folders.empty()) folders.remove_suffix(1);
  if (has('b') && !wants_stem && !extension.empty()) extension.remove_prefix(1);

  std::string result{wants_folders ? folders : ""};
  return result.append(wants_stem ? stem : "").append(has('x') ? extension : "");
}

}  // namespace

bool is_file_function(std::string_view function) {
  return function.starts_with('F') && function.find_first_not_of("fpdnxbqauwFPDNXBQAUW") == npos;
}

std::string file_parts(std::string_view options, std::string_view path, Scope& scope) {
  const std::string letters = text::lower(options);
  const auto has = [&](char option) { return letters.find(option) != npos; };

  std::string whole{unquoted(path)};
  if (has('u')) std::ranges::replace(whole, '\\', '/');
  if (has('f') && !whole.empty() && !whole.starts_with('/')) {
    whole = resolve_path(scope.working_directory(), whole);
  }
  std::string result = select(letters, whole);
  if (has('w')) std::ranges::replace(result, '/', '\\');
  if (!has('q')) return result;
  const char quote = has('a') ? '\'' : '"';
  return quote + result + quote;
}

}  // namespace roost::macro
