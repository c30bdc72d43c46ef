#include "lockstep/features/rescaling.hpp"

#include <algorithm>
#include <cmath>

#include "lockstep/features/dataset_writer.hpp"
#include "lockstep/features/recipes.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kRowsCompared = 128;
constexpr std::size_t kOthersSampled = 7;
/// A power of two changes no product's or ratio's rounding.
constexpr double kScale = 64;
/// Smaller or rarer changes are the rounding of logarithms, or the 1e-12 in a divisor.
constexpr double kLeastChange = 1e-3;
constexpr double kLeastShareChanged = 0.05;

/// A symbol's last bars up to a time, all of them eligible.
Series last_bars(const Series& series, std::int64_t time, std::int64_t count) {
  const std::int64_t end = std::max<std::int64_t>(
      std::ranges::upper_bound(series.bars, time, {}, &Bar::time) - series.bars.begin(), 1);
  const auto part = [&](const auto& all) {
    return std::vector(all.begin() + std::max<std::int64_t>(end - count, 0), all.begin() + end);
  };
  Series sample{.symbol = series.symbol, .bars = part(series.bars)};
  // The few symbols of a sample are one group, so that the adjusted one has others beside it.
  if (series.group) sample.group = "";
  std::ranges::transform(series.columns, std::back_inserter(sample.columns), part);
  return sample;
}

/// The adjusted symbol comes first.
Market sample_around(const Market& market, const Series& adjusted, const Recipe& recipe) {
  const Program program = compile(recipe);
  SymbolIndex named;
  for (const Node& node : program.nodes()) {
    if (node.kind == Node::kOther) named.add(node.name);
  }
  const std::int64_t count = program.warmup() + kRowsCompared;
  const std::int64_t time = adjusted.bars.back().time;
  Market sample{.series = {last_bars(adjusted, time, count)},
                .closes_only = market.closes_only,
                .column_names = market.column_names,
                .recipe = Recipe{recipe.features}};
  for (const Series& series : market.series) {
    const bool overlaps = series.bars.front().time < time && series.bars.back().time >= time;
    if (&series != &adjusted &&
        (named.find(series.symbol) || (overlaps && sample.series.size() <= kOthersSampled)))
      sample.series.push_back(last_bars(series, time, count));
  }
  return sample;
}

/// The first symbol's features, in its last rows.
SharedArray<float> rescaled_features(Market sample, double scale, int threads) {
  Series& series = sample.series[0];
  for (Bar& bar : series.bars) {
    for (double* price : {&bar.open, &bar.high, &bar.low, &bar.close})
      *price = std::clamp(*price * scale, kLowestPrice, kHighestPrice);
  }
  for (std::size_t i = 0; i < series.columns.size(); ++i) {
    for (double& value : series.columns[i]) value *= sample.column_names[i] == "vwap" ? scale : 1;
  }
  const std::int64_t end = std::ssize(series.bars);
  return make_dataset("a sample", sample, threads)
      .features({std::max<std::int64_t>(end - kRowsCompared, 0), end});
}

bool differs(std::span<const float> before, std::span<const float> after, std::size_t feature,
             std::size_t width) {
  double largest = 0;
  for (std::size_t i = feature; i < before.size(); i += width)
    largest = std::fmax(largest, std::abs(before[i]));
  double changed = 0;
  double rows = 0;
  for (std::size_t i = feature; i < before.size(); i += width, ++rows) {
    const double allowed = kLeastChange * (std::abs(before[i]) + kLeastChange * largest) + 1e-12;
    changed +=
        std::abs(after[i] - before[i]) > allowed || std::isnan(before[i]) != std::isnan(after[i])
            ? 1
            : 0;
  }
  return changed > kLeastShareChanged * rows;
}

}  // namespace

std::vector<std::string> find_price_levels(const Market& market, int threads) {
  const auto adjusted_bars = [](const Series& series) { return series.adjustments.size(); };
  const Series& adjusted = *std::ranges::max_element(market.series, {}, adjusted_bars);
  if (adjusted.adjustments.empty() || !market.recipe || !market.recipe->has_expressions())
    return {};
  const std::vector<Recipe::Feature>& features = market.recipe->features;
  const Market sample = sample_around(market, adjusted, *market.recipe);
  const SharedArray<float> usual = rescaled_features(sample, 1, threads);
  const SharedArray<float> higher = rescaled_features(sample, kScale, threads);
  const SharedArray<float> lower = rescaled_features(sample, 1 / kScale, threads);
  std::vector<std::string> names;
  for (std::size_t i = 0; i < features.size(); ++i) {
    if (differs(usual, higher, i, features.size()) || differs(usual, lower, i, features.size()))
      names.push_back(features[i].name);
  }
  return names;
}

}  // namespace lockstep
