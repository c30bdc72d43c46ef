// From the signals of one time to the weights of one account. docs/portfolios.md has the rules.
#pragma once

#include <optional>

#include "lockstep/portfolio/cross_sections.hpp"
#include "lockstep/portfolio/places.hpp"

namespace lockstep {

/// A symbol's target value, over the account's equity.
struct Weight {
  std::int32_t symbol = 0;  ///< In the data set.
  double weight = 0;
};

/// Refuses a portfolio that this data set cannot give.
void check_portfolio(const MarketSettings& market, const Dataset& data);

/// Turns the signals of one time into target weights. It fills no order.
class Rebalancer {
 public:
  /// `sections` must outlive it. `signals` are by row, with NaN for none.
  Rebalancer(const CrossSections& sections, SharedArray<double> signals,
             const MarketSettings& market);

  [[nodiscard]] const CrossSections& sections() const { return sections_; }
  [[nodiscard]] bool has_signals(std::int64_t time_index) const;
  /// The weights that are not 0, by ascending symbol. `exposures` are the weights held now, by
  /// symbol. There are none where all signals are equal, since those rank nothing.
  [[nodiscard]] std::optional<std::vector<Weight>> weights(std::int64_t time_index,
                                                           std::span<const double> exposures) const;

 private:
  struct Symbol {
    std::int32_t group = 0;
    bool can_short = true;
  };
  struct Candidate {
    double signal = 0;
    Timeline::Entry entry;
  };

  [[nodiscard]] std::vector<Candidate> candidates(std::int64_t time_index) const;
  void subtract_group_means(std::span<Candidate> all) const;
  [[nodiscard]] int symbol_of(const Candidate& one) const {
    return sections_.market_data().parts[one.entry.symbol_index].symbol;
  }
  /// The weights of candidates that have the highest signal first.
  [[nodiscard]] std::vector<double> weigh_ranking(std::span<const Candidate> ranked,
                                                  std::span<const double> exposures) const;
  /// Each candidate's share of one side.
  [[nodiscard]] std::vector<double> divide_side(std::span<const Candidate> ranked,
                                                std::span<const Contender> contenders,
                                                int side) const;

  const CrossSections& sections_;
  SharedArray<double> signals_;
  PortfolioSettings settings_;
  std::vector<Symbol> symbols_;
  std::size_t groups_ = 0;
};

}  // namespace lockstep
