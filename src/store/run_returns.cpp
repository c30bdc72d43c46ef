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

RunReturns read_summary(const std::string& path) {
  const RunFolder folder(path);
  if (const std::filesystem::path file = folder.root() / RunFolder::kBacktest; exists(file)) {
    const Json json = Json::parse(std::ifstream(file), nullptr, false);
    if (!has(json, "test")) throw InputError(file.string() + ": damaged");
    Summary summary = Summary::from(json);
    return {path, summary.algo, std::move(summary.evaluation), summary.settings};
  }
  if (!folder.holds_run()) throw InputError(path + ": there is no run, and no backtest");
  Summary summary = Summary::from(folder.summary().value_or(Json::object()));
  if (!summary.training || !summary.training->is_finished)
    throw InputError(path + ": the run is unfinished; --resume goes on with it");
  if (!summary.evaluation.verdict)
    throw InputError(path + ": the run traded no test, so it has no returns to compare");
  return {path, summary.algo, std::move(summary.evaluation),
          stored_values(settings_of(folder.recover_manifest().value_or(Manifest()).settings))};
}

void read_equity(RunReturns& run) {
  const std::string path = (std::filesystem::path(run.path) / RunFolder::kEquity).string();
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line))
    throw InputError(path + ": it is missing; `train --resume` writes it again");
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
  }
  if (const std::int64_t bars = std::llround(metric(run.evaluation.result.test, "bars", 0));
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
