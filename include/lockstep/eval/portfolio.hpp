#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>
#include "lockstep/eval/portfolio_account.hpp"
#include "lockstep/portfolio/schedule.hpp"

namespace lockstep {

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
    std::vector<Deal> deals;
    std::vector<Target> targets;
    std::int64_t rebalances = 0;  ///< Those that set weights.
  };

  /// With `keeps_detail`, a block has more than its results.
  Portfolio(const Simulation& simulation, const Terms& terms, bool keeps_detail = false,
            std::span<const Follower> followers = {});

  /// Decides by these signals from now on. What is held and ordered stays, and so does the schedule
  /// unless --rebalance is another. `sections` must last until the next call.
  void follow(const CrossSections& sections, SharedArray<double> signals,
              const MarketSettings& market);
  /// Trades the simulation's latest block.
  Block advance();

  [[nodiscard]] PortfolioAccount& account() { return accounts_[0]; }

 private:
  /// The weights of a rebalance at this time, if one is due.
  std::optional<std::vector<Weight>> weights_at(std::int64_t time);
  /// Places the orders that come before one time of the simulation's block.
  void decide(int time_index, Block& block);

  const Simulation& simulation_;
  bool keeps_detail_;
  // Both are null until the first call of `follow`.
  std::unique_ptr<Rebalancer> rebalancer_;
  std::unique_ptr<RebalanceSchedule> schedule_;
  std::string rebalance_;
  double min_trade_ = 0;
  std::vector<PortfolioAccount> accounts_;
  std::vector<int> delays_{0};
  std::optional<std::vector<Weight>> earlier_;  ///< The weights of the time before.
};

}  // namespace lockstep
