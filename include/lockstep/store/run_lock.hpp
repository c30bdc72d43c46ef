#pragma once

#include <optional>

#include "lockstep/config/settings.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {

/// The root's hold on a run's folder. A folder that is not there yet is made only when all input
/// has been checked.
class RunLock {
 public:
  /// Refuses a folder that is something else, or a run that is not to be resumed or replaced.
  RunLock(const World& world, const TrainSettings& asked);

  /// Creates and locks the folder, if it is not held yet. Call it on the root, before anything is
  /// written.
  void confirm();

 private:
  RunFolder folder_;
  std::optional<std::shared_ptr<void>> lock_;
};

}  // namespace lockstep
