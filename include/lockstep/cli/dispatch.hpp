#pragma once

#include <span>
#include <string>

#include "lockstep/cluster/world.hpp"

namespace lockstep {

/// Before MPI starts, since a signal may come at any time.
void prepare_process(std::span<const std::string> words);

/// `words` are the arguments after the program's name.
void run_command(const World& world, std::span<const std::string> words);

}  // namespace lockstep
