#include "lockstep/portfolio/risk_model.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "lockstep/data/split.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

/// Factors are fitted afresh in each stretch of so many bars' length, which for daily bars is four
/// weeks. The stretches count from 1970, so a shorter file of the same bars has the same ones.
constexpr std::int64_t kBarsBetweenFits = 28;
/// The bars between fits where no weight depends on the risk model, which then only measures the
/// account.
constexpr std::int64_t kBarsBetweenMeasuringFits = 140;
/// Until there are so many returns, factors are fitted at every time.
constexpr std::int64_t kSettledReturns = 60;
constexpr double kHalfLivesInWindow = 3;

/// The time indices that each fit serves, in stretches of `length`. A fit's last return is that of
/// its first index.
std::vector<Range> plan_fits(std::span<const std::int64_t> times, Range period,
                             std::int64_t length) {
  const auto stretch = [&](std::int64_t time) {
    return time / length - (time % length < 0 ? 1 : 0);
  };
  const std::int64_t end = std::ranges::lower_bound(times, period.end) - times.begin();
  std::vector<Range> plan;
  for (std::int64_t index =
           std::max<std::int64_t>(std::ranges::lower_bound(times, period.begin) - times.begin(),
                                  RiskModel::kFewestReturns);
       index < end; index = plan.back().end) {
    const auto alike = std::ranges::equal_range(times, stretch(times[index]), {}, stretch);
    plan.push_back(
        index < kSettledReturns
            ? Range{index, index + 1}
            : Range{std::max<std::int64_t>(alike.begin() - times.begin(), kSettledReturns),
                    std::min<std::int64_t>(alike.end() - times.begin(), end)});
  }
  return plan;
}

/// One symbol's returns from close to close, at the time indices of their later bars.
struct ReturnSeries {
  std::vector<std::int32_t> indices;
  std::vector<double> returns;
  bool begins_with_first = false;  ///< The symbol has no earlier return.
};

ReturnSeries read_returns(const Dataset& data, const SymbolRows& part,
                          std::span<const std::int64_t> times, Range indices) {
  const SharedArray<std::int64_t> own = data.aligned_times(part);
  const std::int64_t first =
      std::max<std::int64_t>(std::ranges::lower_bound(own, times[indices.begin]) - own.begin(), 1);
  const std::int64_t end = std::ranges::upper_bound(own, times[indices.end - 1]) - own.begin();
  ReturnSeries series{.begins_with_first = first == 1};
  if (first >= end) return series;
  const std::vector<Bar> bars = data.bars({part.rows.begin + first - 1, part.rows.begin + end});
  auto index =
      static_cast<std::int32_t>(std::ranges::lower_bound(times, own[first]) - times.begin());
  for (std::int64_t bar = first; bar < end; ++bar) {
    while (times[index] < own[bar]) ++index;
    if (!data.delistings({part.rows.begin + bar - 1, part.rows.begin + bar}).empty()) continue;
    series.indices.push_back(index);
    series.returns.push_back(bars[bar - first + 1].close / bars[bar - first].close - 1);
  }
  return series;
}

/// Adds the symbol to a window that begins at the time index `first`, if it has a return among the
/// fitted ones.
bool add_to_window(const ReturnSeries& series, std::int64_t first, ReturnWindow& window) {
  auto next = std::ranges::lower_bound(series.indices, first);
  if (next == series.indices.end() || *next >= first + window.fitted_times) return false;
  const auto column = window.returns.insert(window.returns.end(), window.times, 0);
  if (next == series.indices.begin() && series.begins_with_first)
    std::fill_n(column, *next - first, NAN);
  for (; next != series.indices.end() && *next < first + window.times; ++next)
    column[*next - first] = series.returns[next - series.indices.begin()];
  return true;
}

}  // namespace

RiskModel::RiskModel(const Dataset& data, const MarketSettings& market, Range period, int threads) {
  const PortfolioSettings& settings = market.portfolio;
  const SharedArray<std::int64_t> times = distinct_times(data);
  const std::vector<Range> plan =
      plan_fits(times, period,
                (settings.needs_risk() ? kBarsBetweenFits : kBarsBetweenMeasuringFits) *
                    std::max<std::int64_t>(data.calendar().bar_length(), 1));
  if (plan.empty()) return;
  const auto first_of = [&](Range served) {
    return std::max<std::int64_t>(served.begin + 1 - settings.risk_window, 1);
  };
  const std::vector<SymbolRows> parts = data.parts();
  std::vector<ReturnSeries> series(parts.size());
  parallel_items(threads, std::ssize(parts), [&](std::int64_t i) {
    series[i] = read_returns(data, parts[i], times, {first_of(plan.front()), plan.back().end});
  });
  const auto fit_for = [&](Range served) {
    const std::int64_t first = first_of(served);
    Fit fit{.times = {times.begin() + served.begin, times.begin() + served.end},
            .returns = static_cast<int>(served.begin + 1 - first)};
    ReturnWindow window{{}, static_cast<int>(served.end - first), fit.returns};
    window.returns.reserve(series.size() * window.times);
    int count = 0;
    for (const ReturnSeries& own : series)
      fit.places.push_back(add_to_window(own, first, window) ? count++ : -1);
    std::ranges::replace(fit.places, -1, count);
    fit.factors = fit_factors(std::move(window), settings.risk_factors,
                              settings.risk_window / kHalfLivesInWindow);
    fit.bars_per_year =
        market.bars_per_year
            ? *market.bars_per_year
            : bars_in_a_year(times.subspan(first - 1, fit.returns + 1), {0, fit.returns + 1});
    return fit;
  };
  for (const Range served : plan) fits_[times[served.begin]] = nullptr;
  parallel_items(threads, std::ssize(plan), [&](std::int64_t i) {
    const std::string key = fmt::format("factors {} {} {} {}", plan[i].begin, plan[i].end,
                                        settings.risk_factors, settings.risk_window);
    fits_.at(times[plan[i].begin]) = data.remembered(key, [&] { return fit_for(plan[i]); });
  });
}

Covariance RiskModel::covariance(std::int64_t time, std::span<const int> symbols) const {
  const Fit& fit = fit_at(time);
  const Covariance& all = fit.factors.covariance;
  const std::size_t width = all.factors + 1;
  const std::span regime =
      std::span(fit.factors.regimes)
          .subspan((std::ranges::upper_bound(fit.times, time) - fit.times.begin() - 1) * width,
                   width);
  std::vector<double> scales;
  for (const double variance : regime.first(all.factors)) scales.push_back(std::sqrt(variance));
  Covariance some{all.factors, std::vector<double>(symbols.size() * all.factors)};
  auto next = some.loadings.begin();
  for (const int symbol : symbols) {
    next =
        std::ranges::transform(all.loadings_of(fit.places[symbol]), scales, next, std::multiplies())
            .out;
    some.own.push_back(all.own[fit.places[symbol]] * regime.back());
  }
  return some;
}

}  // namespace lockstep
