#pragma once

#include <cmath>
#include <string>
#include <vector>
#include "lockstep/core/metrics.hpp"
#include "lockstep/eval/portfolio_record.hpp"

namespace lockstep {

/// What one account held: at its newest rebalance, and by group over all of them.
struct BookSummary {
  /// The largest so many weights on each side are explained.
  static constexpr std::size_t kExplainedOnASide = 15;

  struct Holding {
    std::string symbol;
    std::string group;
    double weight = 0;
    double signal = NAN;
    /// The features that move its signal most, with their contributions. Only a model's have any.
    Metrics drivers = {};
  };
  struct Group {
    std::string name;
    double mean_long = 0;
    double mean_short = 0;  ///< Below 0.
    double newest = 0;      ///< The net weight.
  };

  /// Takes in a fold that has just been traded.
  void update(const PortfolioRecord& record, std::span<const Driver> drivers, const FoldTest& test,
              int threads);

  std::string time;               ///< Of the newest rebalance.
  std::vector<Holding> holdings;  ///< From the highest weight down.
  std::vector<Group> groups;      ///< Empty where the symbols have none.
};

/// The features that move the signals of one rebalance's largest weights most, by the test's
/// models.
std::vector<Driver> explain_weights(std::vector<Portfolio::Target> weights, const FoldTest& test,
                                    int threads);

}  // namespace lockstep
