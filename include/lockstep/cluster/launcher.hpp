#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lockstep {

// What mpirun or srun has told this process, through its environment.

/// Whether a launcher has made this process, or a script that runs it, a rank.
bool is_launched();
/// Whether this process is one of several ranks.
bool has_peers();

/// Whether a launcher started this very program as a rank other than the first. It is false for a
/// command in a script that a rank runs.
bool is_later_rank();

/// An error message, where the launcher has started more ranks than have `joined`.
std::optional<std::string> launch_fault(int joined);

}  // namespace lockstep
