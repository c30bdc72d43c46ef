// One account that holds many symbols. docs/portfolios.md has the rules.
#pragma once

#include "lockstep/eval/simulation.hpp"
#include "lockstep/portfolio/rebalancer.hpp"
#include "lockstep/portfolio/schedule.hpp"

namespace lockstep {

/// Its cash, positions and orders are all values over its latest equity, so they never overflow.
/// A number of shares is a value that moves with its price.
class PortfolioAccount {
 public:
  /// Where a time's return came from, and what was held at its close. The long side is the first.
  struct Sides {
    std::array<double, 2> returns{};
    double gross_exposure = 0;
  };
  /// What a part has come to.
  struct Contribution {
    double returns = 0;  ///< The sum of its gains, each over the equity before it.
    std::int64_t fills = 0;
    std::int64_t bars_held = 0;
  };

  /// It refers to the sections, and starts with cash alone.
  PortfolioAccount(const CrossSections& sections, const Terms& terms);

  /// Takes these positions, by part, in place of some cash.
  void hold(std::vector<double> exposures);
  /// Replaces all orders, at the close of a place of the timeline.
  void rebalance(std::int64_t time_index, std::span<const Weight> weights);
  /// Through the next time, which is a place of the simulation's block. Fills go to `deals`, unless
  /// that is null.
  BarResult trade(const Simulation& simulation, int time_index, std::vector<Deal>* deals);

  [[nodiscard]] bool has_ended() const { return has_ended_; }
  // By part.
  [[nodiscard]] std::span<const double> exposures() const { return exposures_; }
  [[nodiscard]] double order(std::size_t symbol_index) const { return orders_[symbol_index].value; }
  [[nodiscard]] const Contribution& contribution(std::size_t symbol_index) const {
    return contributions_[symbol_index];
  }
  /// Of the latest time.
  [[nodiscard]] const Sides& sides() const { return sides_; }

 private:
  struct WaitingOrder {
    double value = 0;
    bool is_new = false;  ///< No bar has had a chance to fill it.
  };
  /// What is known of a part's latest bar, for a close by force.
  struct LatestBar {
    Costs<double> costs;
    double close = 0;
  };

  void trade_part(std::size_t symbol_index, Move<double> move, double close_before);
  void close_part(std::size_t symbol_index, bool delists);
  void book(std::size_t symbol_index, const Fill<double>& fill, double quote, double close_before);
  void gain(std::size_t symbol_index, double side, double amount);
  void drop_order(std::size_t symbol_index);

  const CrossSections& sections_;
  Terms terms_;
  double equity_ = 1;  ///< Over its start.
  double cash_ = 1;
  bool has_ended_ = false;
  std::vector<double> exposures_;
  std::vector<WaitingOrder> orders_;
  std::vector<LatestBar> latest_;
  std::vector<Contribution> contributions_;
  // Of the time in hand.
  BarResult result_;
  Sides sides_;
  std::int64_t time_ = 0;
  std::vector<Deal>* deals_ = nullptr;
};

/// One account that follows its signals through a simulation, and perhaps others that take the
/// same weights on other terms.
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
    std::vector<std::int64_t> rebalances;  ///< The times of those that set weights.
  };

  /// With `keeps_detail`, a block has more than its results.
  Portfolio(const CrossSections& sections, SharedArray<double> signals,
            const MarketSettings& market, const Terms& terms, bool keeps_detail = false,
            std::span<const Follower> followers = {});

  /// For each block of a simulation of the same market data.
  Block advance(const Simulation& simulation);
  [[nodiscard]] const PortfolioAccount& account() const { return accounts_[0]; }

 private:
  void decide(std::int64_t time_index, Block& block);

  const CrossSections& sections_;
  Rebalancer rebalancer_;
  RebalanceSchedule schedule_;
  bool keeps_detail_;
  std::vector<PortfolioAccount> accounts_;
  std::vector<int> delays_{0};
  std::optional<std::vector<Weight>> earlier_;  ///< The weights of the time before.
};

}  // namespace lockstep
