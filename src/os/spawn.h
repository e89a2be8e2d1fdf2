#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace roost::os {

/// The path of a program that is installed beside this one.
std::string sibling_program(std::string_view name);

/// The null-terminated array that exec wants. It points into `words`.
template <typename Words>
std::vector<char*> exec_array(const Words& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// Starts a program in a session of its own, as nobody's child. It gets the two descriptors as its standard
/// input and error, where -1 is /dev/null.
void spawn_detached(const std::vector<std::string>& command, int input, int error);

/// Opens /dev/null on those of descriptors 0 to 2 that are closed, so that no socket or file lands there.
void fill_standard_descriptors();

/// Closes all but 0 to 2.
void close_descriptors();

void unblock_signals();

/// For a daemon's first lines: drops what it got from the shell that happened to start it. That is
/// descriptors, signal settings, the working folder, the umask, CPU affinity, scheduling classes, and such
/// limits as it may raise.
void shed_inheritance();

}  // namespace roost::os
