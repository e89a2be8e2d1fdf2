#pragma once

#include "dialects/posix/command.h"

namespace roost::torque {

std::span<const posix::Program> programs();

int pbsdsh(std::span<const std::string_view> arguments);
int pbsnodes(std::span<const std::string_view> arguments);
int qalter(std::span<const std::string_view> arguments);
int qdel(std::span<const std::string_view> arguments);
int qhold(std::span<const std::string_view> arguments);
int qmgr(std::span<const std::string_view> arguments);
int qmove(std::span<const std::string_view> arguments);
int qrerun(std::span<const std::string_view> arguments);
int qrls(std::span<const std::string_view> arguments);
int qselect(std::span<const std::string_view> arguments);
int qsig(std::span<const std::string_view> arguments);
int qstat(std::span<const std::string_view> arguments);
int qsub(std::span<const std::string_view> arguments);

}  // namespace roost::torque
