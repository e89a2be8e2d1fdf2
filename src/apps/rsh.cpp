#include <string>
#include <vector>

#include "ranks/remote_shell.h"

int main(int argc, char** argv) {
  return roost::ranks::run_remote_shell(std::vector<std::string>{argv + 1, argv + argc});
}
