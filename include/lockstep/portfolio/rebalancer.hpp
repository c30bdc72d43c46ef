// From the signals of one time to the weights of one account. docs/portfolios.md has the rules.
#pragma once

#include <memory>
#include "lockstep/portfolio/allocation_rule.hpp"
#include "lockstep/portfolio/cross_sections.hpp"
#include "lockstep/portfolio/optimiser.hpp"
#include "lockstep/portfolio/schedule.hpp"

namespace lockstep {

/// Refuses a portfolio that this data set cannot give.
void check_portfolio(const MarketSettings& market, const Dataset& data);

/// Turns the signals of one time into target weights. It fills no order.
class Rebalancer {
 public:
  /// `sections` must outlive the rebalancer. `signals` are by row, with NaN for none. `risk` may be
  /// null where the portfolio needs none.
  Rebalancer(const CrossSections& sections, SharedArray<double> signals, MarketSettings market,
             std::shared_ptr<const RiskModel> risk);
  Rebalancer(const Rebalancer&) = delete;
  Rebalancer& operator=(const Rebalancer&) = delete;

  /// The benchmark portfolio of one account: the symbols that have a bar and are in the universe,
  /// in equal weights or in those of --benchmark-weights, rebalanced each month.
  static std::unique_ptr<Rebalancer> of_comparison(const CrossSections& sections);

  [[nodiscard]] const CrossSections& sections() const { return sections_; }
  [[nodiscard]] const MarketSettings& market() const { return market_; }
  [[nodiscard]] const SymbolTerms& terms() const { return terms_; }
  [[nodiscard]] const RiskModel* risk() const { return risk_.get(); }
  /// Whether there are signals at that time, and enough history for any risk model.
  [[nodiscard]] bool can_decide(std::int64_t time_index) const;
  /// Whether `can_decide` holds and the schedule calls for a rebalance. Call it for each time, in
  /// order.
  [[nodiscard]] bool is_due(std::int64_t time_index, RebalanceSchedule& schedule) const;

  /// The target weights at that time, or none where the signals call for no order.
  [[nodiscard]] std::optional<Rebalance> rebalance(std::int64_t time_index,
                                                   const AccountState& account,
                                                   const Calibration& calibration) const;
  // `paper_book` and `calibration` are only for portfolios that need a calibration.
  [[nodiscard]] PaperBook paper_book(std::int64_t time_index) const;
  [[nodiscard]] Calibration calibration(const TrackRecord& record) const;

 private:
  [[nodiscard]] bool has_signals(std::int64_t time_index) const;
  [[nodiscard]] std::vector<SymbolSignal> candidates(std::int64_t time_index) const;
  [[nodiscard]] ReturnForecast forecast(std::int64_t time_index,
                                        std::span<const SymbolSignal> all) const;
  /// The weights of a portfolio that does not optimise, before any scaling. None where the signals
  /// call for no order.
  [[nodiscard]] std::optional<std::vector<Weight>> plain_weights(
      std::int64_t time_index, std::span<const double> exposures) const;
  /// The volatility over one bar that the risk model expects of the weights.
  [[nodiscard]] double volatility(std::int64_t time_index, std::span<const Weight> weights) const;

  const CrossSections& sections_;
  SharedArray<double> signals_;
  MarketSettings market_;
  SymbolTerms terms_;
  std::shared_ptr<const RiskModel> risk_;
  // Each rule is null unless the portfolio is of its kind.
  std::unique_ptr<Optimiser> optimiser_;
  std::unique_ptr<AllocationRule> allocation_;
  bool is_comparison_ = false;
};

}  // namespace lockstep
