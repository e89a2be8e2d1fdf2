#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace roost::transfer {

/// In one transfer. Links can make a small tree look endless.
inline constexpr std::size_t most_items = 2'000'000;

/// What makes two paths the same file.
using Identity = std::pair<dev_t, ino_t>;

/// What shows that a file has changed.
struct Stamp {
  static Stamp of(const struct stat& status);
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0, changed_ns = 0;
};

struct Item {
  enum class Kind { file, folder, link };
  std::string source;
  Kind kind = Kind::file;
  mode_t mode = 0;
  Identity identity;
  Stamp stamp;
  std::string target;  // Of a link.
};

/// What an entry of a transfer list arrives as. Empty if only the contents of a folder are meant.
std::string name_of(const std::string& entry, bool preserve_relative_paths);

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

  /// A folder by its relative path, without its contents. Nothing if there is no such folder.
  void add_empty(const std::string& path);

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
