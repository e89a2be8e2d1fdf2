#include "macro/table.h"

#include <utility>

#include "text/strings.h"

namespace roost::macro {

std::size_t NameHash::operator()(std::string_view name) const {
  std::size_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char c : name) hash = (hash ^ static_cast<unsigned char>(text::lower(c))) * 0x100000001b3;
  return hash;
}

bool NameEqual::operator()(std::string_view a, std::string_view b) const {
  return text::equal_ignoring_case(a, b);
}

const Definition* Table::find(std::string_view name) const {
  const auto found = index_.find(name);
  return found == index_.end() ? nullptr : &definitions_[found->second];
}

Definition* Table::find(std::string_view name) {
  return const_cast<Definition*>(std::as_const(*this).find(name));
}

const Definition& Table::define(Definition definition) {
  const auto [entry, is_new] = index_.try_emplace(definition.name, definitions_.size());
  if (is_new) return definitions_.emplace_back(std::move(definition));
  return definitions_[entry->second] = std::move(definition);
}

const Definition& Table::define(std::string_view name, std::string_view value) {
  return define({.name = std::string{name}, .value = SourceText{value}});
}

}  // namespace roost::macro
