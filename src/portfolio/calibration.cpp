#include "lockstep/portfolio/calibration.hpp"

#include <algorithm>
#include <cmath>
#include "lockstep/core/ratio.hpp"

namespace lockstep {
namespace {

constexpr double kBarsRemembered = 1000;
/// A record of fewer bars than this shows no edge. The usual risk scale counts as this many bars of
/// evidence.
constexpr double kFewestBars = 20;

/// The correlation about 0 of two books' scores, among the symbols that both have.
double correlation(const std::vector<Weight>& before, const std::vector<Weight>& after) {
  double products = 0;
  double squares = 0;
  auto other = before.begin();
  for (const auto& [symbol, score] : after) {
    while (other != before.end() && other->symbol < symbol) ++other;
    if (other == before.end() || other->symbol != symbol) continue;
    products += score * other->weight;
    squares += (score * score + other->weight * other->weight) / 2;
  }
  return ratio(products, squares);
}

/// A forecast that lasts pays for a trade over many rebalances, so only a share of the cost should
/// stand against one of them. The best band of no trading grows with the cube root of the cost (de
/// Lataillade, Deremble, Potters and Bouchaud, 2012), and never admits a trade that cannot pay at
/// all.
double best_cost_weight(double alpha, double persistence, double cost) {
  if (cost == 0) return 1;
  const double change = 2 * (1 - persistence) * alpha * alpha;
  // Too wide a band loses more than too narrow a one, and the formula's inputs are estimates.
  constexpr double kMargin = 0.75;
  return std::min(kMargin * std::max(std::cbrt(1.5 * change / (cost * cost)), 1 - persistence),
                  1.0);
}

}  // namespace

void TrackRecord::hold(PaperBook book) {
  persistence_ = correlation(book_.scores, book.scores);
  book_ = std::move(book);
}

void TrackRecord::add_return(double gain) {
  if (book_.weights.empty()) return;
  const double score = gain / PaperBook::kVolatility;
  for (const auto& [sum, term] : {std::pair(&bars_, 1.0),
                                  {&returns_, score},
                                  {&squares_, score * score},
                                  {&sharpes_, book_.sharpe},
                                  {&alphas_, book_.alpha},
                                  {&costs_, book_.cost},
                                  {&persistences_, persistence_}})
    *sum += term - *sum / kBarsRemembered;
}

Calibration TrackRecord::calibration() const {
  const double deviations = std::max(squares_ - ratio(returns_ * returns_, bars_), 0.0);
  const double risk_scale = std::sqrt(
      (deviations + kFewestBars * std::pow(book_.usual_risk_scale, 2)) / (bars_ + kFewestBars));
  const double t_value = bars_ < kFewestBars ? 0 : returns_ / (risk_scale * std::sqrt(bars_));
  const double ic = std::max(bars_ < kFewestBars ? 0 : returns_ / sharpes_, Calibration::kLeastIc);
  // James and Stein's shrinkage.
  const double confidence = t_value > 1 ? 1 - 1 / (t_value * t_value) : 0;
  const double alpha = std::max(ic * confidence, Calibration::kLeastIc) * ratio(alphas_, bars_);
  return {ic, confidence,
          best_cost_weight(alpha, std::clamp(ratio(persistences_, bars_), 0.0, 1.0),
                           ratio(costs_, bars_)),
          risk_scale};
}

}  // namespace lockstep
