// What a learner hands to its networks. The same `__host__ __device__` code runs on either back
// end.
//
// A ForwardTask takes items through one network, for one step or many:
//   Item load(int index)                     the item's state, which stays in registers
//   Input input(const Item&)                 what the network sees next
//   Cue cue(const Item&, int step)           what `read` needs of the item
//   Reading read(const Cue&, const Row&)     what `advance` needs of the outputs
//   void advance(Item&, int step, Reading)   the only one that may write to memory
// A forward task with `kPaired` shows each input to a second network of that shape too, and its
// `read` takes both Rows. The kernel before it must not have written the second's weights. Where
// it has `is_early` set, the second network runs while the update before it is still under way, so
// `load`, `input` and `cue` must not read what that writes.
//
// An Objective gives the gradient of a minibatch for kNetworks networks with one input:
//   int pick(int lane, int row)           the index of a sample
//   Input input(int index)                these two must not read what the kernel before wrote
//   Sample sample(int index)
//   void differentiate(int network, const Sample&, Row&)   outputs become d loss / d outputs
//
// A Row is one sample's outputs. On a GPU four threads share it and all run the code, so every
// thread must make the same calls on it, and only its `leader()` may write to memory.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <span>

#include "lockstep/core/fixed_point.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/nn/matrix.hpp"

namespace lockstep {

inline constexpr int kMaxExtras = 8;

struct Input {
  std::int32_t row = 0;  ///< The index of a row of the feature table.
  std::array<float, kMaxExtras> extras{};
};

template <class ForwardTask>
concept PairedTask = ForwardTask::kPaired;

/// The base of a forward task of one step, whose items are their indices.
struct SingleStep {
  using Item = int;

  [[nodiscard]] LOCKSTEP_HD static Item load(int index) { return index; }
  [[nodiscard]] LOCKSTEP_HD static int cue(Item /*index*/, int /*step*/) { return 0; }
};

/// This rank's part of a minibatch.
struct Batch {
  int lanes = 0;
  int rows = 0;  ///< The rows in each lane.
};

/// The fixed point in which tiles' gradients are summed. Within a tile, rows are summed as floats.
using GradientUnits = FixedPoint<28, 16>;
/// kMaxLanes and kMaxBatchRows keep the tiles of a minibatch within GradientUnits::kMaxTerms.
inline constexpr int kMaxLanes = 4096;
inline constexpr int kMaxBatchRows = 1 << 22;

/// A Row on the CPU. Each method covers the first `count` columns, and calls `f(column, value)`.
/// The values are padded to whole lines, which go through `f` side by side.
class HostRow {
 public:
  explicit HostRow(std::span<float> values) : values_(values) {}

  [[nodiscard]] static bool leader() { return true; }
  [[nodiscard]] float at(int column) const { return values_[column]; }

  [[nodiscard]] float max(int count) const {
    return combine(
        count, -INFINITY, [](int, float value) { return value; },
        [](float a, float b) { return std::max(a, b); });
  }

  /// The column with the largest value; of several, the first.
  [[nodiscard]] int argmax(int count) const {
    return static_cast<int>(std::ranges::max_element(values_.first(count)) - values_.begin());
  }

  template <class F>
  [[nodiscard]] float sum(int count, F f) const {
    return combine(count, 0, f, std::plus());
  }

  /// The column at which a running sum of `f`, in an order of the row's choosing, passes `level`.
  template <class F>
  [[nodiscard]] int pass(int count, float level, F f) const {
    for (int column = 0; column < count - 1; ++column) {
      level -= f(column, values_[column]);
      if (level < 0) return column;
    }
    return count - 1;
  }

  /// Sets each of the first `count` columns to `f(column, value)`, and later columns to 0.
  template <class F>
  void set(int count, F f) {
    for (int first = 0; first < count; first += kLine) {
      Line line;
      for (int i = 0; i < kLine; ++i) {
        const float value = f(first + i, values_[first + i]);
        line[i] = first + i < count ? value : 0;
      }
      std::ranges::copy(line, &values_[first]);
    }
    std::ranges::fill(values_.subspan(round_up(count, kLine)), 0.F);
  }

 private:
  static constexpr int kLine = Matrix::kLine;
  using Line = std::array<float, kLine>;

  /// Reduces `f`'s terms with `join`: down the lines, and then by halves across them.
  template <class F, class Join>
  [[nodiscard]] float combine(int count, float none, F f, Join join) const {
    Line line;
    line.fill(none);
    for (int first = 0; first < count; first += kLine) {
      for (int i = 0; i < kLine; ++i) {
        const float term = f(first + i, values_[first + i]);
        line[i] = join(line[i], first + i < count ? term : none);
      }
    }
    for (int i = 0; i < kLine / 2; ++i) line[i] = join(line[i], line[i + kLine / 2]);
    for (int i = 0; i < kLine / 4; ++i) line[i] = join(line[i], line[i + kLine / 4]);
    return join(join(line[0], line[2]), join(line[1], line[3]));
  }

  std::span<float> values_;
};

}  // namespace lockstep
