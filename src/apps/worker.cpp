#include <string>
#include <vector>

#include "worker/commands.h"

int main(int argc, char** argv) {
  return roost::worker::run_command(std::vector<std::string>{argv + 1, argv + argc});
}
