#include "lockstep/features/rescaling.hpp"

#include <algorithm>
#include <cmath>

#include <Eigen/Core>
#include <numeric>
#include <set>
#include "lockstep/features/dataset_writer.hpp"
#include "lockstep/features/evaluator.hpp"
#include "lockstep/features/recipes.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kRowsCompared = 128;
constexpr std::size_t kOthersSampled = 7;
/// The factor that prices are rescaled by. A power of two changes no product's or ratio's rounding.
constexpr double kScale = 64;
/// Smaller or rarer changes are the rounding of logarithms, or the 1e-12 in a divisor.
constexpr double kLeastChange = 1e-3;
constexpr double kLeastShareChanged = 0.05;

bool is_adjusted(std::span<const double> adjustments) {
  return std::ranges::any_of(adjustments, [](double factor) { return factor != 1; });
}

/// The longest symbol that has been adjusted, if any.
std::optional<SymbolRows> longest_adjusted(const Dataset& data) {
  std::optional<SymbolRows> longest;
  for (const SymbolRows& part : data.is_adjusted() ? data.parts() : std::vector<SymbolRows>()) {
    if ((!longest || part.rows.size() > longest->rows.size()) &&
        is_adjusted(data.adjustments(part.rows)))
      longest = part;
  }
  return longest;
}

/// The last bars of the `adjusted` symbol, and after it some others at the same time. All are
/// eligible, and in one group. Only adjusted symbols have adjustments.
Market sample_around(const SymbolRows& adjusted, const Program& program, const Dataset& data) {
  std::set<int> named;
  for (const Node& node : program.nodes()) {
    if (node.kind == Node::kOther)
      named.insert(data.symbol_index().find(node.name).value_or(adjusted.symbol));
  }
  std::int64_t reach = 0;
  for (int node = 0; node < std::ssize(program.nodes()); ++node)
    reach = std::max(reach, program.reach(node));
  const bool reads_features = std::ranges::count(program.nodes(), Node::kStored, &Node::kind) > 0;
  std::vector<int> extras(reads_features ? data.feature_count() : 0);
  std::iota(extras.begin(), extras.end(), 0);
  Market sample{
      .extra_names = std::vector<std::string>(std::max<std::size_t>(extras.size(), 1), "stored"),
      .closes_only = data.prices() == Prices::kCloses,
      .column_names = data.column_names(),
      .recipe = Recipe()};
  const std::int64_t time = data.times({adjusted.rows.end - 1, adjusted.rows.end})[0];
  const auto add = [&](const SymbolRows& part) {
    const SharedArray<std::int64_t> times = data.times(part.rows);
    const std::int64_t count =
        std::max<std::int64_t>(std::ranges::upper_bound(times, time) - times.begin(), 1);
    const Range rows{part.rows.begin + std::max<std::int64_t>(count - reach - kRowsCompared, 0),
                     part.rows.begin + count};
    Series& series = sample.series.emplace_back(read_series(data, {part.symbol, rows}, extras, {}));
    series.extras.resize(rows.size() * sample.extra_names.size());
    series.eligible.clear();
    // The 1 in Log($volume + 1) guards against 0, and is not to count as a level.
    constexpr double kLargeVolume = 1 << 20;
    for (Bar& bar : series.bars) bar.volume *= data.has_adjusted_volumes() ? kLargeVolume : 1;
    if (series.group) series.group = "";
    if (!is_adjusted(data.adjustments(part.rows))) series.adjustments.clear();
  };
  sample.has_adjusted_volumes = data.has_adjusted_volumes();
  add(adjusted);
  for (const SymbolRows& part : data.parts()) {
    const bool overlaps = sample.series.size() <= kOthersSampled &&
                          data.times({part.rows.begin, part.rows.begin + 1})[0] < time &&
                          data.times({part.rows.end - 1, part.rows.end})[0] >= time;
    if (part.symbol != adjusted.symbol && (named.contains(part.symbol) || overlaps)) add(part);
  }
  return sample;
}

/// By symbol: the nodes' values in its last rows, once the first symbol's prices are rescaled, and
/// those of the other adjusted symbols the other way.
std::vector<std::vector<float>> rescaled_values(Market sample, double scale, const Program& program,
                                                const std::vector<int>& nodes, int threads) {
  for (Series& series : sample.series) {
    if (series.adjustments.empty()) continue;
    const double own = &series == sample.series.data() ? scale : 1 / scale;
    for (Bar& bar : series.bars) {
      for (double* price : {&bar.open, &bar.high, &bar.low, &bar.close})
        *price = std::clamp(*price * own, kLowestPrice, kHighestPrice);
      bar.volume /= sample.has_adjusted_volumes ? own : 1;
    }
    for (double& factor : series.adjustments) factor *= own;
    for (std::size_t i = 0; i < series.columns.size(); ++i) {
      for (double& value : series.columns[i]) value *= sample.column_names[i] == "vwap" ? own : 1;
    }
  }
  const Dataset data = make_dataset("a sample", sample, threads);
  const Evaluator evaluator(program, nodes, data, threads);
  std::vector<std::vector<float>> values;
  for (SymbolRows last : data.parts()) {
    last.rows.begin = std::max(last.rows.begin, last.rows.end - kRowsCompared);
    evaluator.fill({&last, 1}, std::span(values.emplace_back(last.rows.size() * nodes.size())),
                   nodes.size());
  }
  return values;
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

/// The columns of the features that follow a symbol's adjusted close, or its logarithm, and not
/// the price at which it traded. An outside column of adjusted closes does.
std::vector<int> copies_of_adjusted_close(const Dataset& data, const SymbolRows& adjusted) {
  constexpr std::int64_t kRowsSampled = 512;
  constexpr double kLeastCorrelation = 0.9999;
  const std::int64_t count = std::min(adjusted.rows.size(), kRowsSampled);
  Eigen::ArrayXd closes(count);
  Eigen::ArrayXd traded(count);
  Eigen::ArrayXXf features(count, data.feature_count());
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t row = adjusted.rows.begin + i * adjusted.rows.size() / count;
    closes[i] = data.bars({row, row + 1})[0].close;
    traded[i] = closes[i] / data.adjustments({row, row + 1})[0];
    std::ranges::copy(data.unchecked_features({row, row + 1}), features.row(i).begin());
  }
  std::vector<int> columns;
  for (int i = 0; i < data.feature_count() && count >= kRowsCompared / 4; ++i) {
    const Eigen::VectorXd own =
        (features.col(i).cast<double>() - features.col(i).cast<double>().mean())
            .matrix()
            .normalized();
    const auto fit = [&](const Eigen::ArrayXd& prices) {
      const auto correlation = [&](const Eigen::ArrayXd& x) {
        return std::abs(own.dot((x - x.mean()).matrix().normalized()));
      };
      return std::max(correlation(prices), correlation(prices.log()));
    };
    if (fit(closes) > kLeastCorrelation && fit(traded) < kLeastCorrelation)
      columns.push_back(data.column_of(i));
  }
  return columns;
}

}  // namespace

std::vector<bool> find_price_levels(const Program& program, const std::vector<int>& nodes,
                                    const Dataset& data, int threads) {
  std::vector<bool> found(nodes.size());
  const std::optional<SymbolRows> adjusted =
      data.has_time() && data.prices() != Prices::kNone ? longest_adjusted(data) : std::nullopt;
  if (!adjusted || nodes.empty()) return found;
  const Market sample = sample_around(*adjusted, program, data);
  const auto usual = rescaled_values(sample, 1, program, nodes, threads);
  for (const double scale : {kScale, 1 / kScale}) {
    const auto rescaled = rescaled_values(sample, scale, program, nodes, threads);
    for (std::size_t symbol = 0; symbol < usual.size(); ++symbol) {
      for (std::size_t i = 0; i < nodes.size(); ++i)
        found[i] = found[i] || differs(usual[symbol], rescaled[symbol], i, nodes.size());
    }
  }
  return found;
}

std::vector<int> features_with_price_levels(const Dataset& data, int threads) {
  const std::optional<SymbolRows> adjusted = longest_adjusted(data);
  if (!adjusted) return {};
  std::vector<int> columns = copies_of_adjusted_close(data, *adjusted);
  const Recipe recipe = usable_recipe(data);
  if (!recipe.has_expressions()) return columns;
  const Program program = compile(recipe);
  std::vector<int> nodes;
  for (const Program::Feature& feature : program.features()) nodes.push_back(feature.node);
  const std::vector<bool> found = find_price_levels(program, nodes, data, threads);
  for (int i = 0; i < data.feature_count(); ++i) {
    if (const std::size_t column = data.column_of(i); column < found.size() && found[column])
      columns.push_back(data.column_of(i));
  }
  return columns;
}

}  // namespace lockstep
