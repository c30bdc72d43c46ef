#include "lockstep/eval/ledger.hpp"

#include <algorithm>

#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

/// A chart shows a total loss as a fall to this share.
constexpr double kLeastDrawnGrowth = 1e-4;
constexpr double kLeastLong = 0.25;

/// Leaves out the signals of the bars whose times are `seen`.
SharedArray<double> unseen_only(const SharedArray<double>& signals, const Timeline& timeline,
                                std::optional<Range> seen) {
  if (!seen) return signals;
  std::vector<double> kept(signals.begin(), signals.end());
  for (std::int64_t time_index = 0; time_index < timeline.size(); ++time_index) {
    if (!seen->contains(timeline.times()[time_index])) continue;
    for (const Timeline::Entry entry : timeline.at(time_index)) kept[entry.row] = NAN;
  }
  return kept;
}

}  // namespace

void Comparison::add(const BarResult& bar, const BarResult& holding) {
  own.add(bar, holding.excess_growth());
  held.add(holding, holding.excess_growth());
  bars_long += bar.exposure >= kLeastLong ? 1 : 0;
  if (bar.split_gain != 0 || holding.split_gain != 0)
    split_gains[growths.size()] = {bar.split_gain, holding.split_gain};
  growths.push_back({bar.excess_growth(), holding.excess_growth()});
}

void EquityCurves::add(std::int64_t time, double growth) {
  log_equity += std::log(std::max(growth, kLeastDrawnGrowth));
  peak = std::max(peak, log_equity);
  equity.add({static_cast<double>(time), log_equity});
  drawdown.add({static_cast<double>(time), log_equity - peak});
}

void Ledger::add_fold(const FoldTest& test, LedgerListener* listener, int threads,
                      const Heartbeat& heartbeat) {
  trader_.trade(test, threads, [&](const FoldTest& own, FoldResults& results) {
    record_fold(own, results, nullptr, listener, threads, heartbeat);
  });
}

void Ledger::record_fold(const FoldTest& test, FoldResults& results, Comparison* alone,
                         LedgerListener* listener, int threads, const Heartbeat& heartbeat) {
  const MarketData& market_data = test.market_data;
  const int number = static_cast<int>(folds.size());
  Fold& fold = folds.emplace_back(Fold{0, 0, market_data.window.bars_per_year, test.horizon});
  market = market_data.settings;
  if (!test.is_brief && !test.members[0].signals.empty() &&
      (market_data.data.symbols().size() > 1 ||
       (listener != nullptr && listener->wants_forecasts())))
    add_forecast(test, results.sections(), listener, threads);
  const Range seen = test.seen.value_or(Range{kAllTimes.end, kAllTimes.end});
  for (const auto& [times, is_seen] : {std::pair(Range{kAllTimes.begin, seen.begin}, false),
                                       {seen, true},
                                       {{seen.end, kAllTimes.end}, false}}) {
    if (times.begin >= times.end) continue;
    while (const std::optional<AccountsBlock> block = results.advance(times.end)) {
      heartbeat();
      if (test.is_brief) {
        for (const BarResult& bar : block->whole[kModel])
          (is_seen ? trained_on : whole).own.add(bar);
      } else if (is_seen) {
        for (std::size_t i = 0; i < block->times.size(); ++i)
          trained_on.add(block->whole[kModel][i], block->whole[kBuyAndHold][i]);
        add_curves(*block);
      } else {
        add_symbols(*block, threads);
        add_whole(test, alone, *block, threads);
      }
      if (fold.bars == 0) fold.first_time = block->times.front();
      fold.bars += std::ssize(block->times);
      last_time = block->times.back();
      if (listener != nullptr) listener->on_block(number, test.seen, *block);
    }
    if (test.is_brief) continue;
    if (const AccountTotals own = results.take_totals(times); !is_seen) totals.append(own);
  }
  if (portfolio) book.update(*portfolio, totals.drivers, test, threads);
}

void Ledger::add_forecast(const FoldTest& test, const CrossSections* sections,
                          LedgerListener* listener, int threads) {
  std::optional<CrossSections> own_sections;
  const ForwardReturns returns(
      sections != nullptr ? *sections : own_sections.emplace(test.market_data), test.horizon,
      threads);

  const SharedArray<double> signals = mean_signals(test.members);
  if (listener != nullptr)
    listener->on_forecast(static_cast<int>(folds.size()) - 1, test.seen, returns, signals);
  if (test.market_data.data.symbols().size() == 1) return;
  const Timeline& timeline = returns.sections().timeline();
  Information& own = folds.back().information =
      measure_information(returns, unseen_only(signals, timeline, test.seen), true, threads);
  (information ? *information : information.emplace()).add(own);
  own.rank_ics = {};
  if (const SharedArray<double> truth = read_truth(test.market_data); !truth.empty()) {
    (true_information ? *true_information : true_information.emplace())
        .add(measure_information(returns, unseen_only(truth, timeline, test.seen), false, threads));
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

void Ledger::add_curves(const AccountsBlock& block) {
  member_curves.resize(block.member_growths.size());
  for (std::size_t i = 0; i < block.times.size(); ++i) {
    for (const int scenario : {kModel, kBuyAndHold})
      curves.at(scenario).add(block.times[i], block.whole.at(scenario)[i].growth);
    exposure.add({static_cast<double>(block.times[i]), block.whole[kModel][i].exposure});
    for (std::size_t member = 0; member < member_curves.size(); ++member)
      member_curves[member].add(block.times[i], block.member_growths[member][i]);
  }
}

// Each running sum takes its bars in order, and the threads share out the sums.
void Ledger::add_whole(const FoldTest& test, Comparison* alone, const AccountsBlock& block,
                       int threads) {
  const std::vector<BarResult>& own = block.whole[kModel];
  const std::vector<BarResult>& held = block.whole[kBuyAndHold];
  std::vector<std::function<void()>> tasks;
  const auto for_each_bar = [&](auto use) {
    tasks.emplace_back([&own, use] {
      for (std::size_t i = 0; i < own.size(); ++i) use(i);
    });
  };
  for_each_bar([&](std::size_t i) { whole.add(own[i], held[i]); });
  if (alone != nullptr) for_each_bar([&](std::size_t i) { alone->add(own[i], held[i]); });
  for_each_bar([&](std::size_t i) {
    reversal.add(own[i].reversal);
    contrarian.add(own[i].contrarian);
    carried.add(own[i].carried);
  });
  tasks.emplace_back([&] { add_curves(block); });
  if (test.market_data.data.has_time())
    tasks.emplace_back([&] { add_months(test.market_data.data.calendar(), block); });
  if (!block.sides.empty())
    tasks.emplace_back([&] { (portfolio ? *portfolio : portfolio.emplace()).add(block); });
  for (int scenario = kZeroCosts; scenario < kScenarios; ++scenario)
    tasks.emplace_back(
        [&, scenario] { scenarios.at(scenario).add_all(block.whole.at(scenario), held); });
  period = {whole.own.bars() == 0 ? block.times.front() : period.begin, block.times.back() + 1};
  parallel_items(threads, std::ssize(tasks), [&](std::int64_t i) { tasks[i](); });
}

double Ledger::bars_per_year() const {
  if (folds.size() == 1) return folds[0].bars_per_year;
  double years = 0;
  for (const Fold& fold : folds) years += static_cast<double>(fold.bars) / fold.bars_per_year;
  return static_cast<double>(whole.own.bars() + trained_on.own.bars()) / years;
}

double Ledger::sharpe_under(Scenario scenario) const {
  const RunningMeasures& running = scenarios.at(scenario);
  return running.bars() > 0 ? running.result(bars_per_year()).sharpe : NAN;
}

}  // namespace lockstep
