#include <cstdio>
#include <exception>
#include <string_view>
#include <vector>

#include "dagman/driver.h"

int main(int argc, char** argv) try {
  return roost::dagman::run_driver(std::vector<std::string_view>{argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "roost-dag: %s\n", error.what());
  return 1;
}
