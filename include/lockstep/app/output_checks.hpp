#pragma once

#include <filesystem>

namespace lockstep {

/// Refuses, as the place for a command's output, what is too dear to lose to a slip of the hand: a
/// data set, a checkpoint, a model, or any file that a run or a backtest has written.
void check_replaceable(const std::filesystem::path& path);

/// Refuses an output that exists and is the `input`, or lies in that folder. `what` names the
/// input.
void check_spares(const std::filesystem::path& output, const std::filesystem::path& input,
                  const char* what);

}  // namespace lockstep
