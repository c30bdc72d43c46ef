#include "lockstep/store/run_returns.hpp"

#include <fmt/format.h>
#include <fstream>
#include <nlohmann/json.hpp>

#include "lockstep/core/error.hpp"
#include "lockstep/import/time_reader.hpp"
#include "lockstep/store/run_folder.hpp"
#include "lockstep/store/summary.hpp"

namespace lockstep {
namespace {

RunReturns returns_of(const std::string& path, Summary summary, SettingValues settings) {
  const SettingsInEffect in_effect = summary.in_effect.value_or(SettingsInEffect());
  for (const auto& [name, value] : in_effect.values) settings[name] = value;
  // A backtest does not keep the names of its files.
  settings.insert(in_effect.contents.begin(), in_effect.contents.end());
  for (const std::string& name : in_effect.idle) settings.erase(name);
  return {path, summary.algo, std::move(summary.evaluation), std::move(settings),
          in_effect.contents};
}

RunReturns read_summary(const std::string& path) {
  const RunFolder folder(path);
  if (const std::filesystem::path file = folder.root() / RunFolder::kBacktest; exists(file)) {
    const Json json = Json::parse(std::ifstream(file), nullptr, false);
    if (!has(json, "verdict")) throw InputError(file.string() + ": damaged");
    const Summary summary = Summary::from(json);
    if (summary.evaluation.result.test.empty())
      throw InputError(path + ": the model was trained on all of this backtest's bars");
    return returns_of(path, summary, summary.settings);
  }
  if (!folder.holds_run()) throw InputError(path + ": there is no run, and no backtest");
  Summary summary = Summary::from(folder.summary().value_or(Json::object()));
  if (!summary.training || !summary.training->is_finished)
    throw InputError(path + ": the run is unfinished; --resume goes on with it");
  if (!summary.evaluation.verdict)
    throw InputError(path + ": the run traded no test, so it has no returns to compare");
  const Manifest manifest = folder.recover_manifest().value_or(Manifest());
  RunReturns run =
      returns_of(path, std::move(summary), stored_values(settings_of(manifest.settings)));
  if (!manifest.data_hash.empty()) run.contents["data"] = manifest.data_hash;
  return run;
}

void read_equity(RunReturns& run) {
  const std::string path = (std::filesystem::path(run.path) / RunFolder::kEquity).string();
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line))
    throw InputError(
        path + ": it is missing; `backtest RUN --window test -o FOLDER` trades the test again");
  const std::vector<std::string> titles = split_list(line);
  const auto column = [&](const char* title) {
    return static_cast<std::size_t>(std::ranges::find(titles, title) - titles.begin());
  };
  TimeReader reader("ymd");

  std::int64_t rows = 0;
  for (; std::getline(file, line); ++rows) {
    std::vector<std::string> fields = split_list(line);
    fields.resize(titles.size() + 1);
    const std::optional<Stamp> stamp = run.has_time() ? reader.read(fields[0]) : std::nullopt;
    const auto time = stamp ? std::optional(stamp->time) : parse_integer(fields[0]);
    const auto own = parse_real(fields[column("return")]);
    const auto held = parse_real(fields[column("buy_and_hold_return")]);
    if (!time || !own || !held || (!run.times.empty() && *time <= run.times.back()))
      throw InputError(fmt::format("{}, line {}: it is not as Lockstep wrote it", path, rows + 2));
    if (fields[column("trained_on")] == "1") continue;
    run.times.push_back(*time);
    run.own.push_back(*own);
    run.held.push_back(*held);
    run.cash.push_back(parse_real(fields[column("cash_return")]).value_or(0));
  }
  const auto bars_of = [](const Metrics& metrics) {
    return std::llround(metric(metrics, "bars", 0));
  };
  const Evaluation& all = run.evaluation;
  if (const std::int64_t bars = all.trained_on.empty()
                                    ? bars_of(all.result.test)
                                    : bars_of(all.trained_on) + bars_of(all.unseen);
      bars != rows)
    throw InputError(fmt::format("{}: it has {} bars, and its summary {}", path, rows, bars));
  if (run.times.empty())
    throw InputError(run.path + ": the model was trained on all of this backtest's bars");
}

}  // namespace

RunReturns read_run_returns(const std::string& path) {
  RunReturns run = read_summary(path);
  read_equity(run);
  return run;
}

}  // namespace lockstep
