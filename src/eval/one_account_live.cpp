// One account in live use: the weights that `predict` shows, and the orders that reach them.
#include <fmt/format.h>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/split.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/eval/one_account.hpp"
#include "lockstep/eval/paper_account.hpp"

namespace lockstep {
namespace {

Calibration calibration_of(const Deployment& deployment) {
  return mean_calibration(SignalRule::of_each(deployment.members));
}

bool reads_own_past(const Deployment& deployment) {
  return needs_own_record(deployment.market.portfolio, calibration_of(deployment));
}

/// The rows that a rebalance reads. A symbol that is all warm-up has its last row, so that holdings
/// of it can be sold.
std::vector<SymbolRows> rows_to_rank(const Deployment& deployment, bool newest_only) {
  std::int64_t reach = 0;
  for (const SignalRule& rule : SignalRule::of_each(deployment.members))
    reach = std::max(reach, signal_reach(rule.smoothing));
  // The optimiser also takes the pace of given signals from their past.
  if (reads_own_past(deployment) ||
      (deployment.market.portfolio.kind().optimises() && deployment.members.empty()))
    newest_only = false;
  std::vector<SymbolRows> parts;
  for (int symbol = 0; symbol < std::ssize(deployment.data.symbols()); ++symbol) {
    if (symbol == deployment.benchmark) continue;
    Range rows = deployment.traded_rows(symbol);
    rows.begin = std::min(newest_only ? std::max(rows.begin, rows.end - 1 - reach) : rows.begin,
                          rows.end - 1);
    parts.push_back({symbol, rows});
  }
  return parts;
}

SharedArray<double> signals_to_rank(const Deployment& deployment, const CrossSections& sections) {
  const MarketData& market_data = sections.market_data();
  if (deployment.members.empty()) {
    std::vector<double> given;
    for (const SymbolRows& part : market_data.parts)
      std::ranges::copy(deployment.signals.subspan(part.rows.begin, part.rows.size()),
                        std::back_inserter(given));
    return given;
  }
  std::vector<Decisions> members;
  for (const Snapshot& model : deployment.members) {
    Decisions& member = members.emplace_back(decide(market_data, model, deployment.threads));
    std::vector<double> signals(member.signals.begin(), member.signals.end());
    for (std::size_t part = 0; part < market_data.parts.size(); ++part) {
      if (deployment.traded_rows(market_data.parts[part].symbol).empty())
        signals[market_data.starts[part]] = NAN;
    }
    member.signals = std::move(signals);
  }
  return signals_of_book(sections, members);
}

/// The weights that rebalances of one account give: at every time, or at the newest alone.
struct TargetWeights {
  /// `deployment` must outlive the weights.
  TargetWeights(const Deployment& deployment, bool newest_only)
      : market_data(deployment.data, rows_to_rank(deployment, newest_only), deployment.market),
        sections(market_data),
        period(newest_only ? Range{sections.period().end - 1, sections.period().end}
                           : sections.period()),
        rebalancer(sections, signals_to_rank(deployment, sections), deployment.market,
                   risk_for(deployment)),
        calibrations(reads_own_past(deployment)
                         ? calibrate(rebalancer, deployment.seen, deployment.threads)
                         : std::vector(sections.timeline().size(), calibration_of(deployment))) {}

  [[nodiscard]] std::optional<Rebalance> at(std::int64_t time_index,
                                            const AccountState& account) const {
    return rebalancer.can_decide(time_index)
               ? rebalancer.rebalance(time_index, account, calibrations[time_index])
               : std::nullopt;
  }

  MarketData market_data;
  CrossSections sections;
  Range period;  ///< The period of the rebalances.
  Rebalancer rebalancer;
  std::vector<Calibration> calibrations;  ///< By time index.

 private:
  [[nodiscard]] std::shared_ptr<const RiskModel> risk_for(const Deployment& deployment) const {
    if (!deployment.market.portfolio.needs_risk()) return nullptr;
    return std::make_shared<RiskModel>(deployment.data, deployment.market,
                                       reads_own_past(deployment) ? sections.period() : period,
                                       deployment.threads);
  }
};

/// Refuses data that is too short for the risk model, and warns where it is shorter than that would
/// read.
void check_history(const Deployment& deployment, const RiskModel& risk) {
  const std::string& name = deployment.data.name();
  if (!risk.knows(deployment.newest_time()))
    throw InputError(fmt::format("{}: too few bars: the risk model needs at least {} returns", name,
                                 RiskModel::kFewestReturns));
  const int window = deployment.market.portfolio.risk_window;
  if (const int returns = risk.returns_fitted(deployment.newest_time()); returns < window)
    warn(
        std::array{fmt::format("{} gives the risk model only {} of the {} returns of "
                               "--risk-window, so a longer file would give other weights",
                               name, returns, window)});
}

/// Warns where the newest rebalance falls short of what the settings ask for.
void tell_of_shortfalls(const Deployment& deployment, const TargetWeights& targets,
                        const Rebalance& rebalance) {
  std::vector<std::string> warnings;
  if (rebalance.misses_limits)
    warnings.emplace_back(
        "the holdings and halts leave no way to meet all the limits, so the orders come as near as "
        "they can");
  if (rebalance.is_held_down(deployment.market.portfolio.leverage))
    warnings.push_back(fmt::format(
        "--leverage holds the volatility under its target, which needs a leverage of {:.3g}",
        rebalance.leverage_needed));
  else if (rebalance.is_under_target)
    warnings.emplace_back(
        "the forecasts and the limits leave the book under its volatility target");
  if (const PortfolioSettings& portfolio = deployment.market.portfolio;
      portfolio.kind().optimises() && portfolio.needs_calibration() &&
      targets.calibrations.back().confidence == 0)
    warnings.emplace_back(!reads_own_past(deployment)
                              ? "validation showed no edge, so the optimiser bets only as far as "
                                "--target-volatility makes it"
                              : "the signals' past shows no edge, or is too short, so the "
                                "optimiser bets only as far as --target-volatility makes it; "
                                "--signals-are returns takes a file's signals as they stand");
  if (deployment.market.portfolio.kind().allocates() && targets.calibrations.back().confidence == 0)
    warnings.emplace_back("validation showed no edge, so the allocator makes no bet");
  warn(warnings);
}

/// The time that is likely to follow the last of these: as long after it as a week before.
std::int64_t expected_after(std::span<const std::int64_t> times, const Calendar& calendar) {
  const auto next = std::ranges::upper_bound(times, times.back() - kWeek + kMinute);
  const std::int64_t expected =
      calendar.bar_length() < kWeek ? *next + kWeek : times.back() + calendar.bar_length();
  // Beyond the data, dates go by UTC.
  return expected + (calendar.date_of(times.back()) - day_of(times.back())) * kDay;
}

/// Warns where the run would not rebalance now. Its rebalances count from the first time of its
/// tests.
void tell_of_schedule(const Deployment& deployment) {
  const std::string& every = deployment.market.portfolio.rebalance;
  if (parse_integer(every) == 1 || deployment.members.empty()) return;
  const std::int64_t first = deployment.first_decision;
  const SharedArray<std::int64_t> all = distinct_times(deployment.data);
  std::span times(all.begin(), std::ranges::upper_bound(all, deployment.newest_time()));
  if (times.front() <= first && first <= times.back()) {
    times = {std::ranges::lower_bound(times, first), times.end()};
  } else if (parse_integer(every)) {
    return warn(
        std::array{fmt::format("the run rebalances every {} bars from {}, which this data does not "
                               "include, so whether one is due now is not known",
                               every, format_time(first))});
  }
  RebalanceSchedule schedule(every, deployment.data.calendar());
  std::int64_t latest = 0;
  for (const std::int64_t& time : times) {
    const auto next = [&] {
      return &time != &times.back() ? (&time)[1]
                                    : expected_after(times, deployment.data.calendar());
    };
    latest = schedule.is_due(time, next) ? time : latest;
  }
  if (latest == times.back()) return;
  warn(std::array{fmt::format(
      "the run's own schedule (--rebalance {}) would not rebalance at {}; it last did at {}", every,
      format_time(times.back()), format_time(latest))});
}

/// The weights of a rebalance from cash, by row of the data set, where they are not 0.
std::map<std::int64_t, double> weights_by_row(const Deployment& deployment, bool newest_only) {
  const TargetWeights targets(deployment, newest_only);
  const Timeline& timeline = targets.sections.timeline();
  const std::vector<double> none(deployment.data.symbols().size());
  std::map<std::int64_t, double> weights;
  for (std::int64_t time_index = newest_only ? std::max<std::int64_t>(timeline.size() - 1, 0) : 0;
       time_index < timeline.size(); ++time_index) {
    const auto symbol_of = [&](Timeline::Entry entry) {
      return targets.market_data.parts[entry.symbol_index].symbol;
    };
    const Rebalance rebalance = targets.at(time_index, {none}).value_or(Rebalance());
    for (const auto& [symbol, weight] : rebalance.weights)
      weights[targets.sections.index_of(
          *std::ranges::lower_bound(timeline.at(time_index), symbol, {}, symbol_of))] = weight;
  }
  return weights;
}

class WeightColumns final : public PredictionColumns {
 public:
  WeightColumns(const Deployment& deployment, bool newest_only)
      : deployment_(deployment),
        newest_only_(newest_only),
        fresh_(deployment.generators()),
        weights_(weights_by_row(deployment, newest_only)) {}

  [[nodiscard]] std::vector<std::string> titles() const override { return {"signal", "weight"}; }

  void begin_symbol(int symbol) override {
    generators_ = std::vector(fresh_);
    if (!newest_only_) return;
    for (OrderGenerator& generator : generators_)
      deployment_.read_up_to(symbol, deployment_.data.symbols()[symbol].rows.end - 1, generator);
  }

  void add_block(const RowBlock& block, std::span<std::vector<Field>> rows) override {
    const Tape tape = deployment_.tape_of(block);
    for (OrderGenerator& generator : generators_)
      generator.read(tape, deployment_.signal_begins(block.symbol, block.rows.begin),
                     deployment_.threads);
    for (std::int64_t row = 0; row < block.rows.size(); ++row) {
      double sum = 0;
      for (OrderGenerator& generator : generators_) sum += generator.next_order(tape, row).output;
      const auto weight = weights_.find(block.rows.begin + row);
      rows[row].emplace_back(sum / static_cast<double>(generators_.size()));
      rows[row].emplace_back(weight != weights_.end() ? weight->second : 0);
    }
  }

 private:
  const Deployment& deployment_;
  bool newest_only_;
  std::vector<OrderGenerator> fresh_;  ///< Each seed's generator, before it has read any row.
  std::vector<OrderGenerator> generators_;
  std::map<std::int64_t, double> weights_;
};

}  // namespace

std::unique_ptr<PredictionColumns> columns_of_one_account(const Deployment& deployment,
                                                          const ColumnRequest& request) {
  return std::make_unique<WeightColumns>(deployment, request.last);
}

OrderValues order_for_one_account(const Deployment& deployment, const Holdings& held) {
  if (!deployment.data.has_time())
    throw InputError(deployment.data.name() + ": one account needs /time");
  tell_of_schedule(deployment);
  const TargetWeights targets(deployment, true);
  const std::vector<SymbolRows>& parts = targets.market_data.parts;
  std::vector<double> exposures(deployment.data.symbols().size());
  for (const SymbolRows& part : parts)
    exposures[part.symbol] = held.value(part.symbol) / held.equity;
  if (const RiskModel* risk = targets.rebalancer.risk()) check_history(deployment, *risk);
  const auto has_bar = [&](int symbol) { return !deployment.is_stale(symbol); };
  const bool is_flat = std::ranges::count(exposures, 0.0) == std::ssize(exposures);
  const std::optional<Rebalance> rebalance =
      targets.at(targets.sections.timeline().size() - 1, {exposures, has_bar, is_flat});
  if (!rebalance) {
    warn(std::array{std::string("no prediction differs from another, so there are no orders")});
    return {};
  }
  tell_of_shortfalls(deployment, targets, *rebalance);
  PortfolioAccount account(exposures.size(), deployment.terms, kAllTimes.end);
  account.hold(std::move(exposures));
  account.rebalance(rebalance->weights, has_bar, deployment.market.min_trade);
  OrderValues orders;
  double most = 0;
  for (const auto& [symbol, weight] : rebalance->weights) {
    const bool is_near_enough = account.order(symbol) == 0 && !deployment.is_stale(symbol);
    most += std::abs(weight) * (is_near_enough ? 1 + deployment.market.min_trade : 1);
  }
  for (const SymbolRows& part : parts)
    orders[{part.symbol, OrderType::kMarket}] = account.order(part.symbol) * held.equity;
  keep_within_exposure(deployment, held, most, orders);
  return orders;
}

}  // namespace lockstep
