#pragma once

#include "client/suspect.h"

namespace roost::client {

// Habits from the shell and from word processors, in a submit file's text.
void check_words(const Suspect& job);
void check_getenv(const Suspect& job);
void check_comments(const Suspect& job);

}  // namespace roost::client
