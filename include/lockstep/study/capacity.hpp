// What fits in memory, and how many members a rank trains at once.
#pragma once

#include "lockstep/study/study_plan.hpp"

namespace lockstep {

/// Host memory that grows with the data, apart from a device's own buffers, for the largest fold.
struct HostNeeds {
  std::size_t fold = 0;     ///< To load a fold, and to keep it.
  std::size_t member = 0;   ///< To validate and to checkpoint one member.
  std::size_t scoring = 0;  ///< On the root.
  std::size_t least_on_device =
      0;  ///< That a CPU cannot do without, or that a GPU may leave on the host.
};

/// Trading goes through all symbols side by side, and from a file would read each in many pieces.
bool needs_prices_loaded(const TrainSettings& settings, const Dataset& data);

HostNeeds estimate_host_needs(const Backend& backend, const Dataset& data, const StudyPlan& plan,
                              std::span<const Split> splits);

/// Each rank makes its surrogates whole, in memory. Refuses those that cannot fit.
void check_room_for_surrogates(const Backend& backend, const Dataset& data,
                               const TrainSettings& settings);

/// Under --max-host-memory: refuses a run that needs more, and leaves the device what is over.
void keep_to_host_limit(Backend& backend, const Dataset& data, const TrainSettings& settings,
                        const HostNeeds& needs);

struct Capacity {
  int slots = 1;  ///< Threads, each with a stream and a group of members.
  int group = 1;  ///< The most members that share their launches.
  int threads_each = 1;
  int folds_kept = 1;
  bool prefetches = false;

  [[nodiscard]] int at_once() const { return slots * group; }
};

/// What one member was seen to take.
struct Footprint {
  std::size_t fold_bytes = 0;  ///< On the device, scaled to the largest fold.
  std::size_t member_bytes = 0;
  int members_that_fill = 1;
};

/// Collective over the backend's world. `members` are this rank's share of those that wait.
Capacity plan_capacity(const Backend& backend, const Dataset& data, const StudyPlan& plan,
                       const HostNeeds& needs, const Footprint& footprint, int members,
                       bool has_room);

}  // namespace lockstep
