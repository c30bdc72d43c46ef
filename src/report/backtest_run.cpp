#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/import/time_reader.hpp"
#include "lockstep/report/deploy.hpp"
#include "lockstep/report/ledger_files.hpp"
#include "lockstep/report/report.hpp"
#include "lockstep/report/scores.hpp"
#include "lockstep/report/summary.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBacktestFile = "backtest.json";

std::int64_t time_named(const char* flag, const std::string& text, const Dataset& data,
                        std::int64_t otherwise) {
  if (text.empty()) return otherwise;
  if (const auto row = parse_integer(text); row && !data.has_time()) return *row;
  if (const auto stamp = TimeReader("ymd").read(text); stamp && data.has_time()) return stamp->time;
  throw InputError(fmt::format(
      "{} must be {}, not {}", flag,
      data.has_time() ? "a time such as 2022-03-01" : "a row, as there is no /time", quote(text)));
}

/// One for each of the model's last so many folds.
std::vector<Window> windows_to_trade(const World& world, const Dataset& data,
                                     const BacktestSettings& settings, SplitSettings split) {
  check_year_is_known(data, settings.bars_per_year);
  std::vector<Window> windows;
  if (settings.window == "test") {
    if (!settings.from.empty() || !settings.to.empty())
      throw InputError("--window test leaves no room for --from and --to");
    split.bars_per_year = settings.bars_per_year;
    std::ranges::transform(split_dataset(world, data, split), std::back_inserter(windows),
                           &Split::test);
  } else {
    const Range period{time_named("--from", settings.from, data, kAllTimes.begin),
                       time_named("--to", settings.to, data, kAllTimes.end)};
    windows.push_back(window_of(world, data, period, settings.bars_per_year));
  }
  if (windows[0].bars() > 0) return windows;
  throw InputError(
      fmt::format("{}: too few bars: after a warm-up of {} a symbol, that window has none to trade",
                  data.name(), data.warmup()));
}

/// Where some bars lie in the period of their fold's models, only the others count for the verdict.
void set_seen_bars_apart(const Ledger& ledger, std::span<const Range> seen, Json& summary) {
  std::array<std::array<std::vector<BarResult>, 2>, 2> parts;
  for (std::size_t fold = 0; fold < seen.size(); ++fold) {
    for (std::int64_t i = ledger.folds[fold].results.begin; i < ledger.folds[fold].results.end;
         ++i) {
      const std::int64_t time = ledger.whole[kModel].times[i];
      for (const Variant variant : {kModel, kBuyAndHold}) {
        parts.at(seen[fold].contains(time) ? 1 : 0)
            .at(variant)
            .push_back(ledger.whole.at(variant).results[i]);
      }
    }
  }
  if (parts[1][kModel].empty()) return;
  summary["trained_on"] =
      score_pair(parts[1][kModel], parts[1][kBuyAndHold], ledger.bars_per_year()).at("test");
  summary["verdict"] = {{"skill", false},
                        {"beats_luck", false},
                        {"beats_holding", false},
                        {"sentence",
                         "All of these bars lie in the period that the model was trained on, so "
                         "the result cannot be told from memory."}};
  if (parts[0][kModel].empty()) return;
  const Json unseen = score_pair(parts[0][kModel], parts[0][kBuyAndHold], ledger.bars_per_year());
  summary["unseen"] = unseen.at("test");
  summary["verdict"] = verdict_on(unseen);
}

void check_vacant(const fs::path& folder) {
  if (RunFolder(folder).is_vacant() ||
      (fs::exists(folder / kBacktestFile) && !RunFolder(folder).holds_run()))
    return;
  throw InputError(folder.string() + ": it exists and holds no backtest, so it is not written in");
}

}  // namespace

Json backtest_run(const World& world, const RunFolder& run, const SettingValues& given) {
  const StoredModel model = run.model();
  TrainSettings trained = settings_of(model.settings);
  if (!trained.trades())
    throw InputError(
        run.root().string() +
        ": these trees learnt a plain table, and do not trade; `predict` applies them");
  BacktestSettings settings{.bars_per_year = trained.split.bars_per_year, .market = trained.market};
  assign_all(setting_table(settings), given);
  if (!settings.output.empty() && world.is_root()) check_vacant(settings.output);
  const Dataset data = model.open(world, settings.data);
  const Backend backend = open_backend(world, {.device = "cpu"});
  const std::vector<Window> windows = windows_to_trade(world, data, settings, trained.split);
  Ledger ledger;
  std::vector<Range> seen;
  for (const StoredModel::Fold& fold : std::span(model.folds).last(windows.size())) {
    ledger.append(audit(Holdout(backend, data, windows[seen.size()], settings.market), data,
                        strategies_of(trained.algo, fold.members, settings.market)));
    seen.push_back(model.seen_in(data, fold));
  }
  if (!world.is_root()) return {};
  Json summary{{"algo", trained.algo},
               {"costs", summarise_costs(settings.market)},
               {"closes_only", data.prices() == Prices::kCloses}};
  summary.update(score_ledger(ledger, data, trained.learn.seed));
  set_seen_bars_apart(ledger, seen, summary);
  if (settings.output.empty()) return summary;
  fs::create_directories(settings.output);
  write_text_file(fs::path(settings.output) / kBacktestFile, json_text(summary, 2) + "\n");
  fs::remove(fs::path(settings.output) / RunFolder::kEquityBySymbol);
  write_ledger(settings.output, ledger, data, {trained.learn.seed, seen});
  std::tie(trained.market, trained.data) = std::tie(settings.market, settings.data);
  write_report(fs::path(settings.output) / RunFolder::kReport,
               {summary, stored_values(trained), {}, &ledger, data.has_time(), seen[0]});
  return summary;
}

}  // namespace lockstep
