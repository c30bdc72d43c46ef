#pragma once

#include <memory>
#include "lockstep/eval/attribution.hpp"
#include "lockstep/eval/paper_account.hpp"
#include "lockstep/portfolio/schedule.hpp"

namespace lockstep {

/// What some rebalances came to.
struct RebalanceTally {
  std::int64_t count = 0;
  std::int64_t missed_limits = 0;
  std::vector<double> leverages_needed;  ///< Of each, under --target-volatility.
  std::int64_t held_down = 0;            ///< Those that needed more than --leverage.
  std::int64_t under_target = 0;  ///< Those that fell short of that target for another reason.

  void add(const RebalanceTally& more);
};

/// One account that follows signals through a simulation, and perhaps others that take the same
/// weights on other terms.
class Portfolio {
 public:
  /// It takes the weights `delay` times late, which is 0 or 1.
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
    std::vector<std::vector<BarResult>> results;  ///< Its own, and then by follower.
    std::vector<PortfolioAccount::Sides> sides;
    std::vector<BarRisk> risks;  ///< Empty where the rebalancer has no risk model.
    std::vector<Deal> deals;
    std::vector<Target> targets;
    RebalanceTally rebalances;  ///< Those that set weights.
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
  // Both are null until the first call of `follow`.
  std::unique_ptr<Rebalancer> rebalancer_;
  std::unique_ptr<RebalanceSchedule> schedule_;
  Calibration calibration_;
  std::unique_ptr<PaperAccount> paper_;  ///< Null unless the signals' own past calibrates them.
  std::optional<Range> seen_;
  std::vector<PortfolioAccount> accounts_;
  std::vector<int> delays_{0};
  std::optional<Rebalance> earlier_;  ///< That of the time before.
  bool has_held_ = false;             ///< Some rebalance has asked for a position.
  double variance_scale_ = 1;         ///< Of the latest rebalance.
};

}  // namespace lockstep
