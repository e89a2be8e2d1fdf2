#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

#include "macro/source.h"

namespace roost::macro {

struct Definition {
  /// As last spelled. A submit file's `+Name` is `MY.Name`.
  std::string name;
  /// Not expanded, except that a reference to the macro itself has been replaced by its earlier value.
  SourceText value;
  /// Of the name.
  Position position;
};

/// For unordered containers of macros' names, which are the same in either case.
struct NameHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view name) const;
};
struct NameEqual {
  using is_transparent = void;
  bool operator()(std::string_view a, std::string_view b) const;
};

/// Macros by name. They are listed in the order of their first definition, and stay at their address.
class Table {
 public:
  const Definition* find(std::string_view name) const;
  Definition* find(std::string_view name);

  /// Replaces an earlier definition of that name.
  const Definition& define(Definition definition);
  const Definition& define(std::string_view name, std::string_view value);

  auto begin() const { return definitions_.begin(); }
  auto end() const { return definitions_.end(); }
  std::size_t size() const { return definitions_.size(); }

 private:
  std::deque<Definition> definitions_;
  std::unordered_map<std::string, std::size_t, NameHash, NameEqual> index_;
};

}  // namespace roost::macro
