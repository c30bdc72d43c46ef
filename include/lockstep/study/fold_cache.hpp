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

  /// The whole market, real or surrogate. While it is held, other folds need not make it again.
  std::shared_ptr<const Dataset> market;
  Dataset data;  ///< The market with only the features that these members learn from.
  Window training;
  Window validation;  ///< Empty for a refit.
  Window test;
  std::optional<Holdout> holdout;           ///< An agent's validation.
  std::optional<AllocatorValidation> book;  ///< An allocator's validation.
  SharedData prepared;
  Residence bars = Residence::kDevice;
  std::array<std::uint64_t, 3> digests{};  ///< Hashes of the training, validation and test windows.
};

/// Loads folds' data, on streams of its own, and keeps it while members wait for it. Where ranks
/// share a model, they must all make the same calls.
class FoldCache {
 public:
  /// Unless `has_room`, trees' bins are cut to what one trial leaves free, and no other trial has
  /// them.
  FoldCache(const Backend& backend, Markets& markets, const StudyPlan& plan,
            std::span<const Split> splits, bool has_room);

  /// Keeps up to `folds` folds. Each of `slots` slots loads on a stream of its own, with `threads`
  /// threads.
  void set_capacity(std::size_t folds, int slots, int threads);

  // Any thread may call the methods below.
  /// A member's fold, loaded if need be. Null where another rank has failed to load it.
  std::shared_ptr<const FoldData> get(const Member& member, std::size_t slot, Residence bars);
  /// Has another thread load a member's fold.
  void prefetch(const Member& member);
  /// Drops the folds of earlier stages, and of surrogates that are done. Members that hold a fold
  /// keep it.
  void forget_before(int stage);
  /// Waits for the loading thread to end, and drops all folds.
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
  std::list<Entry> entries_;  ///< The cached folds, the most recently used last.
  std::future<void> prefetching_;
};

}  // namespace lockstep
