#pragma once

#include <span>
#include <string_view>

// The commands that make jobs, serve them and change them. Each is a posix::Command.
namespace roost::torque {

int qsub(std::span<const std::string_view> arguments);

int pbsdsh(std::span<const std::string_view> arguments);

int qalter(std::span<const std::string_view> arguments);
int qmove(std::span<const std::string_view> arguments);

int qdel(std::span<const std::string_view> arguments);
int qhold(std::span<const std::string_view> arguments);
int qrls(std::span<const std::string_view> arguments);
int qsig(std::span<const std::string_view> arguments);
int qrerun(std::span<const std::string_view> arguments);

}  // namespace roost::torque
