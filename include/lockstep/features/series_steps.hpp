// The steps of a program on whole series, with one thread for each row.
#pragma once

#include "lockstep/device/for_each.hpp"
#include "lockstep/features/operators.hpp"
#include "lockstep/features/window_statistics.hpp"

namespace lockstep {

template <class Step>
void on_device(Device& device, const SeriesOperands& operands) {
  for_each(device, operands.rows, Step{operands});
}

template <auto kFunction>
struct RowStep : SeriesOperands {
  LOCKSTEP_HD void operator()(int row) const {
    out[row] = formulas::of_row<kFunction>(inputs[0][row], inputs[1][row], inputs[2][row]);
  }
};

template <class Statistic>
struct WindowStep : SeriesOperands {
  LOCKSTEP_HD void operator()(int row) const {
    constexpr auto kStart = Statistic::kStart;
    out[row] = over(row, kStart, std::make_index_sequence<kStart.size()>());
  }

  template <std::size_t... kSums>
  [[nodiscard]] LOCKSTEP_HD double over(int row, std::array<double, sizeof...(kSums)> sums,
                                        std::index_sequence<kSums...> /*unused*/) const {
    const double* const x = inputs[0] + row;
    const double* const y = inputs[1] + row;
    const int bars = std::min(window, bars_before[row] + 1);
    double weight = 1;
    for (int lag = 0; lag < bars; ++lag) {
      Statistic::add({x[-lag], y[-lag], static_cast<double>(lag), weight, *x, *y}, sums[kSums]...);
      weight *= parameter;
    }
    return formulas::if_finite(Statistic::result(*x, sums[kSums]...));
  }
};

/// A rolling quantile. It finds a value of the sorted window by counting the values below each.
struct QuantileStep : SeriesOperands {
  LOCKSTEP_HD void operator()(int row) const {
    const double* const x = inputs[0] + row;
    const int bars = std::min(window, bars_before[row] + 1);
    int count = 0;
    for (int lag = 0; lag < bars; ++lag) count += std::isnan(x[-lag]) ? 0 : 1;
    out[row] = formulas::quantile_of(parameter, count, [&](int place) {
      double found = -HUGE_VAL;
      for (int lag = 0; lag < bars; ++lag) {
        if (!(x[-lag] > found)) continue;
        int below = 0;
        for (int other = 0; other < bars; ++other) below += x[-other] < x[-lag] ? 1 : 0;
        found = below <= place ? x[-lag] : found;
      }
      // Adding 0 makes one value of the two zeros.
      return found + 0.0;
    });
  }
};

/// Gives each row the value of `window` bars ago.
struct ShiftStep : SeriesOperands {
  LOCKSTEP_HD void operator()(int row) const {
    out[row] = window <= bars_before[row] ? inputs[0][row - window] : NAN;
  }
};

struct ConstantStep : SeriesOperands {
  LOCKSTEP_HD void operator()(int row) const { out[row] = parameter; }
};

/// Takes a series out of rows of `window` values.
struct ColumnStep : SeriesOperands {
  LOCKSTEP_HD void operator()(int row) const { out[row] = inputs[0][std::int64_t{row} * window]; }
};

/// Puts a series into rows of `width` floats.
struct StoreFeature {
  const double* series = nullptr;
  float* first = nullptr;
  int width = 0;

  LOCKSTEP_HD void operator()(int row) const {
    first[std::int64_t{row} * width] = formulas::finite_or_nan<float>(series[row]);
  }
};

}  // namespace lockstep
