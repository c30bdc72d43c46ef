#pragma once

#include <memory>
#include "lockstep/eval/attribution.hpp"
#include "lockstep/eval/paper_account.hpp"
#include "lockstep/portfolio/schedule.hpp"

namespace lockstep {

/// Counts of how a run of rebalances met their limits and targets.
struct RebalanceCounts {
  std::int64_t count = 0;
  std::int64_t missed_limits = 0;
  std::int64_t latest_time = kAllTimes.begin;
  std::int64_t held_down = 0;  ///< The rebalances that needed more than --leverage.
  /// The rebalances that fell short of --target-volatility for another reason than --leverage.
  std::int64_t under_target = 0;
};

struct RebalanceTally : RebalanceCounts {
  /// The leverage that each rebalance needed, under --target-volatility.
  std::vector<double> leverages_needed;

  void add(const RebalanceTally& more);
};

/// One account that follows signals through a simulation, and perhaps others that take the same
/// weights on other terms.
class Portfolio {
 public:
  /// An account that takes the same weights on other terms, `delay` times late, which is 0 or 1.
  struct Follower {
    Terms terms;
    int delay = 0;
  };

  struct Target {
    std::int64_t time = 0;
    std::int32_t symbol = 0;
    double weight = 0;
  };

  /// What came of one block of the simulation.
  struct Block {
    /// The results of the portfolio's own account, and then of each follower.
    std::vector<std::vector<BarResult>> results;
    std::vector<PortfolioAccount::Sides> sides;
    /// Each time's attribution and risk. Empty where the rebalancer has no risk model.
    std::vector<BarRisk> risks;
    std::vector<Deal> deals;
    std::vector<Target> targets;
    RebalanceTally rebalances;  ///< Counts only the rebalances that set weights.
  };

  /// With `keeps_detail`, a block has more than its results.
  Portfolio(const Simulation& simulation, const Terms& terms, bool keeps_detail = false,
            std::span<const Follower> followers = {});

  /// Decides by this rebalancer from now on. What is held and ordered stays, and so does the
  /// schedule unless --rebalance is another. Signals that need a calibration and have none get that
  /// of their own past, but for the times that their model has `seen`.
  void follow(std::unique_ptr<Rebalancer> rebalancer, const Calibration& calibration = {},
              std::optional<Range> seen = {});
  /// Trades the simulation's latest block.
  Block advance();

  [[nodiscard]] PortfolioAccount& account() { return accounts_[0]; }

 private:
  /// The rebalance at this time, if one is due.
  std::optional<Rebalance> rebalance_at(std::int64_t time, const PortfolioAccount::HasBar& has_bar);
  /// Places the orders that come before one time of the simulation's block.
  void decide(int time_index, Block& block);
  void record(std::int64_t time, const Rebalance& rebalance, Block& block) const;

  const Simulation& simulation_;
  bool keeps_detail_;
  // The rebalancer and the schedule are null until the first call of `follow`.
  std::unique_ptr<Rebalancer> rebalancer_;
  std::unique_ptr<RebalanceSchedule> schedule_;
  Calibration calibration_;
  std::unique_ptr<PaperAccount> paper_;  ///< Null unless the signals' own past calibrates them.
  std::optional<Range> seen_;
  std::vector<PortfolioAccount> accounts_;
  std::vector<int> delays_{0};
  /// The rebalance of the time before, for followers that trade late.
  std::optional<Rebalance> earlier_;
  bool has_held_ = false;      ///< Some rebalance has asked for a position.
  double variance_scale_ = 1;  ///< The `Rebalance::variance_scale` of the latest rebalance.
};

}  // namespace lockstep
