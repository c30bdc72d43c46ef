// What fits in memory, and how many members a rank trains at once.
#pragma once

#include "lockstep/study/study_plan.hpp"

namespace lockstep {

/// Bytes of host memory that grow with the data, for the largest fold.
struct HostNeeds : MemoryNeeds {
  std::size_t scoring = 0;  ///< Bytes to score the tests, on the root.
};

/// Whether prices should be loaded into memory: trading goes through all symbols side by side, and
/// from a file would read each in many pieces.
bool needs_prices_loaded(const TrainSettings& settings, const Dataset& data);

HostNeeds estimate_host_needs(const Backend& backend, const Dataset& data, const StudyPlan& plan,
                              std::span<const Split> splits);

/// Each rank makes its surrogates whole, in memory. Refuses those that cannot fit.
void check_room_for_surrogates(const Backend& backend, const Dataset& data,
                               const TrainSettings& settings);

/// The device memory that each surrogate takes where its features are best made there; otherwise 0.
std::size_t surrogate_bytes_on(const Backend& backend, const Dataset& data,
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

/// The memory that one member was measured to take.
struct Footprint {
  /// Bytes of a fold's data on the device, scaled to the largest fold.
  std::size_t fold_bytes = 0;
  std::size_t member_bytes = 0;
  int members_that_fill = 1;
};

/// Decides how many members a rank trains at once. It is collective over the backend's world.
/// `members` are this rank's share of those that wait.
Capacity plan_capacity(const Backend& backend, const Dataset& data, const StudyPlan& plan,
                       const HostNeeds& needs, const Footprint& footprint, int members,
                       bool has_room);

}  // namespace lockstep
