#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace roost::transfer {

/// What makes two paths the same file.
using Identity = std::pair<dev_t, ino_t>;

struct Item {
  enum class Kind { file, folder, link };
  std::string source;
  Kind kind = Kind::file;
  mode_t mode = 0;
  Identity identity;
};

/// What a transfer list stands for: every file and folder, under the name that it has on the other side.
/// A link to a file counts as that file. Within a tree, pipes, sockets, devices and the files of other
/// transfers are left out.
class Listing {
 public:
  struct Rules {
    std::string base;  // Where relative entries start.
    bool preserve_relative_paths = false;
    bool follow_folder_links = false;   // Within trees. Otherwise they stay links, as broken ones do.
    std::set<std::string> not_in_base;  // Names that the entry `.` leaves out.
  };
  explicit Listing(Rules rules) : rules_{std::move(rules)} {}

  /// `d/e/g` is named `g`, `d` is the tree `d`, and `d/` is its contents.
  void add(const std::string& entry);

  /// A folder comes before its contents.
  const std::map<std::string, Item>& items() const { return items_; }

  /// What could not be listed. One failure does not keep the rest out.
  const std::vector<std::system_error>& failures() const { return failures_; }

 private:
  void add_listed(const std::string& entry);
  void add_contents(const Item& folder, const std::string& name, const std::set<std::string>& except);
  void add_member(const std::string& source, const std::string& name);
  void add_item(const Item& item, const std::string& name);

  Rules rules_;
  std::map<std::string, Item> items_;
  std::vector<Identity> ancestors_;
  std::vector<std::system_error> failures_;
};

}  // namespace roost::transfer
