#pragma once

#include "lockstep/device/device.hpp"

namespace lockstep {

/// Starts a kernel that holds the device's stream for so long. As NCCL's do, it takes a
/// multiprocessor that no gradient can share.
void hold_stream(Device& device, double microseconds);

}  // namespace lockstep
