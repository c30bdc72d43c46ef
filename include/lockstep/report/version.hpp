#pragma once

#include <string>

namespace lockstep {

/// The version, and on further lines the commit, the GPU architectures and the libraries.
std::string version_text();

}  // namespace lockstep
