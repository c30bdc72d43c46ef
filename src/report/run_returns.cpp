#include <fmt/format.h>

#include <fstream>

#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/import/time_reader.hpp"
#include "lockstep/report/compare.hpp"

namespace lockstep {
namespace {

void read_summary(RunReturns& run) {
  const RunFolder folder(run.path);
  if (const std::filesystem::path file = folder.root() / RunFolder::kBacktest; exists(file)) {
    run.summary = Json::parse(std::ifstream(file), nullptr, false);
    if (!has(run.summary, "test")) throw InputError(file.string() + ": damaged");
    run.settings = run.summary.value("settings", SettingValues());
    return;
  }
  if (!folder.holds_run()) throw InputError(run.path + ": there is no run, and no backtest");
  run.summary = folder.summary().value_or(Json::object());
  if (!run.summary.value("finished", false))
    throw InputError(run.path + ": the run is unfinished; --resume goes on with it");
  if (!has(run.summary, "verdict"))
    throw InputError(run.path + ": the run traded no test, so it has no returns to compare");
  run.settings =
      stored_values(settings_of(folder.recover_manifest().value_or(Manifest()).settings));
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
  run.has_time = has(run.summary.at("test"), "first_time");
  std::int64_t rows = 0;
  for (; std::getline(file, line); ++rows) {
    std::vector<std::string> fields = split_list(line);
    fields.resize(titles.size() + 1);
    const std::optional<Stamp> stamp = run.has_time ? reader.read(fields[0]) : std::nullopt;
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
  if (const Json& bars = run.summary.at("test").at("bars"); bars != rows)
    throw InputError(
        fmt::format("{}: it has {} bars, and its summary {}", path, rows, bars.dump()));
  if (run.times.empty())
    throw InputError(run.path + ": the model was trained on all of this backtest's bars");
}

std::string period_text(const RunReturns& run) {
  const auto text = [&](std::int64_t time) {
    return run.has_time ? format_time(time) : fmt::format("row {}", time);
  };
  return fmt::format("{} has {} to {}", run.path, text(run.times.front()), text(run.times.back()));
}

/// What says that two runs' bars are the same: their dates, or else their times.
std::vector<std::int64_t> keys_of(const RunReturns& run, const RunReturns& first) {
  if (run.has_time != first.has_time)
    throw InputError(
        fmt::format("{} and {} have no bars in common: only one has times", first.path, run.path));
  const auto length = static_cast<double>(bar_length(run.times).value_or(0));
  const auto usual = static_cast<double>(bar_length(first.times).value_or(0));
  if (run.has_time && std::max(ratio(length, usual), ratio(usual, length)) > 1.5)
    throw InputError(
        fmt::format("{} and {} have no bars in common: one has bars of {}, and the other of {}",
                    first.path, run.path, format_duration(usual), format_duration(length)));
  std::vector<std::int64_t> keys = run.times;
  if (!run.has_time || !spans_days(std::llround(length))) return keys;
  const std::int64_t hour = usual_hour(keys);
  for (std::int64_t& key : keys) key = nearest_date(key, hour);
  return keys;
}

}  // namespace

RunReturns RunReturns::read(const std::string& path) {
  RunReturns run{path};
  read_summary(run);
  read_equity(run);
  return run;
}

void keep_shared_bars(std::span<RunReturns> runs) {
  std::vector<std::vector<std::int64_t>> keys;
  for (const RunReturns& run : runs) keys.push_back(keys_of(run, runs[0]));
  std::vector<std::int64_t> shared = keys[0];
  for (std::size_t i = 0; i < runs.size(); ++i) {
    std::vector<std::int64_t> both;
    std::ranges::set_intersection(shared, keys[i], std::back_inserter(both));
    shared = std::move(both);
    if (shared.size() < 2)
      throw InputError(fmt::format("the runs have {} in common: {}, and {}",
                                   shared.empty() ? "no bars" : "only one bar",
                                   period_text(runs[0]), period_text(runs[i])));
  }
  for (std::size_t i = 0; i < runs.size(); ++i) {
    RunReturns& run = runs[i];
    std::size_t kept = 0;
    for (std::size_t bar = 0; bar < keys[i].size() && kept < shared.size(); ++bar) {
      if (keys[i][bar] != shared[kept]) continue;
      std::tie(run.times[kept], run.own[kept], run.held[kept]) =
          std::tuple(run.times[bar], run.own[bar], run.held[bar]);
      ++kept;
    }
    run.times.resize(kept);
    run.own.resize(kept);
    run.held.resize(kept);
  }
}

}  // namespace lockstep
