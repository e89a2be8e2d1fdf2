#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "macro/reference.h"

// $INT, $CHOICE, $Fnx and the other macro functions. $ENV is not one, but a variable with a default.
namespace roost::macro {

class Expander;

bool is_function(std::string_view function);

/// Whether the function tries this argument as the name of a macro.
bool takes_name(std::string_view function, std::size_t index, bool is_last);

std::string call_function(Expander& expander, const Reference& call);

}  // namespace roost::macro
