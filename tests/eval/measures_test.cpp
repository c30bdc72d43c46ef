#include "lockstep/eval/measures.hpp"

#include <gmock/gmock.h>

#include <random>

#include "lockstep/eval/scores.hpp"

namespace lockstep {
namespace {

TEST(RunningMeasures, PartsThatAreAppendedMeasureAsTheWholeDoes) {
  for (const unsigned seed : {1, 2, 3, 4, 5, 6}) {
    std::mt19937 random(seed);
    std::normal_distribution<double> change(0, 0.02);
    RunningMeasures whole;
    RunningMeasures joined;
    for (const int bars : {0, 40, 1, 0, 7, 90, 25}) {
      RunningMeasures part;
      const double drift = change(random);
      for (int i = 0; i < bars; ++i) {
        const double market = 1 + drift + change(random);
        const BarResult bar{.growth = market + change(random),
                            .costs = std::abs(change(random)),
                            .exposure = change(random),
                            .turnover = std::abs(change(random)),
                            .fills = i % 3,
                            .round_trips = i % 2,
                            .unfilled = i % 5,
                            .gross_exposure = std::abs(change(random)),
                            .riskless = 1e-4};
        whole.add(bar, market);
        part.add(bar, market);
      }
      joined.append(part);
    }
    const Measures expected = whole.result(252);
    const Measures found = joined.result(252);
    for (const auto& [name, value] : metrics_of(expected))
      EXPECT_NEAR(metric(metrics_of(found), name), value, 1e-12 * (1 + std::abs(value))) << name;
    for (const auto measure : {&Measures::beta, &Measures::net_exposure, &Measures::gross_exposure,
                               &Measures::cash_log_return})
      EXPECT_NEAR(found.*measure, expected.*measure, 1e-12);
  }
}

TEST(RunningMeasures, ADrawdownRunsFromOnePartsPeakToALaterOnesTrough) {
  RunningMeasures joined;
  for (const auto& growths : {std::array{2.0, 0.9}, {1.0, 1.0}, {0.5, 3.0}}) {
    RunningMeasures part;
    for (const double growth : growths) part.add({.growth = growth});
    joined.append(part);
  }
  EXPECT_NEAR(joined.result(1).max_drawdown, 1 - 0.9 * 0.5, 1e-15);
}

}  // namespace
}  // namespace lockstep
