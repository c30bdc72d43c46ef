#include "lockstep/eval/thresholds.hpp"

#include <algorithm>
#include <numeric>

#include "lockstep/device/threads.hpp"
#include "lockstep/eval/table_scores.hpp"

namespace lockstep {
namespace {

/// Thresholds are this many even steps from 0 to twice the typical signal.
constexpr int kThresholdSteps = 40;
/// Returns on validation jump from one threshold to the next by luck, so they are smoothed.
constexpr int kThresholdNeighbours = 12;

std::vector<double> thresholds_for(const Signals& signals) {
  double typical = 0;
  for (const SharedArray<double>& values : signals) {
    const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
    typical = std::max(typical, std::sqrt(squares / static_cast<double>(values.size())));
  }
  std::vector<double> thresholds;
  for (int step = 0; step <= kThresholdSteps; ++step)
    thresholds.push_back(2 * typical * step / kThresholdSteps);
  return thresholds;
}

}  // namespace

Book following(const Signals& signals, double threshold, const Terms& terms) {
  return {terms, [&signals, threshold](std::size_t part, std::int64_t bar) {
            return follow_signal(signals[part][bar], threshold);
          }};
}

BestThreshold choose_threshold(const Venue& venue, const Signals& signals, int neighbours,
                               std::optional<double> given, int threads) {
  const std::vector<double> thresholds = given ? std::vector{*given} : thresholds_for(signals);
  const auto count = static_cast<int>(thresholds.size());
  std::vector<Book> books;
  for (const double threshold : thresholds)
    books.push_back(following(signals, threshold, venue.terms));
  std::vector<RunningMeasures> running(count);
  for (Simulation simulation(venue, std::move(books), threads); simulation.advance();) {
    parallel_items(threads, count, [&](std::int64_t i) {
      RunningMeasures own = running[i];
      for (const BarResult& bar : simulation.of_whole({i, i + 1})) own.add(bar);
      running[i] = own;
    });
  }
  const auto measures = [&](std::size_t i) {
    return running[i].result(venue.window.bars_per_year);
  };
  std::vector<double> merits(count);
  for (int step = 0; step < count; ++step) {
    double weights = 0;
    for (int other = std::max(step - neighbours, 0);
         other <= std::min(step + neighbours, count - 1); ++other) {
      const int weight = neighbours + 1 - std::abs(other - step);
      merits[step] += weight * measures(other).log_return;
      weights += weight;
    }
    merits[step] /= weights;
  }
  const std::size_t best = std::ranges::max_element(merits) - merits.begin();
  return {thresholds[best], measures(best)};
}

BestThreshold choose_tree_threshold(const Venue& venue, const Forest& forest,
                                    const BoostingSettings& settings, int threads) {
  Signals signals(venue.parts.size());
  parallel_items(threads, std::ssize(signals), [&](std::int64_t i) {
    const std::vector<float> predictions =
        predict_rows(venue.data, venue.parts[i].rows, forest, signals.size() == 1 ? threads : 1);
    signals[i] = tree_signal(forest, predictions, settings.smoothing);
  });
  return choose_threshold(venue, signals, kThresholdNeighbours, settings.threshold, threads);
}

}  // namespace lockstep
