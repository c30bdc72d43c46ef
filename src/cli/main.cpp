#include <string>
#include <vector>

#include "lockstep/cli/dispatch.hpp"

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  lockstep::prepare_process(words);
  return lockstep::World::run(
      [&](const lockstep::World& world) { lockstep::run_command(world, words); });
}
