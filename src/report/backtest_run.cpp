#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/report/deploy.hpp"
#include "lockstep/report/ledger_files.hpp"
#include "lockstep/report/report.hpp"
#include "lockstep/report/scores.hpp"
#include "lockstep/report/summary.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBacktestFile = "backtest.json";

std::vector<Window> windows_to_trade(const Dataset& data, const BacktestSettings& settings,
                                     const TrainSettings& trained) {
  check_year_is_known(data, settings.bars_per_year);
  std::vector<Window> windows;
  if (settings.window == "test") {
    if (!settings.from.empty() || !settings.to.empty())
      throw InputError("--window test leaves no room for --from and --to");
    SplitSettings split = split_settings(trained, data);
    split.bars_per_year = settings.bars_per_year;
    std::ranges::transform(split_dataset(World(), data, split), std::back_inserter(windows),
                           &Split::test);
  } else {
    const Range period{time_named("--from", settings.from, data).value_or(kAllTimes.begin),
                       time_named("--to", settings.to, data).value_or(kAllTimes.end)};
    windows.push_back(window_of(data, period, settings.bars_per_year));
  }
  if (windows[0].bars() > 0) return windows;
  throw InputError(
      fmt::format("{}: too few bars: after a warm-up of {} a symbol, that window has none to trade",
                  data.name(), data.warmup()));
}

/// Where some bars lie in the period of their fold's models, only the others count for the verdict.
void set_seen_bars_apart(const Ledger& ledger, Json& summary, int threads) {
  const auto& [unseen_bars, seen_bars] = ledger.by_seen;
  if (seen_bars.own.bars() == 0) return;
  summary["trained_on"] = score_pair(seen_bars, ledger.bars_per_year(), threads).at("test");
  summary["verdict"] = {{"skill", false},
                        {"beats_luck", false},
                        {"beats_holding", false},
                        {"sentence",
                         "All of these bars lie in the period that the model was trained on, so "
                         "the result cannot be told from memory."}};
  if (unseen_bars.own.bars() == 0) return;
  const Json unseen = score_pair(unseen_bars, ledger.bars_per_year(), threads);
  summary["unseen"] = unseen.at("test");
  summary["verdict"] = verdict_on(unseen);
}

std::vector<std::vector<OrderCode>> decide_all(const Venue& venue, const std::string& algo,
                                               std::span<const Snapshot> models, int threads) {
  std::vector<std::vector<OrderCode>> orders(models.size());
  const bool by_model = models.size() > venue.parts.size();
  parallel_items(by_model ? threads : 1, std::ssize(models), [&](std::int64_t i) {
    orders[i] = decide(venue, find_algorithm(algo).strategy(models[i], venue.market),
                       by_model ? 1 : threads);
  });
  return orders;
}

void check_vacant(const fs::path& folder) {
  if (RunFolder(folder).is_vacant() ||
      (fs::exists(folder / kBacktestFile) && !RunFolder(folder).holds_run()))
    return;
  throw InputError(folder.string() + ": it exists and holds no backtest, so it is not written in");
}

}  // namespace

Json backtest_run(const RunFolder& run, const SettingValues& given) {
  const StoredModel model = run.model();
  TrainSettings trained = settings_of(model.settings);
  if (!trained.trades())
    throw InputError(
        run.root().string() +
        ": these trees learnt a plain table, and do not trade; `predict` applies them");
  BacktestSettings settings{.bars_per_year = trained.split.bars_per_year, .market = trained.market};
  assign_all(setting_table(settings), given);
  if (!settings.output.empty()) check_vacant(settings.output);
  const Dataset data = model.open(settings.data);
  const int threads = available_threads(1);
  const std::vector<Window> windows = windows_to_trade(data, settings, trained);
  Ledger ledger;
  std::unique_ptr<LedgerFiles> files;
  std::vector<Range> seen;
  for (const Window& window : windows) {
    // Each test has its own fold's models, and any other window the newest.
    const std::size_t last = model.folds.size() - 1;
    const StoredModel::Fold& fold =
        model.folds[settings.window == "test" ? std::min(seen.size(), last) : last];
    const Venue venue(data, window, settings.market);
    const auto orders = decide_all(venue, trained.algo, fold.members, threads);
    if (!files && !settings.output.empty()) {
      fs::create_directories(settings.output);
      files =
          std::make_unique<LedgerFiles>(settings.output, data, trained.learn.seed, true, threads);
    }
    ledger.add_fold(
        {venue, orders, seen.emplace_back(model.seen_in(data, fold))},
        [&](const LedgerBlock& block) {
          if (files) files->add(block);
        },
        threads);
  }
  Json summary{{"algo", trained.algo},
               {"costs", summarise_costs(settings.market)},
               {"closes_only", data.prices() == Prices::kCloses}};
  summary.update(score_ledger(ledger, data, trained.learn.seed, threads));
  set_seen_bars_apart(ledger, summary, threads);
  if (!files) return summary;
  write_text_file(fs::path(settings.output) / kBacktestFile, json_text(summary, 2) + "\n");
  files->commit();
  if (data.symbols().size() == 1)
    fs::remove(fs::path(settings.output) / RunFolder::kEquityBySymbol);
  std::tie(trained.market, trained.data) = std::tie(settings.market, settings.data);
  write_report(fs::path(settings.output) / RunFolder::kReport,
               {summary, stored_values(trained), {}, &ledger, data.has_time(), seen[0]});
  return summary;
}

}  // namespace lockstep
