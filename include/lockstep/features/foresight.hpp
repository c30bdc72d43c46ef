// Finds series that know more of later returns than any market allows. docs/luck.md has the rule.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "lockstep/data/dataset.hpp"

namespace lockstep {

struct Foresight {
  /// How the series was transformed. A later price shows as a ratio to today's, or in its changes.
  enum Form { kItself, kChange, kOverClose, kOverTradedClose, kForms };

  Form form = kItself;
  /// The later bars that the return spans, where 1 is the next.
  int first = 1;
  int last = 1;
  /// Of the series and the return, net of past returns and the price's level.
  double correlation = 0;
};

/// The values of some series for rows of one symbol, by [row][series]. They may be NaN.
using ReadSeries = std::function<SharedArray<float>(Range rows)>;

/// Each series' strongest sign of look-ahead bias, in a sample of the data's rows.
std::vector<std::optional<Foresight>> find_foresight(const Dataset& data, int series,
                                                     const ReadSeries& read, int threads);

}  // namespace lockstep
