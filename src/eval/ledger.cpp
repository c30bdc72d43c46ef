#include "lockstep/eval/ledger.hpp"

#include <algorithm>

#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/eval/accounting.hpp"

namespace lockstep {
namespace {

/// A chart shows a total loss as a fall to this share.
constexpr double kLeastDrawnGrowth = 1e-4;
constexpr double kLeastLong = 0.25;

}  // namespace

void Comparison::add(const BarResult& bar, const BarResult& holding) {
  own.add(bar, holding.growth);
  held.add(holding, holding.growth);
  bars_long += bar.exposure >= kLeastLong ? 1 : 0;
  growths.push_back({bar.growth, holding.growth});
}

void EquityCurves::add(std::int64_t time, double growth) {
  log_equity += std::log(std::max(growth, kLeastDrawnGrowth));
  peak = std::max(peak, log_equity);
  equity.add({static_cast<double>(time), log_equity});
  drawdown.add({static_cast<double>(time), log_equity - peak});
}

void Ledger::add_fold(const Test& test, LedgerListener* listener, int threads,
                      const Heartbeat& heartbeat) {
  const MarketData& market_data = test.market_data;
  const int number = static_cast<int>(folds.size());
  Fold& fold =
      folds.emplace_back(Fold{0, 0, market_data.window.bars_per_year,
                              market_data.settings.portfolio.kind().is_neutral, test.horizon});
  const std::unique_ptr<Accounts> accounts =
      accounting_of(market_data.settings).open(market_data, test.members, threads);
  if (!test.is_brief && !test.members[0].signals.empty() &&
      (market_data.data.symbols().size() > 1 ||
       (listener != nullptr && listener->wants_forecasts())))
    add_forecast(test, *accounts, listener, threads);
  by_member.resize(test.members.size() > 1 ? test.members.size() : 0);
  member_curves.resize(std::min(by_member.size(), kMostMemberCurves));
  while (const std::optional<AccountsBlock> block = accounts->advance()) {
    heartbeat();
    add_symbols(*block, threads);
    add_whole(test, *block, threads);
    if (fold.bars == 0) fold.first_time = block->times.front();
    fold.bars += std::ssize(block->times);
    last_time = block->times.back();
    if (listener != nullptr) listener->on_block(number, test.seen, *block);
  }
  accounts->add_to(totals);
}

void Ledger::add_forecast(const Test& test, const Accounts& accounts, LedgerListener* listener,
                          int threads) {
  std::optional<CrossSections> own_sections;
  const ForwardReturns returns(accounts.sections() != nullptr
                                   ? *accounts.sections()
                                   : own_sections.emplace(test.market_data),
                               test.horizon, threads);
  const SharedArray<double>& truth = accounts.truth();
  const SharedArray<double> signals = mean_signals(test.members);
  if (listener != nullptr)
    listener->on_forecast(static_cast<int>(folds.size()) - 1, returns, signals);
  if (test.market_data.data.symbols().size() == 1) return;
  Information& own = folds.back().information =
      measure_information(returns, signals, true, threads);
  (information ? *information : information.emplace()).add(own);
  own.rank_ics = {};
  if (!truth.empty()) {
    (true_information ? *true_information : true_information.emplace())
        .add(measure_information(returns, truth, false, threads));
  }
}

void Ledger::add_symbols(const AccountsBlock& block, int threads) {
  std::vector<SymbolRecord*> records;
  for (const AccountsBlock::Symbol& own : block.by_symbol)
    records.push_back(&by_symbol[own.symbol]);
  parallel_items(threads, std::ssize(records), [&](std::int64_t part) {
    const AccountsBlock::Symbol& own = block.by_symbol[part];
    SymbolRecord& record = *records[part];
    for (const auto& [model, held] : own.results) record.comparison.add(model, held);
    if (own.places.empty()) return;
    if (record.span.empty()) record.span.begin = whole.own.bars() + own.places.front();
    record.span.end = whole.own.bars() + own.places.back() + 1;
  });
}

void Ledger::add_months(const Calendar& calendar, const AccountsBlock& block) {
  std::array<double, 2>* logs = nullptr;
  for (std::size_t i = 0; i < block.times.size(); ++i) {
    if (i == 0 || calendar.is_daily() || day_of(block.times[i]) != day_of(block.times[i - 1]))
      logs = &by_month[month_of(calendar.date_of(block.times[i]))];
    for (const int scenario : {kModel, kBuyAndHold})
      logs->at(scenario) += log_growth(block.whole.at(scenario)[i].growth);
  }
}

void Ledger::add_sides(const AccountsBlock& block) {
  PortfolioRecord& record = portfolio ? *portfolio : portfolio.emplace();
  record.rebalances += block.rebalances;
  for (std::size_t i = 0; i < block.sides.size(); ++i) {
    const auto time = static_cast<double>(block.times[i]);
    record.gross_exposure.add(block.sides[i].gross_exposure);
    record.gross_exposures.add({time, block.sides[i].gross_exposure});
    record.turnover.add({time, block.whole[kModel][i].turnover});
    record.excess += block.whole[kModel][i].growth - block.whole[kBuyAndHold][i].growth;
    record.excess_curve.add({time, record.excess});
    for (std::size_t side = 0; side < 2; ++side)
      record.side_curves.at(side).add(
          {time, record.side_returns.at(side) += block.sides[i].returns.at(side)});
  }
}

// Each running sum takes its bars in order, and the threads share out the sums.
void Ledger::add_whole(const Test& test, const AccountsBlock& block, int threads) {
  const std::vector<BarResult>& own = block.whole[kModel];
  const std::vector<BarResult>& held = block.whole[kBuyAndHold];
  std::vector<std::function<void()>> tasks;
  const auto for_each_bar = [&](auto use) {
    tasks.emplace_back([&own, use] {
      for (std::size_t i = 0; i < own.size(); ++i) use(i);
    });
  };
  const auto measure = [&](RunningMeasures& sums, const std::vector<BarResult>& results) {
    // A copy, since its neighbours in memory are other threads'.
    RunningMeasures running = sums;
    for (std::size_t i = 0; i < results.size(); ++i) running.add(results[i], held[i].growth);
    sums = running;
  };
  for_each_bar([&](std::size_t i) { whole.add(own[i], held[i]); });
  if (test.alone != nullptr) for_each_bar([&](std::size_t i) { test.alone->add(own[i], held[i]); });
  if (test.seen) {
    for_each_bar([&, seen = *test.seen](std::size_t i) {
      by_seen.at(seen.contains(block.times[i]) ? 1 : 0).add(own[i], held[i]);
    });
  }
  for_each_bar([&](std::size_t i) {
    curves[kModel].add(block.times[i], own[i].growth);
    curves[kBuyAndHold].add(block.times[i], held[i].growth);
    reversal.add(own[i].reversal);
    contrarian.add(own[i].contrarian);
    exposure.add({static_cast<double>(block.times[i]), own[i].exposure});
  });
  if (test.market_data.data.has_time())
    tasks.emplace_back([&] { add_months(test.market_data.data.calendar(), block); });
  if (!block.sides.empty()) tasks.emplace_back([&] { add_sides(block); });
  for (int scenario = kZeroCosts; scenario < kScenarios; ++scenario)
    tasks.emplace_back(
        [&, scenario] { measure(scenarios.at(scenario), block.whole.at(scenario)); });
  for (std::int64_t member = 0; member < std::ssize(by_member); ++member) {
    tasks.emplace_back([&, member] {
      const std::vector<BarResult>& results = block.by_member[member];
      measure(by_member[member], results);
      for (std::size_t i = 0; i < results.size() && member < std::ssize(member_curves); ++i)
        member_curves[member].add(block.times[i], results[i].growth);
    });
  }
  parallel_items(threads, std::ssize(tasks), [&](std::int64_t i) { tasks[i](); });
}

bool Ledger::is_against_cash() const { return std::ranges::all_of(folds, &Fold::is_neutral); }

double Ledger::bars_per_year() const {
  if (folds.size() == 1) return folds[0].bars_per_year;
  double years = 0;
  for (const Fold& fold : folds) years += static_cast<double>(fold.bars) / fold.bars_per_year;
  return static_cast<double>(whole.own.bars()) / years;
}

}  // namespace lockstep
