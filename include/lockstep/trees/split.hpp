// What a split is worth, and which of two is the better. Both back ends call these, in doubles.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "lockstep/device/device.hpp"
#include "lockstep/trees/gradient.hpp"
#include "lockstep/trees/page.hpp"

namespace lockstep {

struct SplitRule {
  GradientScale scale;
  double lambda = 0;
  double alpha = 0;
  double gamma = 0;
  double min_child_weight = 0;
  double least_gain = 1e-6;  ///< A smaller gain is taken for rounding.
  /// A child that is lighter than `min_child_weight`, down to this, is allowed for `rare_gain`.
  double rare_child_weight = HUGE_VAL;
  double rare_gain = 0;

  [[nodiscard]] LOCKSTEP_HD double weight_of(const GradientSum& sum) const {
    return static_cast<double>(sum.hessian) * scale.hessian;
  }

  /// The gradient, less the L1 penalty.
  [[nodiscard]] LOCKSTEP_HD double shrunk(const GradientSum& sum) const {
    const double gradient = static_cast<double>(sum.gradient) * scale.gradient;
    return gradient - std::clamp(gradient, -alpha, alpha);
  }

  /// A leaf's value, before the learning rate.
  [[nodiscard]] LOCKSTEP_HD double value(const GradientSum& sum) const {
    return sum.hessian > 0 ? -shrunk(sum) / (weight_of(sum) + lambda) : 0;
  }

  [[nodiscard]] LOCKSTEP_HD double score(const GradientSum& sum) const {
    return -shrunk(sum) * value(sum);
  }

  /// The gain of splitting `total` into `left` and the rest; 0 for a split that is not allowed.
  [[nodiscard]] LOCKSTEP_HD double gain(const GradientSum& left, const GradientSum& total,
                                        double total_score) const {
    const GradientSum right = total - left;
    const double lighter = weight_of(left.hessian < right.hessian ? left : right);
    if (left.hessian <= 0 || right.hessian <= 0 ||
        lighter < std::min(min_child_weight, rare_child_weight))
      return 0;
    const double gain = score(left) + score(right) - total_score;
    return gain > least_gain && gain >= gamma && (lighter >= min_child_weight || gain >= rare_gain)
               ? gain
               : 0;
  }
};

enum class SplitKind : std::int16_t { kThreshold, kOneCategory, kPartition };

/// One of a tree's columns.
struct Slot {
  std::int32_t column = 0;
  std::int32_t offset = 0;  ///< Where the slot's first bin lies in a node's histogram.
  std::int16_t bins = 0;
  SplitKind kind = SplitKind::kThreshold;
  std::uint32_t levels = 0;  ///< A bit for each level that may split on this column.
};

/// A node's split. It is all zeros for none, so that a sum over ranks gives each node its owner's.
struct NodeSplit {
  GradientSum left;
  GradientSum right;
  double gain = 0;
  std::int32_t column = 0;
  std::int16_t position = 0;  ///< For a split by threshold, the last bin that goes left.
  std::int16_t missing_goes_left = 0;
  std::array<std::uint32_t, kMaxBins / 32> goes_left{};  ///< A bit for each code.

  /// The side that a code goes to: 0 for left, and 1 for right.
  [[nodiscard]] constexpr int side_of(int code) const {
    return static_cast<int>(~goes_left[code / 32] >> code % 32 & 1);
  }
  [[nodiscard]] constexpr int lighter_side() const { return right.hessian < left.hessian ? 1 : 0; }
};

/// A way to split one slot.
struct Candidate {
  GradientSum left;
  double gain = 0;
  int position = 0;
  int missing_goes_left = 0;

  /// Whether this candidate has the higher gain. Ties go to the lower position.
  [[nodiscard]] constexpr bool beats(const Candidate& other) const {
    return gain > other.gain || (gain == other.gain && position < other.position);
  }
};

/// The search of one slot of one node. Its bins stand in a row: by value, or for a partition by
/// their leaf values.
struct SlotSearch {
  SplitRule rule;
  Slot slot;
  GradientSum total;
  double total_score = rule.score(total);

  /// The key that orders categories. Any that the node lacks come first, and so go left as unknown
  /// ones do.
  [[nodiscard]] LOCKSTEP_HD double order_of(const GradientSum& bin) const {
    return bin.hessian > 0 ? rule.value(bin) : -HUGE_VAL;
  }

  /// The candidate at one bin. `running` sums the bins up to and with this one, and `present` all
  /// of them. Missing values go right unless left is better.
  [[nodiscard]] LOCKSTEP_HD Candidate at(int position, const GradientSum& own,
                                         const GradientSum& running,
                                         const GradientSum& present) const {
    if (own.hessian == 0) return {};
    const GradientSum left = slot.kind == SplitKind::kOneCategory ? present - own : running;
    Candidate best{left, rule.gain(left, total, total_score), position, 0};
    if (present.hessian == total.hessian) return best;
    // With all categories on the left, none would be listed; the same split is found turned round.
    if (slot.kind == SplitKind::kPartition && running.hessian == present.hessian) {
      return {total - present, best.gain, position, kAllCategoriesRight};
    }
    const GradientSum with_missing = left + (total - present);
    const double gain = rule.gain(with_missing, total, total_score);
    if (gain > best.gain) best = {with_missing, gain, position, 1};
    return best;
  }

  [[nodiscard]] LOCKSTEP_HD bool goes_left(const Candidate& best, int code, int position,
                                           const GradientSum& own) const {
    if (code >= slot.bins) return best.missing_goes_left != 0;
    if (best.missing_goes_left == kAllCategoriesRight) return own.hessian == 0;
    return slot.kind == SplitKind::kOneCategory ? position != best.position
                                                : position <= best.position;
  }

  /// The split that a candidate makes, with its `goes_left` still unset.
  [[nodiscard]] LOCKSTEP_HD NodeSplit split_of(const Candidate& best) const {
    return {best.left,
            total - best.left,
            best.gain,
            slot.column,
            static_cast<std::int16_t>(best.position),
            static_cast<std::int16_t>(best.missing_goes_left != 0 ? 1 : 0)};
  }

  static constexpr int kAllCategoriesRight = 2;
};

/// Nodes are numbered as in a heap: the root is 1, and node n has the children 2n and 2n + 1.
struct Level {
  int depth = 0;
  NodeSplit* splits = nullptr;  ///< The splits of the whole tree, by node.
  GradientSum root;

  [[nodiscard]] constexpr int nodes() const { return 1 << depth; }
  /// The number of row lists: one for each two siblings, as only the lighter is summed from rows.
  [[nodiscard]] constexpr int lists() const { return (nodes() + 1) / 2; }
  [[nodiscard]] constexpr bool has(int node) const {
    return node == 1 || splits[node / 2].gain > 0;
  }
  [[nodiscard]] constexpr GradientSum total(int node) const {
    if (node == 1) return root;
    return node % 2 == 0 ? splits[node / 2].left : splits[node / 2].right;
  }
};

/// Finds the best split of each slot, for some of a level's nodes.
struct LevelSearch {
  Level level;
  Range own;  ///< The nodes that this rank searches, counted from the level's first.
  SplitRule rule;
  std::span<const Slot> slots;
  int most_bins = 0;
  const GradientSum* histograms = nullptr;  ///< The histograms of the whole level.
  int histogram_size = 0;
  NodeSplit* candidates = nullptr;  ///< By [own node][slot].

  [[nodiscard]] constexpr int count() const { return static_cast<int>(own.size() * slots.size()); }
  [[nodiscard]] constexpr int place(int index) const {
    return static_cast<int>(own.begin + index / slots.size());
  }
  [[nodiscard]] constexpr const Slot& slot(int index) const { return slots[index % slots.size()]; }
  [[nodiscard]] constexpr bool is_open(int index) const {
    return level.has(level.nodes() + place(index)) && (slot(index).levels >> level.depth & 1) != 0;
  }
  [[nodiscard]] LOCKSTEP_HD SlotSearch search(int index) const {
    return {rule, slot(index), level.total(level.nodes() + place(index))};
  }
  [[nodiscard]] constexpr const GradientSum* bins(int index) const {
    return histograms + std::int64_t{place(index)} * histogram_size + slot(index).offset;
  }

  /// Compares two candidates of one node by gain. Ties go to the lower column.
  [[nodiscard]] static constexpr bool beats(double gain, int column, double other_gain,
                                            int other_column) {
    return gain > other_gain || (gain == other_gain && column < other_column);
  }
};

/// Writes each own node's best candidate to the level's splits.
void find_splits(Device& device, const LevelSearch& search);
void gpu_find_splits(Device& device, const LevelSearch& search);

}  // namespace lockstep
