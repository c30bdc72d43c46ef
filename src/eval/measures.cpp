#include "lockstep/eval/measures.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "lockstep/core/ratio.hpp"

namespace lockstep {

double log_growth(double growth) {
  return std::log(std::max(growth, std::numeric_limits<double>::min()));
}

double finite_return(double log_return) {
  return std::min(std::expm1(log_return), std::numeric_limits<double>::max());
}

double sharpe_of_sums(double count, double sum, double squares) {
  return ratio(sum / count, std::sqrt(ratio(squares - sum * sum / count, count - 1)));
}

void RunningMeasures::add(const BarResult& bar, double market_growth) {
  const double gain = bar.excess_growth() - 1;
  const auto before = static_cast<double>(sums_.bars++);
  const double surprise = market_growth - 1 - market_mean_;
  const double weighted = surprise * before / (before + 1);
  market_mean_ += surprise - weighted;
  market_squares_ += weighted * surprise;
  products_ += weighted * (gain - ratio(returns_, before));

  sums_.log_return += log_growth(bar.growth);
  peak_ = std::max(peak_, sums_.log_return);
  trough_ = std::min(trough_, sums_.log_return);
  deepest_ = std::max(deepest_, peak_ - sums_.log_return);
  returns_ += gain;
  squares_ += gain * gain;
  losses_ += gain < 0 ? gain * gain : 0;
  sums_.turnover += bar.turnover;
  sums_.exposure += std::abs(bar.exposure);
  sums_.net_exposure += bar.exposure;
  sums_.gross_exposure += bar.gross_exposure;
  if (bar.riskless != 0) sums_.cash_log_return += std::log1p(bar.riskless);
  sums_.costs += bar.costs;
  sums_.trades += bar.fills;
  sums_.round_trips += bar.round_trips;
  sums_.unfilled += bar.unfilled;
}

void RunningMeasures::add_all(std::span<const BarResult> bars, std::span<const BarResult> held) {
  // A copy, since its neighbours in memory may be other threads'.
  RunningMeasures running = *this;
  for (std::size_t i = 0; i < bars.size(); ++i) running.add(bars[i], held[i].excess_growth());
  *this = running;
}

void RunningMeasures::append(const RunningMeasures& later) {
  const Measures& more = later.sums_;
  if (more.bars == 0) return;
  // The moments are joined as by Chan, Golub and LeVeque.
  const auto before = static_cast<double>(sums_.bars);
  const auto after = static_cast<double>(more.bars);
  const double shift = later.market_mean_ - market_mean_;
  const double weighted = shift * before * after / (before + after);
  market_mean_ += shift * (after / (before + after));
  market_squares_ += later.market_squares_ + weighted * shift;
  products_ += later.products_ + weighted * (later.returns_ / after - ratio(returns_, before));

  deepest_ = std::max({deepest_, later.deepest_, peak_ - (sums_.log_return + later.trough_)});
  peak_ = std::max(peak_, sums_.log_return + later.peak_);
  trough_ = std::min(trough_, sums_.log_return + later.trough_);
  returns_ += later.returns_;
  squares_ += later.squares_;
  losses_ += later.losses_;
  for (const auto sum :
       {&Measures::log_return, &Measures::turnover, &Measures::exposure, &Measures::net_exposure,
        &Measures::gross_exposure, &Measures::cash_log_return, &Measures::costs})
    sums_.*sum += more.*sum;
  for (const auto count :
       {&Measures::bars, &Measures::trades, &Measures::round_trips, &Measures::unfilled})
    sums_.*count += more.*count;
}

Measures RunningMeasures::result(double bars_per_year) const {
  Measures measures = sums_;
  const auto count = static_cast<double>(sums_.bars);
  const double mean = returns_ / count;
  measures.bars_per_year = bars_per_year;
  measures.total_return = finite_return(sums_.log_return);
  measures.annual_return = finite_return(sums_.log_return * bars_per_year / count);
  measures.sharpe = sharpe_of_sums(count, mean * count, squares_) * std::sqrt(bars_per_year);
  measures.volatility =
      std::sqrt(std::max(ratio(squares_ - mean * returns_, count - 1), 0.0) * bars_per_year);
  measures.sortino = ratio(mean, std::sqrt(losses_ / count)) * std::sqrt(bars_per_year);
  measures.max_drawdown = std::abs(std::expm1(-deepest_));
  measures.turnover *= bars_per_year / count;
  for (double* sum : {&measures.exposure, &measures.net_exposure, &measures.gross_exposure})
    *sum /= count;
  measures.beta = ratio(products_, market_squares_);
  return measures;
}

}  // namespace lockstep
