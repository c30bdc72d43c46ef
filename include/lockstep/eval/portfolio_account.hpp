// One account that holds many symbols. docs/portfolios.md has the rules.
#pragma once

#include <functional>
#include <span>
#include <vector>
#include "lockstep/eval/simulation.hpp"
#include "lockstep/portfolio/rebalancer.hpp"

namespace lockstep {

/// One account for many symbols. Its cash, positions and orders are all values over its latest
/// equity, so they never overflow. A number of shares is a value that moves with its price. Symbols
/// go by their numbers in the data set.
class PortfolioAccount {
 public:
  /// Fills take gross exposure at most this far past what the latest rebalance asked for. Prices
  /// move between a decision and its fills.
  static constexpr double kMostExcessExposure = 0.05;

  /// Where a time's return came from, and what was held at its close. The long side is the first.
  struct Sides {
    std::array<double, 2> returns{};
    double gross_exposure = 0;
    double interest = 0;  ///< What the cash earned, or paid at the cash rate.
  };

  /// A symbol's position before a time's fills and after them, at the close before.
  struct Stake {
    int symbol = 0;
    std::array<double, 2> positions{};
  };

  /// One symbol's part in the account's results.
  struct Contribution {
    double returns = 0;  ///< The sum of its gains, each over the equity before it.
    std::int64_t fills = 0;
    std::int64_t bars_held = 0;
  };

  /// Whether a symbol has a bar at the time of a decision.
  using HasBar = std::function<bool(int symbol)>;

  /// The account starts with cash alone, and closes all its positions at `last_time`.
  PortfolioAccount(std::size_t symbols, const Terms& terms, std::int64_t last_time);

  /// Takes these positions, by symbol, in place of some cash.
  void hold(std::vector<double> exposures);
  /// Replaces the orders of the symbols that have a bar. The others keep their shares and orders.
  /// Those shares, and any order that adds to them, count within what the weights ask for on their
  /// side.
  void rebalance(std::span<const Weight> weights, const HasBar& has_bar, double min_trade);
  /// Trades through one time of the simulation's block. Fills go to `deals`, unless that is null.
  BarResult trade(const Simulation& simulation, int time_index, std::vector<Deal>* deals);

  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// Each symbol's position, over the equity.
  [[nodiscard]] std::span<const double> exposures() const { return exposures_; }
  [[nodiscard]] double order(int symbol) const { return positions_[symbol].order; }
  /// A symbol's position, with any order that waits to add to it.
  [[nodiscard]] double committed(int symbol) const {
    return exposures_[symbol] + (order(symbol) * exposures_[symbol] >= 0 ? order(symbol) : 0);
  }
  /// By symbol: the exposures, with what is `committed` for those that have no bar. It is empty
  /// where no order waits for a bar.
  [[nodiscard]] std::vector<double> with_waiting_orders(const HasBar& has_bar) const;
  /// Returns a symbol's contribution since the last call, and resets it.
  Contribution take_contribution(int symbol) {
    return std::exchange(positions_[symbol].contribution, {});
  }
  /// The long and the short side's results at the latest time traded.
  [[nodiscard]] const Sides& sides() const { return sides_; }
  /// The positions around the fills of the latest time traded, by ascending symbol.
  [[nodiscard]] std::span<const Stake> stakes() const { return stakes_; }

 private:
  /// What the account knows of one symbol, beside its exposure.
  struct Position {
    double order = 0;
    bool is_order_new = false;  ///< No bar has had a chance to fill the order.
    bool is_margined = false;
    double bought = 0;  ///< The part of the exposure that must not be sold before the next date.
    // The costs and the close of the symbol's latest bar, for a forced close.
    Costs<double> costs;
    double close = 0;
    Contribution contribution;
  };

  /// What a symbol's order could fill in the bar in hand.
  struct PlannedFill {
    int symbol = 0;
    const Simulation::PartBar* bar = nullptr;
    Move<double> move;
    double quote = 0;
    double shares = 0;
    double lowering = 0;    ///< The part of `shares` that takes the position toward 0.
    double long_value = 0;  ///< The most that was held long in the bar.

    [[nodiscard]] double raising() const { return shares - lowering; }
  };

  void plan_fills(const Simulation& simulation, int time_index);
  /// The share of the fills that raise exposure for which there is room.
  [[nodiscard]] double room_to_raise() const;
  void trade_symbol(PlannedFill& plan, double shares);
  /// The cash that earns or pays interest. A margined position uses none.
  [[nodiscard]] double free_cash() const;
  void pay_interest(const Simulation::Step& step, double cash_before);
  void mark_to_market();
  /// Closes a position by force. `last` is the bar in which the symbol is delisted, or a plain one.
  void close_position(int symbol, const Move<double>& last);
  void book(int symbol, const Fill<double>& fill, double quote, double close_before);
  void gain(int symbol, double side, double amount);
  void drop_order(int symbol);

  Terms terms_;
  std::int64_t last_time_;
  double equity_ = 1;  ///< The equity, as a multiple of the starting equity.
  double cash_ = 1;
  double asked_exposure_ = 0;  ///< The gross exposure of the latest rebalance's weights.
  bool has_ended_ = false;
  std::vector<double> exposures_;
  std::vector<Position> positions_;
  std::vector<int>
      active_;  ///< In order: all symbols that have a position or an order, and perhaps more.

  // The rest describes the time that is being traded.
  std::vector<PlannedFill> plans_;
  std::vector<Stake> stakes_;  ///< One for each of `plans_`.
  double carry_ = 0;  ///< Borrowing and funding, which are paid at the close, with the interest.
  BarResult result_;
  Sides sides_;
  std::int64_t time_ = 0;
  std::vector<Deal>* deals_ = nullptr;
};

}  // namespace lockstep
