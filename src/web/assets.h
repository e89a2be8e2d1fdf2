#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "web/http.h"

namespace roost::web {

/// The files of src/web/pages, and Chart.js, which the build puts into the program.
class Assets {
 public:
  Assets();

  /// The file that a browser gets for the path, or null.
  const Response* find(std::string_view path) const;

 private:
  std::map<std::string, Response, std::less<>> files_;
};

}  // namespace roost::web
