#pragma once

#include <string>

#include "daemon/backup.h"
#include "model/time.h"
#include "store/store.h"

namespace roost::daemon {

/// Readies a store that has come out of a backup for a controller of that name. The pool may have run on
/// since the backup was taken, and nothing that it did then may be done again at the same time. Returns what
/// the administrator should know.
std::string take_over(store::Store& store, const Belongings& old, const std::string& host, bool is_same_place,
                      Time now);

}  // namespace roost::daemon
