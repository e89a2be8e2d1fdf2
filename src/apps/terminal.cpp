#include <string>
#include <vector>

#include "terminal/server.h"

int main(int argc, char** argv) {
  return roost::terminal::serve(std::vector<std::string>{argv + 1, argv + argc});
}
