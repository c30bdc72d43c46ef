#pragma once

#include <future>
#include <list>
#include <mutex>
#include <optional>

#include <deque>
#include "lockstep/eval/allocator_validation.hpp"
#include "lockstep/eval/holdout.hpp"
#include "lockstep/study/markets.hpp"
#include "lockstep/study/study_plan.hpp"

namespace lockstep {

/// What the members of a fold share. It is read, normalised and binned once.
struct FoldData {
  FoldData(std::shared_ptr<const Dataset> whole, const FeatureChoice& features)
      : market(std::move(whole)), data(features.apply(*market)) {}

  std::shared_ptr<const Dataset> market;  ///< While it is held, other folds need not make it again.
  Dataset data;                           ///< With the features that these members learn from.
  Window training;
  Window validation;  ///< Without bars for a refit.
  Window test;
  std::optional<Holdout> holdout;           ///< An agent's validation.
  std::optional<AllocatorValidation> book;  ///< An allocator's validation.
  SharedData prepared;
  Residence bars = Residence::kDevice;
  std::array<std::uint64_t, 3> digests{};  ///< Of the three windows.
};

/// Loads folds' data, on streams of its own, and keeps it while members wait for it. Where ranks
/// share a model, they must all make the same calls.
class FoldCache {
 public:
  /// Without room, trees' bins are cut to what one trial leaves free, and no other trial has them.
  FoldCache(const Backend& backend, Markets& markets, const StudyPlan& plan,
            std::span<const Split> splits, bool has_room);

  /// Each of so many slots loads on a stream of its own, with so many threads.
  void set_capacity(std::size_t folds, int slots, int threads);

  // Any thread may call these.
  /// Null where another rank has failed to load it.
  std::shared_ptr<const FoldData> get(const Member& member, std::size_t slot, Residence bars);
  /// Has another thread load it.
  void prefetch(const Member& member);
  /// Lets go of those of earlier stages, and of surrogates that are done. Members that have them
  /// keep them.
  void forget_before(int stage);
  /// Of all, once the loading thread has ended.
  void clear();

 private:
  using Loaded = std::shared_ptr<const FoldData>;
  using Key = std::tuple<int, int, bool>;
  struct Entry {
    Key key;
    int surrogate;
    std::shared_future<Loaded> data;
  };

  [[nodiscard]] Key key_of(const Member& member) const;
  [[nodiscard]] Loaded load(const Backend& backend, const Member& member, Residence bars) const;
  void make_room();

  Backend backend_;  ///< For the loading thread, and for a probe.
  std::deque<Backend> slots_;
  Markets& markets_;
  const StudyPlan& plan_;
  std::span<const Split> splits_;
  bool has_room_;
  std::size_t capacity_ = 1;
  std::mutex mutex_;
  std::list<Entry> entries_;  ///< The one that was used last comes last.
  std::future<void> prefetching_;
};

}  // namespace lockstep
