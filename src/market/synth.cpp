#include "lockstep/market/synth.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numeric>

#include "lockstep/core/random.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kFirstTime = 946'684'800 * kSecond;  // The start of 2000.
constexpr double kFirstPrice = 100;
constexpr double kFurthestLogPrice = 35;
/// Times end in 2262, so more bars than this are minutes apart and not hours.
constexpr int kMostHours = 2'000'000;
constexpr double kVolatility = 0.005;
/// The share of a bar's return that the next bar repeats, at an edge of 1.
constexpr double kMomentum = 0.22;

constexpr int kSwitchWindow = 16;

/// How far a Brownian bridge from 0 to `end` rises, given an exponential draw.
double bridge_maximum(double end, double draw) {
  return (end + std::sqrt(end * end + 2 * kVolatility * kVolatility * draw)) / 2;
}

}  // namespace

Market synthesise(const SynthSettings& settings) {
  // With this drift in the logarithm, the price itself has none.
  constexpr double kDrift = -kVolatility * kVolatility / 2;
  Market market;
  double price = kFirstPrice;
  double signal = 0;
  std::array<double, kSwitchWindow> squares{};
  for (int row = 0; row < settings.bars; ++row) {
    // So long a walk could leave the range of prices, so it goes on as another symbol.
    if (row == 0 || std::abs(std::log(price / kFirstPrice)) > kFurthestLogPrice) {
      market.series.push_back(
          {row == 0 ? "SYNTH" : fmt::format("SYNTH-{}", market.series.size() + 1)});
      price = kFirstPrice;
    }
    const RandomWords level = random_words(settings.seed, Purpose::kSyntheticReturn, row, 0);
    const RandomWords range = random_words(settings.seed, Purpose::kSyntheticRange, row, 0);
    const double change = signal + kDrift + kVolatility * normal(level[0], level[1]);
    Bar bar{.time = kFirstTime + row * (settings.bars > kMostHours ? kHour / 60 : kHour),
            .open = price,
            .close = price * std::exp(change)};
    bar.high = price * std::exp(bridge_maximum(change, exponential(range[0])));
    bar.low = price * std::exp(-bridge_maximum(-change, exponential(range[1])));
    bar.high = std::max({bar.high, bar.open, bar.close});
    bar.low = std::min({bar.low, bar.open, bar.close});
    bar.volume = 1000 * std::exp(normal(level[2], level[3]) / 2);
    market.series.back().bars.push_back(bar);
    price = bar.close;
    squares[row % kSwitchWindow] = change * change;
    const double variance = std::accumulate(squares.begin(), squares.end(), 0.0) / kSwitchWindow;
    const bool reverses = settings.kind == "switching" && variance < kVolatility * kVolatility;
    signal = (reverses ? -1 : 1) * settings.edge * kMomentum * (change - kDrift);
    market.expected_returns.push_back(std::expm1(signal));
  }
  return market;
}

}  // namespace lockstep
