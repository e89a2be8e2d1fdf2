#pragma once

#include "config/setting_value.h"
#include "config/settings.h"

// The settings that say who may use how much. The machine's resources must have been read before them.
namespace roost::config {

/// SHARE and SHARE_<user>.
void read_share(Settings& settings, const SettingValue& value);
void read_queue(Settings& settings, const SettingValue& value);
/// After the queues.
void read_default_queue(Settings& settings, const SettingValue& value);

/// <name>_LIMIT.
void read_concurrency_limit(Settings& settings, const SettingValue& value);
/// CONCURRENCY_LIMIT_DEFAULT, with or without a group.
void read_default_concurrency_limit(Settings& settings, const SettingValue& value);

}  // namespace roost::config
