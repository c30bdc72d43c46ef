#include "lockstep/portfolio/rebalancer.hpp"

#include <fmt/format.h>
#include "lockstep/core/error.hpp"
#include "lockstep/core/ratio.hpp"
#include "lockstep/portfolio/ranking.hpp"
#include "lockstep/portfolio/schedule.hpp"

namespace lockstep {

void check_portfolio(const MarketSettings& market, const Dataset& data) {
  const PortfolioSettings& portfolio = market.portfolio;
  if (portfolio.kind().clock != Clock::kShared) return;
  if (!data.has_time())
    throw InputError(fmt::format("{}: --portfolio {} sets symbols side by side, which needs /time",
                                 data.name(), portfolio.name));
  if (portfolio.kind().signals != SignalUse::kRank) return;
  const std::size_t symbols = data.symbols().size() - (market.benchmark.empty() ? 0 : 1);
  if (portfolio.top.value > static_cast<double>(symbols) && !portfolio.top.is_share) {
    throw InputError(fmt::format("--top {} is more than the {} symbols that {} has to trade",
                                 portfolio.top.text(), symbols, data.name()));
  }
  if (portfolio.kind().is_neutral && symbols < 2)
    throw InputError(fmt::format(
        "--portfolio long-short needs two symbols, and {} has one to trade", data.name()));
}

Rebalancer::Rebalancer(const CrossSections& sections, SharedArray<double> signals,
                       MarketSettings market, std::shared_ptr<const RiskModel> risk)
    : sections_(sections),
      signals_(std::move(signals)),
      market_(std::move(market)),
      terms_(sections.market_data().data, market_),
      risk_(std::move(risk)) {
  if (market_.portfolio.kind().optimises())
    optimiser_ = std::make_unique<Optimiser>(sections.market_data().data, market_, terms_, *risk_);
  if (market_.portfolio.kind().allocates())
    allocation_ =
        std::make_unique<AllocationRule>(sections.market_data().data, market_, terms_, *risk_);
}

std::unique_ptr<Rebalancer> Rebalancer::of_comparison(const CrossSections& sections) {
  MarketSettings market = sections.market_data().settings;
  market.portfolio = {.name = "weights", .rebalance = "month"};
  market.min_trade = 0;
  auto made = std::make_unique<Rebalancer>(
      sections, std::vector<double>(sections.market_data().starts.back()), market, nullptr);
  made->is_comparison_ = true;
  return made;
}

bool Rebalancer::has_signals(std::int64_t time_index) const {
  return std::ranges::any_of(sections_.timeline().at(time_index), [&](Timeline::Entry entry) {
    return !std::isnan(signals_[entry.row]);
  });
}

bool Rebalancer::can_decide(std::int64_t time_index) const {
  return has_signals(time_index) && (!market_.portfolio.needs_risk() ||
                                     risk_->knows(sections_.timeline().times()[time_index]));
}

// A window's last time has the next fold's signals, so signals that reach it are taken to go on.
bool Rebalancer::is_due(std::int64_t time_index, RebalanceSchedule& schedule) const {
  const std::span times = sections_.timeline().times();
  if (!can_decide(time_index)) return false;
  return schedule.is_due(times[time_index], [&] {
    for (std::int64_t next = time_index + 1; next < std::ssize(times); ++next) {
      if (has_signals(next)) return times[next];
    }
    return time_index + 2 == std::ssize(times) ? times.back() : kAllTimes.end;
  });
}

std::vector<SymbolSignal> Rebalancer::candidates(std::int64_t time_index) const {
  std::vector<SymbolSignal> all;
  all.reserve(sections_.timeline().at(time_index).size());
  for (const Timeline::Entry entry : sections_.timeline().at(time_index)) {
    if (sections_.is_eligible(entry) && !std::isnan(signals_[entry.row]))
      all.push_back({signals_[entry.row], sections_.market_data().parts[entry.symbol_index].symbol,
                     static_cast<std::int32_t>(sections_.index_of(entry))});
  }
  return all;
}

// Signals that come only now and then are taken to keep their pace.
ReturnForecast Rebalancer::forecast(std::int64_t time_index,
                                    std::span<const SymbolSignal> all) const {
  const std::int64_t time = sections_.timeline().times()[time_index];
  std::int64_t before = time_index - 1;
  while (before >= 0 && !has_signals(before)) --before;
  return {time, all,
          bars_between(market_.portfolio.rebalance, risk_->bars_per_year(time),
                       before >= 0 ? time_index - before : 1)};
}

std::optional<std::vector<Weight>> Rebalancer::plain_weights(
    std::int64_t time_index, std::span<const double> exposures) const {
  std::vector<SymbolSignal> all = candidates(time_index);
  const std::int64_t time = sections_.timeline().times()[time_index];
  std::vector<double> sizes;
  if (is_comparison_) {
    sizes = terms_.comparison(time, symbols_of(all));
  } else if (market_.portfolio.kind().signals == SignalUse::kRank) {
    auto ranked = Ranking(sections_.market_data().data, market_.portfolio, terms_, risk_.get())
                      .weigh(time, all, exposures);
    if (!ranked) return std::nullopt;
    sizes = std::move(*ranked);
  } else {
    for (const SymbolSignal& one : all)
      sizes.push_back(one.signal > 0 || terms_[one.symbol].can_short ? one.signal : 0);
  }
  std::vector<Weight> weights;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (sizes[i] != 0) weights.push_back({all[i].symbol, sizes[i]});
  }
  std::ranges::sort(weights, {}, &Weight::symbol);
  return weights;
}

double Rebalancer::volatility(std::int64_t time_index, std::span<const Weight> weights) const {
  std::vector<int> symbols(weights.size());
  std::vector<double> sizes(weights.size());
  std::ranges::transform(weights, symbols.begin(), &Weight::symbol);
  std::ranges::transform(weights, sizes.begin(), &Weight::weight);
  return std::sqrt(
      risk_->covariance(sections_.timeline().times()[time_index], symbols).variance(sizes));
}

PaperBook Rebalancer::paper_book(std::int64_t time_index) const {
  if (optimiser_) return optimiser_->paper_book(forecast(time_index, candidates(time_index)));
  const std::vector<double> none(sections_.market_data().data.symbols().size());
  PaperBook book{plain_weights(time_index, none).value_or(std::vector<Weight>())};
  const double scale = ratio(PaperBook::kVolatility, volatility(time_index, book.weights));
  for (Weight& one : book.weights) one.weight *= scale;
  return book;
}

Calibration Rebalancer::calibration(const TrackRecord& record) const {
  const Calibration all = record.calibration();
  return optimiser_ ? all : Calibration{.risk_scale = all.risk_scale};
}

std::optional<Rebalance> Rebalancer::rebalance(std::int64_t time_index, const AccountState& account,
                                               const Calibration& calibration) const {
  if (optimiser_)
    return optimiser_->rebalance(forecast(time_index, candidates(time_index)), account,
                                 calibration);
  if (allocation_)
    return allocation_->rebalance(forecast(time_index, candidates(time_index)), account,
                                  calibration);
  std::optional<std::vector<Weight>> weights = plain_weights(time_index, account.exposures);
  if (!weights) return std::nullopt;
  const PortfolioSettings& settings = market_.portfolio;
  Rebalance result{std::move(*weights)};
  if (settings.target_volatility) {
    double gross = 0;
    for (const Weight& one : result.weights) gross += std::abs(one.weight);
    const double year = risk_->bars_per_year(sections_.timeline().times()[time_index]);
    result.variance_scale = calibration.risk_scale * calibration.risk_scale;
    result.leverage_needed =
        gross * ratio(*settings.target_volatility, volatility(time_index, result.weights) *
                                                       std::sqrt(year * result.variance_scale));
    for (Weight& one : result.weights)
      one.weight *= ratio(std::min(result.leverage_needed, settings.leverage), gross);
  }
  const double most = settings.max_weight.value_or(HUGE_VAL);
  result.is_under_target =
      settings.target_volatility &&
      (result.leverage_needed > settings.leverage || result.leverage_needed == 0 ||
       std::ranges::any_of(result.weights,
                           [&](const Weight& one) { return std::abs(one.weight) > most; }));
  for (Weight& one : result.weights) one.weight = std::clamp(one.weight, -most, most);
  return result;
}

}  // namespace lockstep
