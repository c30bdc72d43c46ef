// Labels: what a forecaster learns to predict of a row. `ahead` begins with the move from that
// row's close.
#pragma once

#include <span>

#include <vector>
#include "lockstep/data/dataset.hpp"
#include "lockstep/market/label_settings.hpp"
#include "lockstep/market/settings.hpp"

namespace lockstep {

inline constexpr double kBasisPoints = 1e4;

/// The bars after a row that its label depends on.
int label_reach(const LabelSettings& label, const MarketSettings& market);

/// The label of each row of the parts, end to end, or NaN where a row has none or is outside the
/// universe. Each part must have `label_reach` rows after it.
std::vector<float> make_labels(const Dataset& data, std::span<const SymbolRows> parts,
                               const MarketSettings& market, const LabelSettings& label,
                               int threads);

/// Over all of `ahead`, in basis points.
double forward_return(std::span<const Move<double>> ahead);

/// 1 where the price first passes the upper barrier, and -1 the lower. 0 where it passes neither
/// within `ahead`, or both inside one bar.
double barrier_outcome(std::span<const Move<double>> ahead);

/// The price at which a decision on each row is filled: the next open, or with closes alone the
/// row's own close. A symbol's last row has no next open, and is left out.
std::vector<double> entry_prices(const Dataset& data, const SymbolRows& part);

enum class Relative { kRank, kExcess };

/// For each row of the parts, end to end: the return from its entry price to that `horizon` rows
/// later, beside those of the other eligible rows of its time. A rank runs from -0.5 to 0.5, and an
/// excess over their mean is in basis points. A row outside the universe gets NaN. The symbols must
/// have `horizon + 1` rows after the parts.
std::vector<double> compare_returns(const Dataset& data, std::span<const SymbolRows> parts,
                                    int horizon, Relative relative, int threads);

}  // namespace lockstep
