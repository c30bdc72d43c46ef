#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <mutex>
#include <type_traits>
#include <vector>

#include "lockstep/cluster/world.hpp"
#include "lockstep/core/fixed_point.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {

/// Rounds as std::llrint does, without its call into a library.
inline std::int64_t round_to_integer(double x) {
  // From this size on a double is whole, so adding it rounds.
  const double whole = std::copysign(0x1p52, x);
  return static_cast<std::int64_t>(std::abs(x) < 0x1p52 ? x + whole - whole : x);
}

/// A count of columns that is known when compiling, so that their sums stay in registers.
template <std::size_t kCount>
using FewColumns = std::integral_constant<std::size_t, kCount>;

template <class T>
std::vector<T> zeros_for(std::size_t columns) {
  return std::vector<T>(columns);
}
template <class T, std::size_t kCount>
std::array<T, kCount> zeros_for(FewColumns<kCount> /*columns*/) {
  return {};
}

/// For each column, the sum of `terms(row)(column)` over the rows of all ranks. Terms are added as
/// integers, so it does not depend on which rank has which row.
template <class Count, class Terms>
std::vector<double> exact_sums(const World& world, std::size_t rows, Count columns, Terms terms,
                               int threads = 1) {
  std::mutex mutex;
  const auto reduce = [&]<class T>(std::vector<T>& results, auto value, auto join) {
    parallel_blocks(threads, static_cast<std::int64_t>(rows), [&](int, Range part) {
      auto own = zeros_for<T>(columns);
      for (std::int64_t row = part.begin; row < part.end; ++row) {
        const auto term = terms(row);
        for (std::size_t column = 0; column < own.size(); ++column)
          own[column] = join(own[column], value(column, term(column)));
      }
      const std::scoped_lock lock(mutex);
      std::ranges::transform(results, own, results.begin(), join);
    });
  };
  const auto count = static_cast<std::int64_t>(world.sum(rows));
  std::vector<double> scales(columns);
  reduce(
      scales, [](std::size_t, double x) { return std::abs(x); },
      [](double a, double b) { return std::max(a, b); });
  world.maximum(scales);
  for (double& scale : scales) scale = std::ldexp(1.0, fixed_point_exponent(scale, count));

  std::vector<std::int64_t> sums(columns);
  reduce(
      sums,
      [&](std::size_t column, double x) -> std::int64_t {
        return round_to_integer(x * scales[column]);
      },
      std::plus());
  world.sum(sums);
  std::vector<double> totals(columns);
  for (std::size_t column = 0; column < totals.size(); ++column) {
    totals[column] = static_cast<double>(sums[column]) / scales[column];
  }
  return totals;
}

}  // namespace lockstep
