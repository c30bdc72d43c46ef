#include "lockstep/config/settings.hpp"

#include <fmt/format.h>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/import/symbol_files.hpp"
#include "lockstep/import/time_reader.hpp"

namespace lockstep {

namespace {

SettingTable own_table(TrainSettings& settings) {
  return table_for(setting_table(settings), settings.algo);
}

TrainSettings defaults_for(const SettingValues& values) {
  TrainSettings settings;
  if (values.contains("algo")) assign(setting_table(settings), "algo", values.at("algo"));
  assign_all(own_table(settings), find_algorithm(settings.algo).defaults(values));
  return settings;
}

void check_settings(const TrainSettings& settings) {
  if (settings.split.retrain_every == 1) throw InputError("--retrain-every must be 2 or more");
  if (settings.resume && settings.overwrite)
    throw InputError("--resume and --overwrite contradict each other");
  check_portfolio_suits(settings.algo, settings.market.portfolio.kind);
}

}  // namespace

void check_portfolio_suits(const std::string& algo, const std::string& kind) {
  if (kind != "separate" && find_algorithm(algo).is_agent) {
    throw InputError(fmt::format(
        "--portfolio {} needs a prediction to rank each symbol by, and {} gives none: it learns to "
        "place orders for one symbol's own account. Use --algo gbdt, or --portfolio separate",
        kind, algo));
  }
  if (kind == "weights")
    throw InputError(
        "--portfolio weights takes its weights from a file, so it is for `backtest --signals` "
        "alone");
}

const char* replacement_of(const TrainSettings& settings, const std::string& name) {
  if (name == "folds" && settings.split.retrain_every > 0) return "retrain-every";
  return name == "test-fraction" && !settings.test_from.empty() ? "test-from" : nullptr;
}

std::vector<std::pair<std::string, std::vector<std::string>>> parse_sweeps(
    const std::string& sweeps) {
  std::vector<std::pair<std::string, std::vector<std::string>>> all;
  for (const std::string& sweep : split_list(sweeps, ';')) {
    const std::vector<std::string> sides = split_list(sweep, '=');
    if (sides.size() != 2 || sides[1].empty())
      throw InputError(fmt::format("--sweep must be KEY=A,B,..., not {}", quote(sweep)));
    all.emplace_back(canonical_name(sides[0]), split_list(sides[1]));
  }
  return all;
}

void read_symbol_tables(MarketSettings& market, const Dataset& data, const FormatSettings& formats,
                        std::vector<std::string> groups, std::vector<std::string>& warnings) {
  SymbolTables tables = *market.tables;
  if (!market.costs.empty() && tables.costs.empty())
    tables.costs = read_costs(market.costs, data, formats, warnings);
  groups.push_back(market.portfolio.groups);
  for (const std::string& file : groups) {
    if (!file.empty() && !tables.groups.contains(file))
      tables.groups[file] = read_groups(file, data, formats, warnings);
  }
  market.tables = std::make_shared<SymbolTables>(std::move(tables));
}

SettingValues walk_forward_defaults() {
  return {{"folds", "5"}, {"test-fraction", "0.5"}, {"validation-fraction", "0.1"}};
}

TrainSettings settings_of(const SettingValues& stored) {
  TrainSettings settings = defaults_for(stored);
  // Runs that do not store these go on as they began.
  settings.learn.agent.validation_stretch = 0;
  settings.split.counts_dates = false;
  settings.learn.boosting.no_trading = settings.learn.boosting.label == "column";
  assign_all(own_table(settings), stored);
  settings.market.bars_per_year = settings.split.bars_per_year;
  return settings;
}

std::optional<std::int64_t> time_named(const char* flag, const std::string& text,
                                       const Dataset& data) {
  if (text.empty()) return std::nullopt;
  if (const auto row = parse_integer(text); row && !data.has_time()) return row;
  if (const auto stamp = TimeReader("ymd").read(text); stamp && data.has_time()) return stamp->time;
  throw InputError(fmt::format(
      "{} must be {}, not {}", flag,
      data.has_time() ? "a time such as 2022-03-01" : "a row, as there is no /time", quote(text)));
}

SplitSettings split_settings(const TrainSettings& settings, const Dataset& data) {
  SplitSettings split = settings.split;
  split.test_start = time_named("--test-from", settings.test_from, data);
  return split;
}

TrainSettings resolve_settings(const SettingValues& stored, const SettingValues& given) {
  TrainSettings settings = stored.empty() ? defaults_for(given) : settings_of(stored);
  const SettingTable table = own_table(settings);
  for (const auto& [name, text] : given) {
    if (settings_named(table, name).empty()) continue;
    const Setting& setting = find_setting(table, name);
    const std::string before = setting.text();
    setting.assign(text);
    if (!stored.empty() && setting.scope == Setting::Scope::kRun && setting.text() != before &&
        replacement_of(settings, name) == nullptr) {
      throw InputError(fmt::format(
          "--resume cannot change --{}: the run has {}, not {}; --overwrite starts it again", name,
          before.empty() ? "none" : before, text));
    }
  }
  for (const char* name : {"data", "out"}) {
    if (find_setting(table, name).text().empty() &&
        (!settings.dry_run || name == std::string_view("data"))) {
      throw InputError(fmt::format("--{} is required", name));
    }
  }
  if (const int before = stored.empty() ? 0 : settings_of(stored).surrogates;
      settings.surrogates < before)
    throw InputError(
        fmt::format("--resume may raise --surrogates, but not lower it: the run has {}", before));
  check_settings(settings);
  settings.market.bars_per_year = settings.split.bars_per_year;
  if (stored.empty() && settings.trades() && settings.learn.boosting.label == "column") {
    const Dataset data(settings.data);
    settings.learn.boosting.no_trading =
        data.prices() == Prices::kNone || (!data.has_time() && !settings.split.bars_per_year);
  }
  return settings;
}

SettingValues stored_values(TrainSettings settings) {
  SettingValues values;
  for (const SettingGroup& group : own_table(settings)) {
    for (const Setting& setting : group.settings) {
      if (setting.scope != Setting::Scope::kCommand &&
          replacement_of(settings, setting.name) == nullptr)
        values[setting.name] = setting.text();
    }
  }
  return values;
}

}  // namespace lockstep
