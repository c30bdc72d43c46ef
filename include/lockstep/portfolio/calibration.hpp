// How signals are scaled to returns, by what they have earned on paper. docs/optimiser.md has the
// method.
#pragma once

#include <cstdint>
#include <vector>
#include "lockstep/market/settings.hpp"

namespace lockstep {

/// A symbol's target value, over the account's equity.
struct Weight {
  std::int32_t symbol = 0;  ///< The symbol's index in the data set.
  double weight = 0;
};

/// How an allocator has learnt to trade its scores. docs/allocator.md has the rule.
struct Allocation {
  double rate =
      0;  ///< The share of the way to its target that a weight goes; 0 for any other model.
  double band = 0;   ///< Scales the gap to the target within which nothing is traded.
  double hedge = 0;  ///< The share of the factors' risk that is hedged.
};

/// What the optimiser makes of some signals. Other portfolios have the risk scale alone, and an
/// allocator also a confidence of 0 or 1.
struct Calibration {
  /// The floor on the information coefficient (IC), used where no higher one has been seen.
  static constexpr double kLeastIc = 0.002;

  /// The information coefficient: the return to expect in a bar, in units of the symbol's
  /// volatility, of a signal with a z-score of 1.
  double ic = 0;
  double confidence = 0;  ///< The share of `ic` that is believed. At 0 no edge has been shown.
  double cost_weight = 0;
  /// The volatility that a book of these signals has had, over what the risk model expected. It is
  /// 0 where the signals have not been calibrated.
  double risk_scale = 0;
  Allocation allocation = {};

  [[nodiscard]] bool is_known() const { return risk_scale > 0; }
};

/// Whether a portfolio must be calibrated on its own past, since validation has `given` it nothing
/// for its kind.
inline bool needs_own_record(const PortfolioSettings& portfolio, const Calibration& given) {
  return portfolio.needs_calibration() && !(given.is_known() && given.allocation.rate == 0 &&
                                            portfolio.kind().optimises() == (given.ic > 0));
}

/// The book for one time's signals where trading is free, which shows what they are worth and how
/// volatile they are. Only the optimiser uses the fields beside `weights`.
struct PaperBook {
  /// The volatility over one bar that the risk model expects of the weights.
  static constexpr double kVolatility = 1e-3;

  std::vector<Weight> weights;  ///< By ascending symbol.
  std::vector<Weight> scores;   ///< The signals' z-scores, by ascending symbol.
  double sharpe = 0;            ///< The book's Sharpe ratio over one bar, at an IC of 1.
  /// At an IC of 1: the typical symbol's expected return until the next rebalance.
  double alpha = 0;
  double cost = 0;  ///< The typical symbol's transaction cost, as a fraction of the value traded.
  /// The `Calibration::risk_scale` to expect until such books have a record.
  double usual_risk_scale = 1;
};

/// What paper books have earned so far. Old bars are slowly forgotten.
class TrackRecord {
 public:
  /// Switches to this book, whose returns `add_return` takes from now on.
  void hold(PaperBook book);
  void add_return(double gain);
  [[nodiscard]] Calibration calibration() const;

 private:
  PaperBook book_;
  double persistence_ = 0;  ///< The correlation of the book's scores with those of the book before.
  // Sums over the bars.
  double bars_ = 0;
  double returns_ = 0;  ///< The sum of the returns, each over PaperBook::kVolatility.
  double squares_ = 0;
  double sharpes_ = 0;
  double alphas_ = 0;
  double costs_ = 0;
  double persistences_ = 0;
};

}  // namespace lockstep
