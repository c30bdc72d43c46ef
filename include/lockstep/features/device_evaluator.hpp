#pragma once

#include "lockstep/data/dataset.hpp"
#include "lockstep/data/device_features.hpp"
#include "lockstep/features/program.hpp"

namespace lockstep {

/// Whether a device would spare the host any window of the program's features.
bool suits_device(const Program& program);

/// The program's features, with the bits that an Evaluator gives. The host works out what a GPU
/// would round differently or has no kernel for, and the device all the rest.
std::shared_ptr<const DeviceFeatures> evaluate_on_device(const Program& program,
                                                         const Dataset& data, const Device& sibling,
                                                         int threads);

}  // namespace lockstep
