#pragma once

#include "dialects/posix/command.h"

namespace roost::gridengine {

std::span<const posix::Program> programs();

int condor_qsub(std::span<const std::string_view> words);
int qacct(std::span<const std::string_view> words);
int qalter(std::span<const std::string_view> words);
int qconf(std::span<const std::string_view> words);
int qdel(std::span<const std::string_view> words);
int qhold(std::span<const std::string_view> words);
int qhost(std::span<const std::string_view> words);
int qlogin(std::span<const std::string_view> words);
int qmod(std::span<const std::string_view> words);
int qrls(std::span<const std::string_view> words);
int qrsh(std::span<const std::string_view> words);
int qselect(std::span<const std::string_view> words);
int qstat(std::span<const std::string_view> words);
int qsub(std::span<const std::string_view> words);

}  // namespace roost::gridengine
