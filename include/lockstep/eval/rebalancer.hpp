// From the signals of one time to the weights of one account. docs/portfolios.md has the rules.
#pragma once

#include <optional>

#include "lockstep/eval/cross_sections.hpp"

namespace lockstep {

/// A part's target value, over the account's equity.
struct Weight {
  std::int32_t part = 0;
  double weight = 0;
};

/// Which of the times that have signals an account rebalances at.
class RebalanceSchedule {
 public:
  RebalanceSchedule(const std::string& rebalance, const Calendar& calendar);

  /// For each such time in turn.
  bool is_due(std::int64_t time);

 private:
  const Calendar& calendar_;
  std::int64_t every_;  ///< 0 for weeks and months.
  bool is_weekly_;
  std::int64_t count_ = 0;
  std::optional<std::int64_t> period_;
};

/// The usual bars from one rebalance to the next, and at least 1.
int bars_between_rebalances(const std::string& rebalance, double bars_per_year);

/// Refuses a portfolio that this data set cannot give.
void check_portfolio(const MarketSettings& market, const Dataset& data);

class Rebalancer {
 public:
  /// It refers to the sections. `signals` are by position, with NaN for none.
  Rebalancer(const CrossSections& sections, SharedArray<double> signals,
             const MarketSettings& market);

  [[nodiscard]] bool has_signals(std::int64_t place) const;
  /// The weights that are not 0, in the order of the parts. `exposures` are those held, by part.
  /// None where all signals are equal, and so say nothing.
  [[nodiscard]] std::optional<std::vector<Weight>> weights(std::int64_t place,
                                                           std::span<const double> exposures) const;

 private:
  struct Part {
    std::int32_t name_order = 0;
    std::int32_t group = 0;
    bool can_short = true;
  };
  struct Candidate {
    double signal = 0;
    Timeline::Row row;
    std::int32_t name_order = 0;
    std::int32_t side = 0;  ///< 1 or -1, once it is chosen.
  };

  [[nodiscard]] std::vector<Candidate> candidates(std::int64_t place) const;
  void subtract_group_means(std::span<Candidate> all) const;
  void choose(std::span<Candidate> ranked, std::span<const double> exposures) const;
  void weigh_side(std::span<const Candidate> ranked, int side, std::vector<Weight>& weights) const;

  const CrossSections& sections_;
  SharedArray<double> signals_;
  PortfolioSettings settings_;
  std::vector<Part> parts_;
  std::size_t groups_ = 0;
};

}  // namespace lockstep
