#pragma once

#include <span>
#include <string_view>

// The commands that only read.
namespace roost::gridengine {

int qacct(std::span<const std::string_view> words);
int qconf(std::span<const std::string_view> words);
int qhost(std::span<const std::string_view> words);
int qselect(std::span<const std::string_view> words);
int qstat(std::span<const std::string_view> words);

}  // namespace roost::gridengine
