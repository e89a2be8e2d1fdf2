#include "os/shortcut.h"

#include <unistd.h>

#include <chrono>

#include <fmt/core.h>

namespace roost::os {

Shortcut::Shortcut(const std::string& folder)
    : path_{fmt::format("{}{:x}-{:x}", prefix, ::getpid(),
                        std::chrono::steady_clock::now().time_since_epoch().count())} {
  if (::symlink(folder.c_str(), path_.c_str()) != 0) path_.clear();
}

Shortcut::~Shortcut() {
  if (!path_.empty()) ::unlink(path_.c_str());
}

}  // namespace roost::os
