#pragma once

#include <deque>
#include <shared_mutex>

#include "lockstep/study/capacity.hpp"
#include "lockstep/study/timings.hpp"
#include "lockstep/study/training.hpp"

namespace lockstep {

/// A rank's part in a study: it takes groups of members from the root, and trains them. Each *slot*
/// is a thread with a stream, and trains one group at a time, an iteration of all its members in
/// the same launches. Ranks that share their models have one slot each, and make the same calls.
class Worker {
 public:
  /// What `probe` measured of one member.
  struct Sample {
    Footprint footprint;
    std::string path;
    std::string remark;
    Metrics timings;
    Device::Usage usage;  ///< The device's memory use with the member in place.
    std::size_t driver_bytes = 0;
  };

  Worker(const Backend& backend, Markets& markets, const StudyPlan& plan,
         std::span<const Split> splits);

  [[nodiscard]] bool has_room() const { return has_room_; }
  /// Makes one member and checks it against its checkpoint, so that bad input is refused before any
  /// file is touched.
  Sample probe(const MemberSpec& spec, const Snapshot& checkpoint);
  /// Lets go of all that the probe has loaded.
  void forget();
  /// Trains members until the root has no more. `link` is null where another rank speaks for this
  /// one.
  void run(Link* link, const Capacity& capacity);

  /// The timings of the first slot.
  [[nodiscard]] const Timings& timings() const { return timings_.front(); }
  [[nodiscard]] std::size_t driver_bytes() const { return driver_bytes_; }

 private:
  using Group = std::vector<std::unique_ptr<Training>>;

  [[nodiscard]] const Backend& backend_of(std::size_t slot) const {
    return slots_.empty() ? backend_ : slots_[slot];
  }
  Assignment take();
  void run_slot(std::size_t slot);
  /// Makes the members of `specs` into `group`. False where a rank has no room for them.
  bool make(std::size_t slot, std::span<const MemberSpec> specs, Residence bars, Group& group);
  Group make_alone(std::size_t slot, const MemberSpec& spec);
  void train(std::size_t slot, Group group, const Assignment& assignment, std::size_t first);
  bool post(Group& group, bool only_checkpoints);
  bool close_finished(Group& group, bool stops, int threads);

  const Backend& backend_;
  const World& team_;
  const StudyPlan& plan_;
  std::span<const Split> splits_;
  bool has_room_;
  Link* link_ = nullptr;
  Capacity capacity_;
  std::deque<Backend> slots_;
  std::vector<Timings> timings_{1};
  FoldCache folds_;
  Group lone_;  ///< The probe, where it is the only member.
  /// Slots hold this shared. A slot whose members did not fit beside the others' holds it alone.
  std::shared_mutex memory_;
  bool is_alone_ = false;  ///< A member is being made with the memory to itself.
  std::atomic<bool> stops_ = false;
  std::atomic<std::size_t> driver_bytes_ = 0;
};

}  // namespace lockstep
