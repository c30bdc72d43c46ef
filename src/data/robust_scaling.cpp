#include "lockstep/data/robust_scaling.hpp"

#include <algorithm>
#include <cmath>
#include "lockstep/core/portable.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

/// A thread gathers the columns of one cache line together.
constexpr std::int64_t kColumnsTogether = 16;

LOCKSTEP_VECTORISED void score_row(const RobustScaling& scaling, const float* values,
                                   float* scores) {
  const float* median = scaling.median.data();
  const float* scale = scaling.scale.data();
  for (std::size_t i = 0, columns = scaling.median.size(); i < columns; ++i)
    scores[i] = RobustScaling::score(values[i], median[i], scale[i]);
}

}  // namespace

RobustScaling RobustScaling::fit(std::span<const float> sample, int columns, int threads) {
  std::vector<ColumnScale> scales(columns);
  const std::int64_t together =
      std::min(kColumnsTogether, divide_up<std::int64_t>(columns, threads));
  parallel_items(threads, divide_up<std::int64_t>(columns, together), [&](std::int64_t group) {
    const std::int64_t first = group * together;
    std::vector<std::vector<float>> values(std::min(together, columns - first));
    for (std::vector<float>& own : values) own.reserve(sample.size() / columns);
    for (std::size_t at = first; at < sample.size(); at += columns) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (!std::isnan(sample[at + i])) values[i].push_back(sample[at + i] + 0.F);
      }
    }
    std::vector<float> spare;
    for (std::size_t i = 0; i < values.size(); ++i) {
      sort_floats(values[i], spare);
      scales[first + i] = ColumnScale::of(values[i]);
    }
  });
  return of(scales);
}

RobustScaling RobustScaling::of(std::span<const ColumnScale> columns) {
  RobustScaling scaling;
  for (const ColumnScale column : columns) {
    scaling.median.push_back(column.median);
    scaling.scale.push_back(column.scale);
  }
  return scaling;
}

void RobustScaling::apply(std::span<const float> rows, float* scores, std::size_t stride) const {
  for (std::size_t row = 0; row < rows.size() / median.size(); ++row)
    score_row(*this, &rows[row * median.size()], scores + row * stride);
}

}  // namespace lockstep
