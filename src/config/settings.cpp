#include "lockstep/config/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/predicate.hpp>
#include "lockstep/core/error.hpp"
#include "lockstep/import/cash_rates.hpp"
#include "lockstep/import/time_reader.hpp"
#include "lockstep/learn/algorithms.hpp"

namespace lockstep {

namespace {

SettingTable own_table(TrainSettings& settings) {
  return table_for(setting_table(settings), settings.algo);
}

TrainSettings with_algo_of(const SettingValues& values) {
  TrainSettings settings;
  if (values.contains("algo")) assign(setting_table(settings), "algo", values.at("algo"));
  return settings;
}

std::string value_in(const SettingValues& values, const std::string& name) {
  return values.contains(name) ? values.at(name) : "";
}

/// The --portfolio that is given, or else the first that a sweep tries. It is empty where there is
/// neither.
std::string portfolio_in(const SettingValues& values) {
  for (const auto& [name, tried] : parse_sweeps(value_in(values, "sweep"))) {
    if (name == "portfolio" && !values.contains(name)) return tried.at(0);
  }
  return value_in(values, "portfolio");
}

bool tries_optimiser(const SettingValues& values) {
  std::vector<std::string> names{value_in(values, "portfolio")};
  for (const auto& [name, tried] : parse_sweeps(value_in(values, "sweep"))) {
    if (name == "portfolio") names = tried;
  }
  return std::ranges::any_of(
      names, [](const std::string& name) { return boost::istarts_with(name, "optimi"); });
}

TrainSettings defaults_for(const SettingValues& given, const ReadTraits& read_traits) {
  TrainSettings settings = with_algo_of(given);
  const Algorithm& algorithm = settings.algorithm();
  const bool looks = algorithm.gives_predictions() && given.contains("data");
  assign_all(
      own_table(settings),
      learner_defaults(algorithm, given, looks ? read_traits(given.at("data")) : DataTraits()));
  return settings;
}

void check_settings(const TrainSettings& settings) {
  if (settings.split.retrain_every == 1) throw InputError("--retrain-every must be 2 or more");
  if (settings.resume && settings.overwrite)
    throw InputError("--resume and --overwrite contradict each other");
  check_portfolio_suits(settings.algorithm(), settings.market.portfolio);
}

}  // namespace

SettingValues learner_defaults(const Algorithm& algorithm, const SettingValues& given,
                               const DataTraits& data) {
  if (!algorithm.gives_predictions()) return algorithm.on_bars;
  const bool is_table = !data.has_prices && !algorithm.learns_book;
  SettingValues defaults = is_table ? algorithm.on_tables : algorithm.on_bars;
  defaults.insert({{"label", "return"}, {"validate-every", "1"}});
  if (!is_table) defaults["exit-threshold"] = "rare";
  // With no test, the model is for live use, and should have seen the newest bars.
  if (!is_table && parse_real(value_in(given, "test-fraction")) == 0 &&
      value_in(given, "test-from").empty() &&
      parse_real(value_in(given, "validation-fraction")) != 0)
    defaults["refit"] = "true";
  if (algorithm.learns_book) {
    defaults.erase("label");
    defaults.erase("exit-threshold");
    return defaults;
  }
  if (const std::string portfolio = portfolio_in(given);
      !portfolio.empty() && !boost::iequals(portfolio, PortfolioSettings().name)) {
    defaults["label"] = "rank";
    defaults.insert({{"portfolio", portfolio}, {"horizon", "0"}});
    // A book whose net exposure is free bets on each symbol's direction, and not on their order.
    if (boost::iequals(value_in(given, "net"), "free")) defaults["label"] = "return";
  }
  if (tries_optimiser(given)) defaults["smoothing"] = "";
  if (data.has_label_expression || !value_in(given, "label-expression").empty())
    defaults["label"] = "expression";
  if (is_table) defaults["label"] = "column";
  return defaults;
}

void check_portfolio_suits(const Algorithm& algorithm, const PortfolioSettings& portfolio) {
  if (portfolio.kind().sets_weights() && algorithm.output == Output::kOrders) {
    throw InputError(fmt::format(
        "--portfolio {} needs a prediction to rank each symbol by, and {} gives none: it learns to "
        "place orders for one symbol's own account. Use --algo {}, or --portfolio separate",
        portfolio.name, algorithm.name, fmt::join(forecaster_names(), ", ")));
  }
  if (algorithm.learns_book != portfolio.kind().allocates())
    throw InputError(
        fmt::format("--portfolio learnt and --algo allocator go together, since it learns its own "
                    "way to trade; this is --portfolio {} with --algo {}",
                    portfolio.name, algorithm.name));
  if (portfolio.kind().signals == SignalUse::kWeight)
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

SettingValues walk_forward_defaults() {
  return {{"folds", "5"}, {"test-fraction", "0.5"}, {"validation-fraction", "0.1"}};
}

TrainSettings settings_of(const SettingValues& stored) {
  TrainSettings settings = with_algo_of(stored);
  // Runs that do not store these go on as they began.
  settings.learn.agent.validation_stretch = 0;
  settings.split.counts_dates = false;
  settings.signal.no_trading = value_in(stored, "label") == "column";
  assign_all(own_table(settings), stored);
  settings.market.bars_per_year = settings.split.bars_per_year;
  return settings;
}

std::optional<std::int64_t> time_named(const char* flag, const std::string& text,
                                       const Dataset& data) {
  if (text.empty()) return std::nullopt;
  if (const auto row = parse_integer(text); row && !data.has_time()) return row;
  if (const auto stamp = TimeReader("ymd").read(text); stamp && data.has_time()) {
    const bool is_local_date = !stamp->is_utc && stamp->is_midnight() && data.has_utc_offsets();
    return is_local_date ? data.calendar().start_of(day_of(stamp->time)) : stamp->time;
  }
  throw InputError(fmt::format(
      "{} must be {}, not {}", flag,
      data.has_time() ? "a time such as 2022-03-01" : "a row, as there is no /time", quote(text)));
}

SplitSettings split_settings(const TrainSettings& settings, const Dataset& data) {
  SplitSettings split = settings.split;
  split.test_start = time_named("--test-from", settings.test_from, data);
  return split;
}

TrainSettings resolve_settings(const SettingValues& stored, const SettingValues& given,
                               const ReadTraits& read_traits) {
  TrainSettings settings = stored.empty() ? defaults_for(given, read_traits) : settings_of(stored);
  const SettingTable table = own_table(settings);
  for (const auto& [name, text] : given) {
    if (settings_named(table, name).empty()) continue;
    const Setting& setting = find_setting(table, name);
    const std::string before = setting.text();
    setting.assign(text);
    // A file of rates may move, and its contents are checked with the data.
    const bool is_fixed =
        setting.scope == Setting::Scope::kRun ||
        (setting.name == "cash-rate" &&
         (before.empty() || text.empty() || fixed_cash_rate(before) || fixed_cash_rate(text)));
    if (!stored.empty() && is_fixed && setting.text() != before &&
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
  if (stored.empty() && settings.trades() && settings.learn.label.is_column()) {
    const DataTraits data = read_traits(settings.data);
    settings.signal.no_trading =
        !data.has_prices || (!data.has_time && !settings.split.bars_per_year);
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

DataTraits DataTraits::of(const Dataset& data) {
  return {data.prices() != Prices::kNone, data.has_time(),
          !data.recipe().value_or(Recipe()).label.empty()};
}

}  // namespace lockstep
