#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "lockstep/cluster/world.hpp"
#include "lockstep/core/fixed_point.hpp"

namespace lockstep {

/// For each column, the sum of `term(row, column)` over the rows of all ranks. Terms are added as
/// integers, so it does not depend on which rank has which row.
template <class Term>
std::vector<double> exact_sums(const World& world, std::size_t rows, std::size_t columns,
                               Term term) {
  const auto each = [&](auto use) {
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < columns; ++column) use(column, term(row, column));
    }
  };
  const auto count = static_cast<std::int64_t>(world.sum(rows));
  std::vector<double> scales(columns);
  each([&](std::size_t column, double x) {
    scales[column] = std::max(scales[column], std::abs(x));
  });
  world.maximum(scales);
  for (double& scale : scales) scale = std::ldexp(1.0, fixed_point_exponent(scale, count));

  std::vector<std::int64_t> sums(columns);
  each([&](std::size_t column, double x) { sums[column] += std::llrint(x * scales[column]); });
  world.sum(sums);
  std::vector<double> totals(columns);
  for (std::size_t column = 0; column < columns; ++column) {
    totals[column] = static_cast<double>(sums[column]) / scales[column];
  }
  return totals;
}

}  // namespace lockstep
