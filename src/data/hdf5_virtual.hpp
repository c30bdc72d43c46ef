#pragma once

#include <string>

#include "hdf5_library.hpp"

namespace lockstep {

/// HDF5 reads zeros for any part of a virtual array whose source it cannot open, so this refuses
/// such an array. `operation` begins the message.
void check_virtual_sources(hid_t set, hid_t layout, const std::string& operation);

}  // namespace lockstep
