#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What `use CATEGORY : template` can name. Letter case does not count.
namespace roost::macro {

struct Template {
  std::string_view category, name;
  /// Lines of configuration. Nothing for one of HTCondor's templates that roost has no use for.
  std::optional<std::string_view> text;
};

std::optional<Template> find_template(std::string_view category, std::string_view name);
std::vector<std::string_view> template_categories();
/// Empty if there is no such category.
std::vector<std::string_view> template_names(std::string_view category);

/// Fills in a template's `$(1)`, `$(1:default)`, `$(1?)` (whether it is given), `$(1+)` (it and those after
/// it), `$(0)` (all) and `$(0#)` (how many) from arguments that are separated by commas.
std::string with_arguments(std::string_view text, std::string_view arguments);

}  // namespace roost::macro
