#pragma once

#include <string>
#include "lockstep/study/worker.hpp"

namespace lockstep {

/// What a dry run prints: the buffers of the member that takes the most.
std::string memory_text(const Device& device, const Worker::Sample& sample);

}  // namespace lockstep
