#include "lockstep/report/backtest.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lockstep/config/unused.hpp"
#include "lockstep/report/report.hpp"
#include "lockstep/report/scores.hpp"
#include "lockstep/report/summary.hpp"
#include "lockstep/report/verdict.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

/// Where some bars lie in the period of their fold's models, only the others count for the verdict.
void set_seen_bars_apart(const Ledger& ledger, Json& summary, int threads) {
  const auto& [unseen_bars, seen_bars] = ledger.by_seen;
  if (seen_bars.own.bars() == 0) return;
  summary["trained_on"] =
      score_pair(seen_bars, ledger.bars_per_year(), benchmark_of(ledger), threads).at("test");
  summary["verdict"].update(
      {{"skill", false},
       {"beats_luck", false},
       {"beats_holding", false},
       {"sentence",
        "All of these bars lie in the period that the model was trained on, so "
        "the result cannot be told from memory."}});
  if (unseen_bars.own.bars() == 0) return;
  const Json unseen =
      score_pair(unseen_bars, ledger.bars_per_year(), benchmark_of(ledger), threads);
  summary["unseen"] = unseen.at("test");
  summary["verdict"] = verdict_on(unseen, benchmark_of(ledger), summary);
}

/// The same rows give the same summary, whatever their files are called and however they are read.
SettingValues without_files(SettingValues settings) {
  ImportSettings reading;
  for (const SettingGroup& group : setting_table(reading)) {
    for (const Setting& setting : group.settings) settings.erase(setting.name);
  }
  for (const char* name : {"data", "bars", "signals", "costs", "groups", "output", "json"})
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
  market.bars_per_year = settings.bars_per_year;
  std::vector<std::string> warnings;
  read_symbol_tables(market, data, settings.formats, {}, warnings);
  warn(warnings);
  if (market.portfolio.has_one_account() || has_many_symbols(data)) data.load_prices(threads);
}

void Backtest::add(const Ledger::Test& test) {
  if (!files_ && !output_.empty()) {
    fs::create_directories(output_);
    files_ = std::make_unique<LedgerFiles>(output_, data_, contents_, threads_);
  }
  if (ledger_.folds.empty()) first_seen_ = test.seen;
  market_ = test.venue.market;
  ledger_.add_fold(test, files_.get(), threads_);
}

Json Backtest::finish(const SettingValues& settings) {
  warn(leaks_.warnings());
  Json summary{{"algo", settings.at("algo")}};
  summary.update(summarise_market(market_));
  summary["closes_only"] = data_.prices() == Prices::kCloses;
  summary.update(score_ledger(ledger_, data_, leaks_, contents_.first_seed, threads_));
  set_seen_bars_apart(ledger_, summary, threads_);
  summary["settings"] = without_files(settings);
  if (!files_) return summary;
  write_text_file(output_ / RunFolder::kBacktest, json_text(summary, 2) + "\n");
  for (const char* stale : files_->commit()) fs::remove(output_ / stale);
  write_report(output_ / RunFolder::kReport,
               {summary, settings, {}, &ledger_, data_.has_time(), first_seen_});
  return summary;
}

}  // namespace lockstep
