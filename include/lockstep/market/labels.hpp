// Labels: what a forecaster learns to predict of a row. Each is about what an account could earn.
#pragma once

#include <span>
#include <vector>
#include "lockstep/market/label_settings.hpp"
#include "lockstep/market/tape.hpp"

namespace lockstep {

inline constexpr double kBasisPoints = 1e4;

/// What a long position in one symbol earns before costs, from the fill of an order that is decided
/// on a row to the fill of one that is decided some bars later. Where the symbol is delisted
/// first, the position ends as an account's does: at the last close, less the delisting's loss.
class FillReturns {
 public:
  FillReturns() = default;
  /// Reads the prices for the rows of `part`, and horizons of up to `most_bars`.
  FillReturns(const Dataset& data, const SymbolRows& part, const MarketSettings& market,
              int most_bars);

  /// The return over `bars` bars from `row`, which counts from the part's first. It is NaN where
  /// the data ends first, and where a purchase could not fill at once.
  [[nodiscard]] double over(std::size_t row, int bars) const;

 private:
  struct Entry {
    double price = 0;
    bool is_at_next_close = false;
    bool can_fill = true;
  };

  /// A delisting.
  struct End {
    std::size_t row = 0;
    double close = 0;
    double quote = 1;  ///< The price that a long position gets, over `close`.
  };

  std::vector<Entry> entries_;  ///< By deciding row, for each that has a next bar.
  /// With closes alone: each next close over its own, which is what an account trades by.
  std::vector<double> ratios_;
  std::vector<End> ends_;
};

/// The bars after a row that its label depends on.
int label_reach(const LabelSettings& label, const MarketSettings& market);

/// The rows of a window whose labels depend on no bar after it.
std::vector<SymbolRows> rows_to_label(const Dataset& data, const Window& window,
                                      const MarketSettings& market, const LabelSettings& label);

/// The label of each row of the parts, end to end, or NaN where a row has none or is outside the
/// universe. Returns are in basis points. A rank among the rows of one time runs from -0.5 to 0.5.
std::vector<float> make_labels(const Dataset& data, std::span<const SymbolRows> parts,
                               const MarketSettings& market, const LabelSettings& label,
                               int threads);

/// 1 where the price first passes the barrier above the fill, and -1 the one below. 0 where it
/// passes neither within `ahead`, or both inside one bar. `ahead` begins with the move from the
/// deciding close.
double barrier_outcome(std::span<const Move<double>> ahead, FillTime fill, double delisting_loss);

}  // namespace lockstep
