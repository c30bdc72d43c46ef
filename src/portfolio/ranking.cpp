#include "lockstep/portfolio/ranking.hpp"

#include <boost/sort/pdqsort/pdqsort.hpp>
#include "lockstep/core/ratio.hpp"
#include "lockstep/portfolio/risk_weighting.hpp"

namespace lockstep {
namespace {

/// The deviation of the symbol's last 20 returns, or of as many as it has. 0 without two.
double recent_volatility(const Dataset& data, const SymbolSignal& one) {
  constexpr std::int64_t kRecentBars = 20;
  const std::vector<Bar> bars = data.bars(
      {std::max(one.row - kRecentBars, data.symbols()[one.symbol].rows.begin), one.row + 1});
  const auto count = static_cast<double>(bars.size() - 1);
  const auto change = [&](std::size_t i) { return bars[i].close / bars[i - 1].close - 1; };
  double mean = 0;
  double squares = 0;
  for (std::size_t i = 1; i < bars.size(); ++i) mean += change(i) / count;
  for (std::size_t i = 1; i < bars.size(); ++i) squares += (change(i) - mean) * (change(i) - mean);
  return count < 2 ? 0 : std::sqrt(squares / (count - 1));
}

}  // namespace

// A mean is taken about the group's first signal, so that equal signals come to exactly 0. The
// candidates must be sorted, so that the symbols' order does not reach its rounding.
void Ranking::subtract_group_means(std::span<SymbolSignal> all) const {
  struct Sums {
    double first = 0;
    double sum = 0;
    double count = 0;
  };
  std::vector<Sums> sums(terms_.groups());
  for (SymbolSignal& one : all) {
    Sums& own = sums[terms_[one.symbol].group];
    if (own.count++ == 0) own.first = one.signal;
    own.sum += one.signal -= own.first;
  }
  for (SymbolSignal& one : all) {
    const Sums& own = sums[terms_[one.symbol].group];
    one.signal -= own.sum / own.count;
  }
}

std::vector<double> Ranking::divide_side(std::span<const SymbolSignal> ranked,
                                         std::span<const Contender> contenders, int side) const {
  std::vector<double> parts = settings_.weighting == "rank" ? parts_by_rank(contenders, side)
                                                            : std::vector<double>(ranked.size(), 1);
  const bool by_volatility = settings_.weighting == "inverse-volatility";
  double sum = 0;
  double known = 0;
  double all = 0;
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    const double place = contenders[i].places.at(side);
    if (place > 0 && by_volatility) parts[i] = ratio(1.0, recent_volatility(data_, ranked[i]));
    sum += place * parts[i];
    known += parts[i] > 0 ? place : 0;
    all += place;
  }
  // A symbol with no volatility to go by gets the mean of the others' parts.
  const double usual = known > 0 ? sum / known : 1;
  for (std::size_t i = 0; i < ranked.size(); ++i)
    parts[i] = ratio(contenders[i].places.at(side) * (parts[i] > 0 ? parts[i] : usual),
                     sum + usual * (all - known));
  return parts;
}

std::vector<double> Ranking::divide_by_risk(std::int64_t time, std::span<const SymbolSignal> ranked,
                                            std::span<const Contender> contenders, int side) const {
  std::vector<int> symbols;
  std::vector<double> places;
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    if (contenders[i].places.at(side) == 0) continue;
    symbols.push_back(ranked[i].symbol);
    places.push_back(contenders[i].places.at(side));
  }
  std::vector<double> parts(ranked.size());
  if (symbols.empty()) return parts;
  const Covariance risk = risk_->covariance(time, symbols);
  const std::vector<double> found =
      settings_.weighting == "risk-parity"
          ? risk_parity(risk, places)
          : minimum_variance(
                risk,
                std::vector(symbols.size(), settings_.max_weight.value_or(HUGE_VAL) / side_size()));
  for (std::size_t i = 0, next = 0; i < ranked.size(); ++i)
    parts[i] = contenders[i].places.at(side) > 0 ? found[next++] : 0;
  return parts;
}

std::optional<std::vector<double>> Ranking::weigh(std::int64_t time, std::span<SymbolSignal> all,
                                                  std::span<const double> exposures) const {
  // Less than this of a symbol's long weight is what rounding has left of an equal short one.
  constexpr double kRounding = 1e-12;
  const auto rank = [&] {
    boost::sort::pdqsort_branchless(
        all.begin(), all.end(),
        [](const SymbolSignal& a, const SymbolSignal& b) { return a.signal > b.signal; });
  };
  rank();
  if (!settings_.groups.empty()) {
    subtract_group_means(all);
    rank();
  }
  if (all.size() > 1 && all.front().signal == all.back().signal && !settings_.holds_all())
    return std::nullopt;

  std::vector<Contender> contenders;
  contenders.reserve(all.size());
  for (const SymbolSignal& one : all) {
    const double held = exposures[one.symbol];
    contenders.push_back(
        {one.signal, (held > 0 ? 1 : 0) - (held < 0 ? 1 : 0), terms_[one.symbol].can_short});
  }
  const bool is_neutral = settings_.kind().is_neutral;
  const auto eligible = static_cast<double>(all.size());
  assign_places(contenders,
                std::min(std::max(settings_.top.among(eligible), 1.0),
                         is_neutral ? std::floor(eligible / 2) : eligible),
                is_neutral, settings_.max_replace);
  const auto divide = [&](int side) {
    return settings_.weighs_by_risk() ? divide_by_risk(time, all, contenders, side)
                                      : divide_side(all, contenders, side);
  };
  std::vector<double> weights = divide(0);
  const std::vector<double> shorts = is_neutral ? divide(1) : std::vector<double>(all.size());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const double net = weights[i] - shorts[i];
    weights[i] = std::abs(net) > kRounding * weights[i] ? net * side_size() : 0;
  }
  return weights;
}

}  // namespace lockstep
