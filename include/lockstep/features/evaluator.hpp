// Works out a program's nodes on a data set, a block of one symbol's rows at a time.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "lockstep/data/dataset.hpp"
#include "lockstep/data/timeline.hpp"
#include "lockstep/features/program.hpp"
#include "lockstep/features/series_store.hpp"

namespace lockstep {

/// Works out a program's nodes. Each value is finite or NaN, whatever the blocks and threads are.
class Evaluator {
 public:
  /// The budget of bytes for operators across symbols, which need their inputs for all rows at
  /// once. They take up to twice this, and a temporary file for the rest.
  static constexpr std::size_t kBytesAcross = 512 << 20;

  /// Works out the cross-sectional operators at once. `program` and `data` must outlive it.
  Evaluator(const Program& program, const std::vector<int>& outputs, const Dataset& data,
            int threads, std::size_t bytes_across = kBytesAcross);
  ~Evaluator();

  /// Writes the outputs for the parts' rows end to end, each row `stride` values after the one
  /// before. T is float or double.
  template <class T>
  void fill(std::span<const SymbolRows> parts, std::span<T> out, std::size_t stride) const;

 private:
  struct Schedule;
  class Block;

  void work_across(std::span<const int> outputs, std::size_t bytes);
  void work_across(std::span<const int> group, const Timeline& timeline);
  /// Calls `take(block, first output, values of some outputs)`.
  template <class Take>
  void run(const Schedule& schedule, std::span<const SymbolRows> parts, Take take) const;

  const Program& program_;
  const Dataset& data_;
  int threads_;
  SeriesStore across_;
  std::unique_ptr<const Schedule> schedule_;
};

}  // namespace lockstep
