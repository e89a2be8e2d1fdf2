#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"
#include "client/pool.h"
#include "term/table.h"

// The flags that say whose jobs a command is about.
namespace roost::cli {

inline constexpr Flag user_flag{"user", "NAME", "This user's jobs; may be repeated", 'u', "owner submitter"};
inline constexpr Flag mine_flag{"mine", "", "Only your own jobs", 0, "me own"};
inline constexpr Flag all_users_flag{"all-users", "", "Every user's jobs", 0, "allusers everyone"};

enum class Whose { mine, everyones };

bool chooses_users(const Arguments& arguments);

/// Throws for a name that has neither an account nor jobs.
void require_user(client::Pool& pool, const std::string& name);

/// None is everyone. Throws as that does.
std::vector<std::string> chosen_owners(const Arguments& arguments, client::Pool& pool, Whose by_default);

/// For a column that is shown only if it is used, which it is when there may be others' jobs among the rows.
term::Cell owner_cell(const protocol::SetInfo& set, bool is_shown);

}  // namespace roost::cli
