#pragma once

#include "lockstep/eval/portfolio_account.hpp"
#include "lockstep/portfolio/rebalancer.hpp"

namespace lockstep {

/// Trades paper books at no cost, with the true account's fills, and keeps their track record.
class PaperAccount {
 public:
  /// `simulation` must outlive the account.
  explicit PaperAccount(const Simulation& simulation);

  /// Takes the paper book of one of the rebalancer's times, and returns what the record says before
  /// it is traded.
  Calibration rebalance(const Rebalancer& rebalancer, std::int64_t time_index,
                        const PortfolioAccount::HasBar& has_bar);
  /// Trades through one time of the simulation's block. A time that the model has `seen` stays off
  /// the record.
  void trade(int time_index, std::optional<Range> seen);

 private:
  const Simulation& simulation_;
  PortfolioAccount account_;
  TrackRecord record_;
};

/// By time index: what the paper books of a rebalancer's signals had shown by then.
std::vector<Calibration> calibrate(const Rebalancer& rebalancer, std::optional<Range> seen,
                                   int threads);

}  // namespace lockstep
