#pragma once

#include <map>
#include <span>
#include <vector>
#include "lockstep/data/dataset.hpp"
#include "lockstep/market/settings.hpp"
#include "lockstep/portfolio/factor_fit.hpp"

namespace lockstep {

/// The covariance of a data set's symbols at each time of a period, from the returns up to that
/// time alone. Any thread may read it.
class RiskModel {
 public:
  /// The model has no estimate for a time with fewer returns than this up to it.
  static constexpr int kFewestReturns = 20;

  RiskModel(const Dataset& data, const MarketSettings& market, Range period, int threads);

  // In each method, `time` must be one of the data set's, within the period.
  [[nodiscard]] bool knows(std::int64_t time) const {
    return fits_.upper_bound(time) != fits_.begin();
  }
  /// The covariance over one bar of these symbols of the data set, in this order.
  [[nodiscard]] Covariance covariance(std::int64_t time, std::span<const int> symbols) const;
  [[nodiscard]] double bars_per_year(std::int64_t time) const { return fit_at(time).bars_per_year; }
  /// How many returns the factors of that time rest on.
  [[nodiscard]] int returns_fitted(std::int64_t time) const { return fit_at(time).returns; }

 private:
  struct Fit {
    FactorFit factors;
    std::vector<int> places;          ///< By symbol of the data set: its place in the covariance.
    std::vector<std::int64_t> times;  ///< The time of each of the fit's volatility regimes.
    double bars_per_year = 0;
    int returns = 0;
  };

  [[nodiscard]] const Fit& fit_at(std::int64_t time) const {
    return *std::prev(fits_.upper_bound(time))->second;
  }

  /// The fits, by the first time that each serves.
  std::map<std::int64_t, std::shared_ptr<const Fit>> fits_;
};

}  // namespace lockstep
