#include "lockstep/market/synth.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numeric>

#include "lockstep/core/error.hpp"
#include "lockstep/core/random.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kFirstTime = 946'684'800 * kSecond;  // The start of 2000, a Saturday.
constexpr double kFirstPrice = 100;
constexpr double kFurthestLogPrice = 35;
constexpr int kUsualHours = 100'000;
/// Times end in 2262, so more bars than this are minutes apart and not hours.
constexpr int kMostHours = 2'000'000;
constexpr double kVolatility = 0.005;
/// The share of a bar's return that the next bar repeats, at an edge of 1.
constexpr double kMomentum = 0.22;

constexpr int kUsualDays = 2500;
constexpr int kMostDays = 30'000;
constexpr std::int64_t kMostPanelRows = 50'000'000;
constexpr double kMarketVolatility = 0.01;
/// Of a symbol's own variance, the share that falls between one day's close and the next open.
constexpr double kOvernightShare = 0.1;
/// A panel's momentum, which gives a rank information coefficient near 0.05 at an edge of 1.
constexpr double kPanelMomentum = 0.056;
/// This share of the symbols is listed late, and as many are delisted.
constexpr float kTurnover = 0.1F;

constexpr int kUsualFactorSymbols = 200;
constexpr int kSectors = 8;
constexpr double kSectorVolatility = 0.007;
/// The expected return, over the symbol's own volatility, for one deviation of either edge.
constexpr double kFactorEdge = 0.03;
/// The share of itself that the slow edge keeps each day.
constexpr double kSlowPersistence = 0.97;
/// The share of the slow edge's variance that a sector has in common.
constexpr double kSlowSectorShare = 1.0 / 3;

/// How far a Brownian bridge from 0 to `end` rises, given an exponential draw.
double bridge_maximum(double end, double volatility, double draw) {
  return (end + std::sqrt(end * end + 2 * volatility * volatility * draw)) / 2;
}

/// `level` has given its first two words to `change`, the log return from the open.
Bar make_bar(std::int64_t time, double open, double change, double volatility,
             const RandomWords& level, const RandomWords& range) {
  const double close = open * std::exp(change);
  const double high = open * std::exp(bridge_maximum(change, volatility, exponential(range[0])));
  const double low = open * std::exp(-bridge_maximum(-change, volatility, exponential(range[1])));
  return {time,
          open,
          std::max({high, open, close}),
          std::min({low, open, close}),
          close,
          1000 * std::exp(normal(level[2], level[3]) / 2)};
}

/// The edge of one symbol, with the sign that its recent returns give it.
class Edge {
 public:
  Edge(const SynthSettings& settings, double usual_variance)
      : size_(settings.edge),
        switches_(settings.kind == "switching"),
        usual_variance_(usual_variance) {}

  double after(double change) {
    squares_.at(count_++ % squares_.size()) = change * change;
    const double variance = std::accumulate(squares_.begin(), squares_.end(), 0.0) /
                            static_cast<double>(squares_.size());
    return switches_ && variance < usual_variance_ ? -size_ : size_;
  }

 private:
  double size_;
  bool switches_;
  double usual_variance_;
  std::array<double, 16> squares_{};
  std::size_t count_ = 0;
};

Market one_symbol(const SynthSettings& settings, int bars) {
  // With this drift in the logarithm, the price itself has none.
  constexpr double kDrift = -kVolatility * kVolatility / 2;
  Market market;
  double price = kFirstPrice;
  double signal = 0;
  Edge edge(settings, kVolatility * kVolatility);
  for (int row = 0; row < bars; ++row) {
    // So long a walk could leave the range of prices, so it goes on as another symbol.
    if (row == 0 || std::abs(std::log(price / kFirstPrice)) > kFurthestLogPrice) {
      market.series.push_back(
          {row == 0 ? "SYNTH" : fmt::format("SYNTH-{}", market.series.size() + 1)});
      price = kFirstPrice;
    }
    const RandomWords level = random_words(settings.seed, Purpose::kSyntheticReturn, row, 0);
    const RandomWords range = random_words(settings.seed, Purpose::kSyntheticRange, row, 0);
    const double change = signal + kDrift + kVolatility * normal(level[0], level[1]);
    const std::int64_t time = kFirstTime + row * (bars > kMostHours ? kHour / 60 : kHour);
    price = market.series.back()
                .bars.emplace_back(make_bar(time, price, change, kVolatility, level, range))
                .close;
    signal = edge.after(change) * kMomentum * (change - kDrift);
    market.expected_returns.push_back(std::expm1(signal));
  }
  return market;
}

/// One symbol of a panel, as it goes from day to day.
struct Stock {
  double beta = 1;
  double volatility = 0;  ///< The idiosyncratic volatility, beside the market's.
  Range days;
  Edge edge;
  double price = kFirstPrice;
  double change = 0;  ///< The latest change from close to close, without its drift.
  double signal = 0;
  std::vector<double> expected_returns = {};
  double sector_volatility = 0;
  double shock = 0;  ///< The idiosyncratic part of the latest change, over its volatility.

  [[nodiscard]] double variance() const {
    return std::pow(beta * kMarketVolatility, 2) + volatility * volatility +
           sector_volatility * sector_volatility;
  }
};

Stock make_stock(const SynthSettings& settings, int symbol, int days) {
  const RandomWords words = random_words(settings.seed, Purpose::kSyntheticSymbol, symbol, 0);
  const float fate = uniform(words[2]);
  const std::int64_t day = days / 8 + uniform_below(words[3], days - days / 4);
  // The first two are there throughout, so that every day has bars.
  const Range listed{symbol > 1 && fate < kTurnover ? day : 0,
                     symbol > 1 && fate > 1 - kTurnover ? day + 1 : days};
  Stock stock{0.7 + 0.6 * uniform(words[0]), 0.012 + 0.012 * uniform(words[1]), listed,
              Edge(settings, 0)};
  if (settings.kind == "factors") {
    stock.beta = 0.6 + 0.8 * uniform(words[0]);
    stock.volatility = 0.008 + 0.022 * uniform(words[1]);
    stock.sector_volatility = kSectorVolatility;
  }
  stock.edge = Edge(settings, stock.variance());
  return stock;
}

/// `common` is the part of its return that comes of the market and of its sector.
Bar trade_day(const SynthSettings& settings, Stock& stock, int symbol, int day, double common) {
  const RandomWords level = random_words(settings.seed, Purpose::kSyntheticReturn, day, symbol + 1);
  const RandomWords range = random_words(settings.seed, Purpose::kSyntheticRange, day, symbol + 1);
  const double night_variance = kOvernightShare * stock.volatility * stock.volatility;
  const double gap = std::sqrt(night_variance) * normal(range[2], range[3]);
  const double own = std::sqrt(1 - kOvernightShare) * stock.volatility * normal(level[0], level[1]);
  const double body = stock.signal + common + own;
  stock.shock = (gap + own) / stock.volatility;
  const double day_variance = stock.variance() - night_variance;
  // From the first Monday on, five days a week.
  const std::int64_t time = kFirstTime + (2 + day / 5 * 7 + day % 5) * kDay;
  Bar bar = make_bar(time, stock.price * std::exp(gap - night_variance / 2),
                     body - day_variance / 2, std::sqrt(day_variance), level, range);
  bar.volume = std::round(1000 * bar.volume);
  std::tie(stock.price, stock.change) = std::pair(bar.close, gap + body);
  return bar;
}

double market_return(const SynthSettings& settings, int day) {
  const RandomWords words = random_words(settings.seed, Purpose::kSyntheticReturn, day, 0);
  return kMarketVolatility * normal(words[0], words[1]);
}

void trade_momentum(const SynthSettings& settings, int days, std::span<Stock> stocks,
                    Market& market) {
  for (int day = 0; day < days; ++day) {
    const double common = market_return(settings, day);
    double sum = 0;
    double listed = 0;
    for (int symbol = 0; symbol < std::ssize(stocks); ++symbol) {
      Stock& stock = stocks[symbol];
      if (!stock.days.contains(day)) continue;
      market.series[symbol].bars.push_back(
          trade_day(settings, stock, symbol, day, stock.beta * common));
      std::tie(sum, listed) = std::pair(sum + stock.change, listed + 1);
    }
    for (Stock& stock : stocks) {
      if (!stock.days.contains(day)) continue;
      stock.signal =
          stock.edge.after(stock.change) * kPanelMomentum * (stock.change - sum / listed);
      stock.expected_returns.push_back(std::expm1(stock.signal));
    }
  }
}

void trade_factors(const SynthSettings& settings, int days, std::span<Stock> stocks,
                   Market& market) {
  market.extra_names = {"slow", "shock"};
  // The slow edge of each sector, and then of each symbol. Each has a deviation of 1.
  std::vector<double> slow(kSectors + stocks.size());
  std::array<double, kSectors> sectors{};
  for (int day = 0; day < days; ++day) {
    const double kept = day > 0 ? kSlowPersistence : 0;
    for (std::size_t i = 0; i < slow.size(); ++i) {
      const RandomWords words = random_words(settings.seed, Purpose::kSyntheticFactor, day, i);
      slow[i] = kept * slow[i] + std::sqrt(1 - kept * kept) * normal(words[0], words[1]);
      if (i < kSectors) sectors.at(i) = kSectorVolatility * normal(words[2], words[3]);
    }
    const double common = market_return(settings, day);
    for (int symbol = 0; symbol < std::ssize(stocks); ++symbol) {
      Stock& stock = stocks[symbol];
      if (!stock.days.contains(day)) continue;
      Series& series = market.series[symbol];
      const int sector = symbol % kSectors;
      if (!series.group) series.group = fmt::format("sector {}", sector + 1);
      series.bars.push_back(
          trade_day(settings, stock, symbol, day, stock.beta * common + sectors.at(sector)));
      const double lasting = std::sqrt(kSlowSectorShare) * slow[sector] +
                             std::sqrt(1 - kSlowSectorShare) * slow[kSectors + symbol];
      series.extras.insert(series.extras.end(),
                           {static_cast<float>(lasting), static_cast<float>(stock.shock)});
      stock.signal = settings.edge * kFactorEdge * stock.volatility * (lasting - stock.shock);
      stock.expected_returns.push_back(std::expm1(stock.signal));
    }
  }
}

Market panel(const SynthSettings& settings, int symbols, int days) {
  if (days > kMostDays || std::int64_t{days} * symbols > kMostPanelRows) {
    throw InputError(
        fmt::format("with --symbols, --bars counts each symbol's days; the limits are {} days, and "
                    "{} bars in all",
                    kMostDays, kMostPanelRows));
  }
  Market market;
  std::vector<Stock> stocks;
  for (int symbol = 0; symbol < symbols; ++symbol) {
    stocks.push_back(make_stock(settings, symbol, days));
    market.series.push_back({fmt::format("S{:0{}}", symbol + 1, fmt::to_string(symbols).size())});
  }
  (settings.kind == "factors" ? trade_factors : trade_momentum)(settings, days, stocks, market);
  for (const Stock& stock : stocks)
    std::ranges::copy(stock.expected_returns, std::back_inserter(market.expected_returns));
  return market;
}

}  // namespace

Market synthesise(const SynthSettings& settings) {
  const bool has_factors = settings.kind == "factors";
  const int symbols = settings.symbols.value_or(has_factors ? kUsualFactorSymbols : 1);
  return symbols > 1 || has_factors ? panel(settings, symbols, settings.bars.value_or(kUsualDays))
                                    : one_symbol(settings, settings.bars.value_or(kUsualHours));
}

}  // namespace lockstep
