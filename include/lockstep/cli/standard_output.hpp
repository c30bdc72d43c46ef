#pragma once

#include <string_view>

namespace lockstep {

// Standard output is for results alone, but the libraries under MPI and NCCL write warnings to it,
// some even as they are loaded.

/// Sends what anyone writes to standard output to standard error. It uses nothing that needs
/// initialising.
void divert_standard_output();
/// Undoes `divert_standard_output`, for a command that starts neither MPI nor NCCL.
void restore_standard_output();

/// Writes to the true standard output. Throws where that cannot be written.
void print_result(std::string_view text);

}  // namespace lockstep
