#include "lockstep/market/surrogate.hpp"

#include <algorithm>
#include <cmath>

#include <ranges>
#include "lockstep/core/random.hpp"
#include "lockstep/core/ratio.hpp"
#include "lockstep/data/split.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/device/trace.hpp"

namespace lockstep {
namespace {

/// A column is a price if this share of its values lies in their bars' ranges.
constexpr double kShareInRange = 0.95;
constexpr std::int64_t kRowsThatShowAPrice = 1024;

/// Sums over the log returns of bars that traded.
struct ReturnSums {
  double count = 0;
  double returns = 0;
  double squares = 0;
  double signs = 0;
  double signed_returns = 0;
  double beta = 1;  ///< The symbol's beta to the mean return of all symbols.

  /// Half the variance: what the mean plain return exceeds the mean log return by.
  [[nodiscard]] double convexity() const {
    return ratio(squares - returns * ratio(returns, count), count) / 2;
  }
};

/// A log return r comes to be s (r - centre) + mean, where s is its bar's sign.
struct Drift {
  double centre = 0;
  double mean = 0;
};

/// Gives each symbol its beta times one expected plain return, so that no book has an alpha over
/// equal weights. It keeps the sum of all their log returns.
std::vector<Drift> common_drifts(std::span<const ReturnSums> symbols) {
  double exposure = 0;
  double plain = 0;
  for (const ReturnSums& own : symbols) {
    exposure += own.count * own.beta;
    plain += own.returns + own.count * own.convexity();
  }
  std::vector<Drift> drifts;
  double surplus = 0;
  for (const ReturnSums& own : symbols) {
    drifts.push_back({own.beta * ratio(plain, exposure) - own.convexity()});
    surplus += own.signed_returns - drifts.back().centre * own.signs;
  }
  for (std::size_t i = 0; i < drifts.size(); ++i)
    drifts[i].mean = drifts[i].centre - symbols[i].beta * ratio(surplus, exposure);
  return drifts;
}

/// The log return of a bar that traded, at its place among the data set's distinct times.
struct TimedReturn {
  std::int32_t time_index = 0;
  float change = 0;
};

void set_betas(std::span<const std::vector<TimedReturn>> returns, std::size_t times,
               std::span<ReturnSums> symbols) {
  std::vector<double> market(times);
  std::vector<double> counts(times);
  for (const auto& [time_index, change] : returns | std::views::join) {
    market[time_index] += change;
    ++counts[time_index];
  }
  std::ranges::transform(market, counts, market.begin(), ratio);
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    double products = 0;
    double squares = 0;
    for (const auto& [time_index, change] : returns[i]) {
      products += change * market[time_index];
      squares += market[time_index] * market[time_index];
    }
    symbols[i].beta = ratio(products, squares);
  }
}

/// Takes one symbol's prices to its surrogate's.
class Mirror {
 public:
  /// `signs` has a sign for each bar.
  Mirror(std::vector<Bar> bars, std::vector<int> signs)
      : bars_(std::move(bars)), signs_(std::move(signs)) {
    for (std::size_t i = 0; i < bars_.size(); ++i) {
      // A bar that did not trade stays flat at the close before, or orders would fill in it.
      if (i == 0 ||
          (bars_[i].volume == 0 && bars_[i].high == before(i) && bars_[i].low == before(i)))
        signs_[i] = 0;
      if (signs_[i] == 0) continue;
      const double change = returns_.emplace_back(std::log(bars_[i].close / before(i)));
      sums_ = {sums_.count + 1, sums_.returns + change, sums_.squares + change * change,
               sums_.signs + signs_[i], sums_.signed_returns + signs_[i] * change};
    }
  }

  [[nodiscard]] std::span<const Bar> bars() const { return bars_; }
  [[nodiscard]] const ReturnSums& sums() const { return sums_; }

  /// The traded bars' returns. `own` are the symbol's times, and `all` those of the data set.
  [[nodiscard]] std::vector<TimedReturn> timed_returns(std::span<const std::int64_t> own,
                                                       std::span<const std::int64_t> all) const {
    std::vector<TimedReturn> timed;
    for (std::size_t i = 0, time_index = std::ranges::lower_bound(all, own[0]) - all.begin();
         i < own.size(); ++i) {
      while (all[time_index] < own[i]) ++time_index;
      if (signs_[i] != 0)
        timed.push_back(
            {static_cast<std::int32_t>(time_index), static_cast<float>(returns_[timed.size()])});
    }
    return timed;
  }

  /// Sets the drift to mirror about. It must be called before any price is mirrored.
  void set_drift(Drift drift) {
    double level = std::log(bars_[0].close);
    anchors_ = {bars_[0].close};
    auto change = returns_.begin();
    for (std::size_t i = 1; i < bars_.size(); ++i) {
      const double shift = drift.mean - signs_[i] * drift.centre;
      anchors_.push_back(signs_[i] == 0 ? (*this)(i - 1, bars_[i - 1].close)
                                        : std::exp(level + shift));
      if (signs_[i] != 0) level += shift + signs_[i] * *change++;
    }
  }

  /// Mirrors any price of `bar`. A value that is no price stays as it is.
  double operator()(std::size_t bar, double price) const {
    if (bar == 0 || !(price > 0)) return price;
    const double distance = signs_[bar] < 0 ? before(bar) / price : price / before(bar);
    return std::clamp(anchors_[bar] * distance, kLowestPrice, kHighestPrice);
  }

 private:
  [[nodiscard]] double before(std::size_t bar) const { return bars_[bar - 1].close; }

  std::vector<Bar> bars_;
  ReturnSums sums_;
  std::vector<double> returns_;  ///< The log returns of the bars that traded.
  std::vector<int> signs_;       ///< Each bar's sign; 0 for one that is left as it is.
  std::vector<double> anchors_;  ///< Where the close before each bar goes.
};

/// The random sign of each of a symbol's bars. Without /time, symbols are aligned at their ends.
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

Mirror mirror_of(const Dataset& data, const SymbolRows& part, std::uint64_t seed, int surrogate) {
  return {chained_bars(data, part.rows), signs_of(data, part, seed, surrogate)};
}

/// Each symbol's drift in a surrogate for one account.
std::vector<Drift> shared_drifts(const Dataset& data, std::uint64_t seed, int surrogate,
                                 int threads) {
  const std::vector<SymbolRows> parts = data.parts();
  const SharedArray<std::int64_t> times = distinct_times(data);
  std::vector<ReturnSums> sums(parts.size());
  std::vector<std::vector<TimedReturn>> returns(parts.size());
  parallel_items(threads, std::ssize(parts), [&](std::int64_t symbol) {
    const Mirror mirror = mirror_of(data, parts[symbol], seed, surrogate);
    sums[symbol] = mirror.sums();
    returns[symbol] = mirror.timed_returns(data.aligned_times(parts[symbol]), times);
  });
  set_betas(returns, times.size(), sums);
  return common_drifts(sums);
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

Dataset mirror_prices(const Dataset& data, std::uint64_t seed, int surrogate, Clock clock,
                      int threads) {
  const TraceRange range("mirror prices");
  const bool closes_only = data.prices() == Prices::kCloses;
  const std::size_t width = closes_only ? kTargetColumns : kOhlcvColumns;
  const std::size_t others = data.column_names().size();
  const std::vector<std::size_t> price_columns = find_price_columns(data);
  std::vector<double> prices(data.rows() * width);
  std::vector<double> columns(data.rows() * others);
  const std::vector<SymbolRows> parts = data.parts();
  const std::vector<Drift> drifts = clock == Clock::kShared
                                        ? shared_drifts(data, seed, surrogate, threads)
                                        : std::vector<Drift>();
  parallel_items(threads, std::ssize(parts), [&](std::int64_t symbol) {
    const Range rows = parts[symbol].rows;
    Mirror mirror = mirror_of(data, parts[symbol], seed, surrogate);
    mirror.set_drift(drifts.empty() ? common_drifts({&mirror.sums(), 1})[0] : drifts[symbol]);
    const std::span<const Bar> bars = mirror.bars();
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

}  // namespace lockstep
