#pragma once

#include "nn/fragment.cuh"

namespace lockstep {

/// A Row in the registers of four neighbouring threads, where a product leaves it. HostRow
/// documents the methods. Every sum is taken in one fixed order.
class QuadRow {
 public:
  static constexpr int kColumns = kMostOutputs;
  static constexpr int kHeld = kColumns / 4;

  /// A row that only pads a tile has no leader, and so no effect.
  LOCKSTEP_DEVICE explicit QuadRow(bool is_real = true) : is_real_(is_real) {}

  LOCKSTEP_DEVICE static int column(int i) { return i / 2 * 8 + fragment_column() + i % 2; }
  LOCKSTEP_DEVICE float& held(int i) { return values_[i]; }
  /// The value that `held` gives, but 0 in a row that only pads a tile.
  LOCKSTEP_DEVICE float result(int i) const { return is_real_ ? values_[i] : 0; }

  LOCKSTEP_DEVICE bool leader() const { return is_real_ && fragment_column() == 0; }

  LOCKSTEP_DEVICE float at(int wanted) const {
    float value = 0;
    LOCKSTEP_UNROLL
    for (int i = 0; i < kHeld; ++i) value = column(i) == wanted ? values_[i] : value;
    return __shfl_sync(kWholeWarp, value, wanted / 2 % 4, 4);
  }

  LOCKSTEP_DEVICE float max(int count) const {
    float top = -INFINITY;
    LOCKSTEP_UNROLL
    for (int i = 0; i < kHeld; ++i) top = within(i, count) ? fmaxf(top, values_[i]) : top;
    return across_quad(top, [](float a, float b) { return fmaxf(a, b); });
  }

  LOCKSTEP_DEVICE int argmax(int count) const {
    const float top = max(count);
    int first = count - 1;
    LOCKSTEP_UNROLL
    for (int i = kHeld - 1; i >= 0; --i) {
      first = within(i, count) && values_[i] == top ? column(i) : first;
    }
    return across_quad(first, [](int a, int b) { return ::min(a, b); });
  }

  template <class F>
  LOCKSTEP_DEVICE float sum(int count, F f) const {
    return across_quad(own_sum(count, f), [](float a, float b) { return a + b; });
  }

  /// The running sum goes through all of one thread's columns, then the next thread's.
  template <class F>
  LOCKSTEP_DEVICE int pass(int count, float level, F f) const {
    const int thread = thread_in_quad();
    const float own = own_sum(count, f);
    LOCKSTEP_UNROLL
    for (int other = 0; other < 3; ++other) {
      const float earlier = __shfl_sync(kWholeWarp, own, other, 4);
      level -= other < thread ? earlier : 0;
    }
    // The answer is the last column that the sum reaches without having passed the level.
    int last = 0;
    LOCKSTEP_UNROLL
    for (int i = 0; i < kHeld; ++i) {
      last = within(i, count) && level >= 0 ? thread * kColumns + column(i) : last;
      level -= f(column(i), values_[i]);
    }
    return across_quad(last, [](int a, int b) { return ::max(a, b); }) % kColumns;
  }

  template <class F>
  LOCKSTEP_DEVICE void set(int count, F f) {
    LOCKSTEP_UNROLL
    for (int i = 0; i < kHeld; ++i) values_[i] = within(i, count) ? f(column(i), values_[i]) : 0;
  }

 private:
  /// With a constant count, the first test decides most values when the kernel is compiled.
  LOCKSTEP_DEVICE static bool within(int i, int count) {
    return i / 2 * 8 + 8 <= count || column(i) < count;
  }

  template <class T, class Combine>
  LOCKSTEP_DEVICE static T across_quad(T value, Combine combine) {
    value = combine(value, __shfl_xor_sync(kWholeWarp, value, 1));
    return combine(value, __shfl_xor_sync(kWholeWarp, value, 2));
  }

  template <class F>
  LOCKSTEP_DEVICE float own_sum(int count, F f) const {
    float total = 0;
    LOCKSTEP_UNROLL
    for (int i = 0; i < kHeld; ++i) total += within(i, count) ? f(column(i), values_[i]) : 0;
    return total;
  }

  float values_[kHeld];
  bool is_real_;
};

}  // namespace lockstep
