#include "lockstep/app/backtest.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "lockstep/app/trading_setup.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/portfolio/rebalancer.hpp"
#include "lockstep/report/report.hpp"
#include "lockstep/report/score_tables.hpp"
#include "lockstep/report/summary_text.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

/// The same rows give the same summary, whatever their files are called and however they are read.
SettingValues without_files(SettingValues settings) {
  ImportSettings reading;
  for (const SettingGroup& group : setting_table(reading)) {
    for (const Setting& setting : group.settings) settings.erase(setting.name);
  }
  for (const char* name : {"data", "bars", "signals", "signal-times", "cash-symbol", "costs",
                           "groups", "cash-rate", "bounds", "benchmark-weights", "output", "json"})
    settings.erase(name);
  return settings;
}

}  // namespace

void Backtest::check_output(const BacktestSettings& settings) {
  const fs::path folder = settings.output;
  if (folder.empty() || RunFolder(folder).is_vacant()) return;
  if (!fs::exists(folder / RunFolder::kBacktest) || RunFolder(folder).holds_run())
    throw InputError(folder.string() +
                     ": it exists and holds no backtest, so it is not written in");
  for (const char* name : LedgerFiles::found_in(folder)) {
    if (std::error_code absent; fs::equivalent(settings.signals, folder / name, absent))
      throw InputError(
          fmt::format("{}: -o would replace this file; name another folder", settings.signals));
  }
}

Range Backtest::period_of(const BacktestSettings& settings, const Dataset& data) {
  return {time_named("--from", settings.from, data).value_or(kAllTimes.begin),
          time_named("--to", settings.to, data).value_or(kAllTimes.end)};
}

void Backtest::prepare(BacktestSettings& settings, Dataset& data, int threads) {
  MarketSettings& market = settings.market;
  check_year_is_known(data, settings.bars_per_year);
  check_portfolio(market, data);
  std::ignore = market.fill_in(data);
  market.bars_per_year = settings.bars_per_year;
  read_market_files(market, data, settings.formats);
  if (market.portfolio.kind().clock == Clock::kShared || has_many_symbols(data))
    data.load_prices(threads);
}

void Backtest::add(const FoldTest& test) {
  if (!files_ && !output_.empty()) {
    fs::create_directories(output_);
    const MarketSettings& market = test.market_data.settings;
    contents_.has_weights = market.portfolio.kind().sets_weights();
    contents_.has_cash_rate = !market.cash_rate.empty();
    contents_.has_leak = doubt_of_leaks(leaks_.leaks).has_value();
    files_ = std::make_unique<LedgerFiles>(output_, data_, contents_, threads_);
  }
  ledger_.add_fold(test, files_.get(), threads_);
  if (!first_seen_ && ledger_.trained_on.own.bars() > 0) first_seen_ = test.seen;
}

std::string Backtest::finish(const SettingValues& settings, SettingsInEffect in_effect,
                             std::vector<double> surrogates, bool as_json) {
  warn(leaks_.warnings());
  Summary summary{
      .algo = settings.at("algo"),
      .market = MarketSummary::of(ledger_.market, &data_),
      .is_scored = true,
      .closes_only = data_.prices() == Prices::kCloses,
      .evaluation = Evaluation::of(ledger_, data_, leaks_, contents_.first_seed, threads_),
      .settings = without_files(settings),
      .in_effect = std::move(in_effect)};
  if (Evaluation& all = summary.evaluation; !surrogates.empty() && !all.result.test.empty()) {
    const auto count = static_cast<int>(surrogates.size());
    all.verdict = verdict_on(all.judged, all.doubts,
                             all.luck.emplace(all.judged.own.sharpe, std::move(surrogates), count));
  }
  std::string json = json_text(summary.json(), 2) + "\n";
  if (files_)
    publish(json, report_page({summary, settings, {}, &ledger_, data_.has_time(), first_seen_}));
  if (const std::string sentence = leverage_sentence(summary.evaluation.result.test);
      as_json && !sentence.empty())
    warn(std::array{sentence});
  if (as_json) return json;
  return summary_text(summary) +
         (files_ ? fmt::format("Report: {}\n", (output_ / RunFolder::kReport).string()) : "");
}

// No old file goes until all the new ones are on the disk, and two jobs take turns to rename
// theirs.
void Backtest::publish(const std::string& json, const std::string& page) {
  PendingText summary(output_ / RunFolder::kBacktest);
  PendingText report(output_ / RunFolder::kReport);
  summary.write(json);
  report.write(page);
  summary.finish();
  report.finish();
  files_->finish();
  const std::shared_ptr<void> turn = RunFolder(output_).await_turn();
  summary.commit();
  for (const char* stale : files_->commit()) fs::remove(output_ / stale);
  report.commit();
}

}  // namespace lockstep
