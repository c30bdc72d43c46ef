#include "lockstep/market/surrogate.hpp"

#include <algorithm>
#include <cmath>

#include "lockstep/core/random.hpp"
#include "lockstep/core/ratio.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/features/evaluator.hpp"
#include "lockstep/features/recipes.hpp"

namespace lockstep {
namespace {

/// A column is a price if this share of its values lies in their bars' ranges.
constexpr double kShareInRange = 0.95;
constexpr std::int64_t kRowsThatShowAPrice = 1024;

/// Takes one symbol's prices to its surrogate's. A log price at a distance d from the close before
/// comes to lie at s (d - m) + k from the new one. s is its bar's sign and m the mean log return,
/// and k makes the last close the true one.
class Mirror {
 public:
  /// `signs` are by bar.
  Mirror(std::span<const Bar> bars, std::vector<int> signs)
      : bars_(bars), signs_(std::move(signs)), anchors_(bars.size()) {
    std::vector<double> returns(bars.size());
    double count = 0;
    double total = 0;
    double signed_total = 0;
    double sign_total = 0;
    for (std::size_t i = 0; i < bars.size(); ++i) {
      // A bar that did not trade stays flat at the close before, or orders would fill in it.
      if (i == 0 || (bars[i].volume == 0 && bars[i].high == before(i) && bars[i].low == before(i)))
        signs_[i] = 0;
      if (signs_[i] == 0) continue;
      returns[i] = std::log(bars[i].close / before(i));
      ++count;
      total += returns[i];
      signed_total += signs_[i] * returns[i];
      sign_total += signs_[i];
    }
    const double m = ratio(total, count);
    const double k = m - ratio(signed_total - m * sign_total, count);
    double level = std::log(bars[0].close);
    anchors_[0] = bars[0].close;
    for (std::size_t i = 1; i < bars.size(); ++i) {
      const double shift = k - signs_[i] * m;
      anchors_[i] = signs_[i] == 0 ? (*this)(i - 1, bars[i - 1].close) : std::exp(level + shift);
      level += signs_[i] == 0 ? 0 : shift + signs_[i] * returns[i];
    }
  }

  /// Of any price of that bar. What is no price stays as it is.
  double operator()(std::size_t bar, double price) const {
    if (bar == 0 || !(price > 0)) return price;
    const double distance = signs_[bar] < 0 ? before(bar) / price : price / before(bar);
    return std::clamp(anchors_[bar] * distance, kLowestPrice, kHighestPrice);
  }

 private:
  [[nodiscard]] double before(std::size_t bar) const { return bars_[bar - 1].close; }

  std::span<const Bar> bars_;
  std::vector<int> signs_;       ///< 0 for a bar that is left as it is.
  std::vector<double> anchors_;  ///< Where the close before each bar goes.
};

/// Without /time, the symbols are aligned at their ends.
std::vector<int> signs_of(const Dataset& data, const SymbolRows& part, std::uint64_t seed,
                          int surrogate) {
  const SharedArray<std::int64_t> times = data.aligned_times(part);
  std::vector<int> signs(part.rows.size());
  for (std::size_t i = 0; i < signs.size(); ++i) {
    const std::uint64_t time = times.empty() ? signs.size() - i : times[i];
    signs[i] = random_words(seed, Purpose::kSurrogate, surrogate, time)[0] % 2 == 0 ? 1 : -1;
  }
  return signs;
}

std::vector<std::size_t> find_price_columns(const Dataset& data) {
  const std::size_t width = data.column_names().size();
  std::vector<double> known(width);
  std::vector<double> in_range(width);
  for (const SymbolRows& part :
       rows_at(data.parts(),
               {std::max<std::int64_t>(data.rows() - kRowsThatShowAPrice, 0), data.rows()})) {
    const std::vector<Bar> bars = data.bars(part.rows);
    for (std::size_t i = 0; const double value : data.columns(part.rows)) {
      const Bar& bar = bars[i / width];
      known[i % width] += std::isnan(value) ? 0 : 1;
      in_range[i++ % width] += value >= bar.low && value <= bar.high ? 1 : 0;
    }
  }
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < width; ++i) {
    if (data.column_names()[i] == "vwap" || in_range[i] > kShareInRange * known[i])
      found.push_back(i);
  }
  return found;
}

/// With closes alone, what is traded is each row's next close over its own. The bars are chained
/// from those, and may part from the closes of a file that was written by hand.
std::vector<Bar> chained_bars(const Dataset& data, Range rows) {
  std::vector<Bar> bars = data.bars(rows);
  if (data.prices() == Prices::kBars) return bars;
  const std::vector<double> ratios = data.close_ratios(rows);
  for (std::size_t i = 1; i < bars.size(); ++i)
    bars[i].open = bars[i].high = bars[i].low = bars[i].close = bars[i - 1].close * ratios[i - 1];
  return bars;
}

void write_prices(std::span<const Bar> bars, const Mirror& mirror, bool closes_only, double* out) {
  for (std::size_t i = 0; i < bars.size(); ++i) {
    const Bar& bar = bars[i];
    const double close = mirror(i, bar.close);
    if (closes_only) {
      const double next = i + 1 < bars.size() ? mirror(i + 1, bars[i + 1].close) : close;
      out = std::ranges::copy(std::array{std::log(close), std::log(next), close, next}, out).out;
      continue;
    }
    const auto [low, high] = std::minmax({mirror(i, bar.low), mirror(i, bar.high)});
    out = std::ranges::copy(std::array{mirror(i, bar.open), high, low, close, bar.volume}, out).out;
  }
}

}  // namespace

Dataset mirror_prices(const Dataset& data, std::uint64_t seed, int surrogate, int threads) {
  const bool closes_only = data.prices() == Prices::kCloses;
  const std::size_t width = closes_only ? kTargetColumns : kOhlcvColumns;
  const std::size_t others = data.column_names().size();
  const std::vector<std::size_t> price_columns = find_price_columns(data);
  std::vector<double> prices(data.rows() * width);
  std::vector<double> columns(data.rows() * others);
  const std::vector<SymbolRows> parts = data.parts();
  parallel_items(threads, std::ssize(parts), [&](std::int64_t symbol) {
    const Range rows = parts[symbol].rows;
    const std::vector<Bar> bars = chained_bars(data, rows);
    const Mirror mirror(bars, signs_of(data, parts[symbol], seed, surrogate));
    write_prices(bars, mirror, closes_only, &prices[rows.begin * width]);
    const std::span own = std::span(columns).subspan(rows.begin * others, rows.size() * others);
    std::ranges::copy(data.columns(rows), own.begin());
    for (const std::size_t column : price_columns) {
      for (std::size_t i = 0; i < bars.size(); ++i)
        own[i * others + column] = mirror(i, own[i * others + column]);
    }
  });
  return data.with_prices(std::move(prices), std::move(columns));
}

void remake_features(Dataset& data, const std::string& label, int threads) {
  const Recipe recipe = usable_recipe(data);
  Program program = compile(recipe);
  std::vector<int> nodes;
  for (const Program::Feature& feature : program.features()) nodes.push_back(feature.node);
  const std::size_t width = data.all_feature_count();
  const auto fill = [&](std::span<float> all) {
    const std::vector<RowBlock> blocks =
        cut_into_blocks(data.parts(), divide_up<std::int64_t>(1 << 20, width));
    parallel_items(threads, nodes.size() < width ? std::ssize(blocks) : 0, [&](std::int64_t i) {
      std::ranges::copy(data.unchecked_features(blocks[i].rows), &all[blocks[i].position * width]);
    });
    Evaluator(program, nodes, data, threads).fill(data.parts(), all, width);
  };
  if (!nodes.empty()) data.set_features(SharedArray<float>::make(data.rows() * width, fill));
  if (!label.empty()) {
    const DataExpression expression(data, {"--label-expression", label}, Program::Future::kAllowed);
    data.set_labels(expression.values<float>(threads), expression.ahead());
  } else if (!recipe.label.empty()) {
    const int node = program.add({"the label", recipe.label}, Program::Future::kAllowed);
    data.set_labels(whole_values<float>(program, node, data, threads), program.ahead(node));
  }
}

}  // namespace lockstep
