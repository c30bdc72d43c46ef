#pragma once

#include <span>
#include <string>

namespace lockstep {

/// Runs the command that the words after the program's name give, and returns its exit status.
int run_program(std::span<const std::string> words);

}  // namespace lockstep
