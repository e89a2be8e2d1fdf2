#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "classad/expr.h"
#include "classad/value.h"

namespace roost::classad {

struct Attribute {
  std::string name;
  Expr expr;
};

/// Named expressions. Names keep their first spelling, and match in any letter case.
class Ad {
 public:
  Ad() = default;
  /// Look-ups fall through to `parent`, whose expressions then evaluate in this ad's scope. That is how a
  /// job's ad stands on its cluster's.
  explicit Ad(std::shared_ptr<const Ad> parent) : parent_{std::move(parent)} {}

  void set(std::string_view name, Expr expr);
  void set(std::string_view name, Value value) { set(name, Expr{std::move(value)}); }
  /// Sets every attribute of `other`, inherited ones too.
  void update(const Ad& other);
  /// Removes this ad's own attribute, if it has one; the parent's then shows again.
  bool erase(std::string_view name);

  /// Null if there is none. Good until the ad changes.
  const Expr* find(std::string_view name) const { return find(name, hash(name)); }
  /// For a name that is looked up often: hash it once.
  const Expr* find(std::string_view name, std::uint32_t name_hash) const;
  static std::uint32_t hash(std::string_view name);

  /// Own and inherited, sorted by name.
  std::vector<Attribute> attributes() const;
  /// In the order in which they were first set.
  const std::vector<Attribute>& own_attributes() const { return attributes_; }
  const std::shared_ptr<const Ad>& parent() const { return parent_; }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t position = 0;  ///< In attributes_, counting from 1; 0 marks a free slot.
  };

  std::size_t slot_for(std::string_view name, std::uint32_t name_hash) const;
  void rebuild_index(std::size_t slots);

  std::shared_ptr<const Ad> parent_;
  std::vector<Attribute> attributes_;
  std::vector<Slot> index_;  ///< Open addressing; a power of two in size, and at most half full.
};

}  // namespace roost::classad
