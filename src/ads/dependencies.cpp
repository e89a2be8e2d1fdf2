#include "ads/dependencies.h"

#include <algorithm>

#include "text/strings.h"

namespace roost::ads {
namespace {

/// The list is searched for each name that joins it. A job that reads more is taken to read anything.
constexpr std::size_t most_attributes = 500;

}  // namespace

Dependencies dependencies(const classad::Ad& ad, std::vector<std::string> attributes) {
  Dependencies found{std::move(attributes)};
  for (std::size_t i = 0; i < found.attributes.size(); ++i) {
    const classad::Expr* expr = ad.find(found.attributes[i]);
    if (expr == nullptr || expr->literal() != nullptr) continue;
    classad::References references = classad::references(*expr);
    found.reads_clock |= references.reads_clock;
    found.is_open_ended |= references.is_open_ended;
    for (auto& [scope, name] : references.attributes) {
      if (found.attributes.size() >= most_attributes) {
        found.is_open_ended = true;
        break;
      }
      const auto is_same = [&name](const std::string& known) {
        return text::equal_ignoring_case(known, name);
      };
      found.reads_target |= scope == classad::Reference::Scope::target;
      if (scope != classad::Reference::Scope::target && std::ranges::none_of(found.attributes, is_same)) {
        found.attributes.push_back(std::move(name));
      }
    }
  }
  return found;
}

}  // namespace roost::ads
