#include "web/assets.h"

#include <algorithm>

#include <fmt/core.h>

#include "os/embedded.h"

extern "C" const char roost_web_files[];

namespace roost::web {
namespace {

constexpr std::pair<std::string_view, std::string_view> types[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

/// One document draws all of these, and what lies below them.
constexpr std::string_view pages[] = {"/",        "/nodes", "/timeline", "/queue",
                                      "/history", "/usage", "/sets",     "/jobs"};

std::string_view type_of(std::string_view name) {
  for (const auto& [ending, type] : types) {
    if (name.ends_with(ending)) return type;
  }
  return "application/octet-stream";
}

std::string_view file_at(std::string_view path) {
  constexpr std::string_view folder = "/assets/";
  if (path == "/assets/chart.js") return "chart.min.js";
  if (path.starts_with(folder)) return path.substr(folder.size());
  if (path == "/favicon.ico") return "icon.svg";
  return std::ranges::count(pages, path.substr(0, path.find('/', 1))) > 0 ? "index.html" : "";
}

}  // namespace

Assets::Assets() {
  for (const auto& [name, content] : os::embedded_files(roost_web_files)) {
    Response file = Response::of(type_of(name), std::string{content});
    file.etag = fmt::format("\"{:x}\"", std::hash<std::string>{}(*file.body));
    files_.emplace(name, std::move(file));
  }
}

const Response* Assets::find(std::string_view path) const {
  const auto found = files_.find(file_at(path));
  return found == files_.end() ? nullptr : &found->second;
}

}  // namespace roost::web
