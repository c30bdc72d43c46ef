// What a stored model keeps of its data, and how it takes other data.
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "lockstep/config/unused.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/host.hpp"
#include "lockstep/features/dataset_writer.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/import/columns.hpp"
#include "lockstep/import/import.hpp"
#include "lockstep/learn/algorithms.hpp"
#include "lockstep/store/stored_model.hpp"

namespace lockstep {
namespace {

/// The spans of time in which a symbol is eligible. A span that lasts to its last bar has no end.
std::vector<Range> eligible_spans(const Dataset& data, Range rows) {
  const SharedArray<std::byte> eligible = data.eligible(rows);
  const SharedArray<std::int64_t> times = data.times(rows);
  std::vector<Range> spans;
  for (std::size_t row = 0; row < times.size(); ++row) {
    const bool is_in = eligible[row] != std::byte{0};
    if (is_in == (row > 0 && eligible[row - 1] != std::byte{0})) continue;
    if (is_in) spans.push_back({times[row], kAllTimes.end});
    if (!is_in) spans.back().end = times[row];
  }
  return spans;
}

/// By row: whether the run's universe has the symbol at that time.
std::vector<std::byte> eligible_in(const std::map<std::string, std::vector<Range>>& universe,
                                   const Dataset& data) {
  std::vector<std::byte> eligible;
  std::vector<std::string> unknown;
  for (const auto& [name, rows] : data.symbols()) {
    const auto known = universe.find(name);
    if (known == universe.end()) unknown.push_back(quote(name));
    const std::span spans =
        known != universe.end() ? std::span(known->second) : std::span<const Range>();
    for (const std::int64_t time : data.times(rows))
      eligible.push_back(std::ranges::any_of(spans, [&](Range span) { return span.contains(time); })
                             ? std::byte{1}
                             : std::byte{0});
  }
  if (!unknown.empty())
    warn(
        std::array{fmt::format("the run's universe does not know {}, which are thus not eligible; "
                               "--universe gives a newer one",
                               first_few(unknown))});
  return eligible;
}

void apply_groups(const SymbolTables::Groups& groups, Imported& imported) {
  std::vector<std::string> unknown;
  for (Series& series : imported.market.series) {
    const auto known = groups.find(series.symbol);
    if (known == groups.end()) unknown.push_back(quote(series.symbol));
    series.group = known != groups.end() ? known->second : "";
  }
  if (!unknown.empty())
    imported.warnings.push_back(
        fmt::format("the run knows no group of {}, which thus form one together; `import --groups` "
                    "gives newer ones",
                    first_few(unknown)));
}

Recipe recipe_of(const StoredModel& model) {
  return recipe_for(model.recipe.empty() ? std::nullopt : std::optional(Recipe::from(model.recipe)),
                    model.feature_names);
}

/// How to read files of bars: as at the model's import, except for the flags that are given.
ImportSettings reading_for(const StoredModel& model, const BarFiles& bars,
                           const FormatSettings& formats, std::string& reused) {
  ImportSettings settings = bars.reading;
  std::tie(settings.time_format, settings.timezone, settings.decimal_comma, settings.decimal_point,
           settings.encoding) =
      std::tie(formats.time_format, formats.timezone, formats.decimal_comma, formats.decimal_point,
               formats.encoding);
  const Recipe& recipe = settings.recipe.emplace(recipe_of(model));
  SettingValues flags = recipe.flags;
  if (!settings.columns.empty() && flags.contains("columns"))
    settings.columns = keeping_actions(settings.columns, flags.at("columns"));
  for (const auto& [name, value] : settings.reading_flags()) flags.erase(name);
  if (formats.decimal_comma) flags.erase("decimal-point");
  if (formats.decimal_point) flags.erase("decimal-comma");
  settings.extra = fmt::to_string(
      fmt::join(std::span(model.feature_names).subspan(recipe.features.size()), ","));
  assign_all(setting_table(settings), flags);
  for (const auto& [name, value] : flags) reused += fmt::format(" --{}={}", name, quote(value));
  return settings;
}

Dataset import_for(const StoredModel& model, const BarFiles& bars, const FormatSettings& formats) {
  if (model.feature_names.empty())
    throw InputError(
        "--bars needs to know how the model's features are made, and its data set had no recipe "
        "and no names; use --data");
  std::string reused;
  const ImportSettings settings = reading_for(model, bars, formats, reused);
  Imported imported;
  try {
    imported = import_bars(std::vector<std::filesystem::path>(bars.paths.begin(), bars.paths.end()),
                           settings);
  } catch (const InputError& error) {
    if (reused.empty()) throw;
    throw InputError(fmt::format(
        "{}\nThe bars were read as at import, with{}; a flag that is given takes its place.",
        error.what(), reused));
  }

  if (!model.groups.empty() && !imported.market.series[0].group)
    apply_groups(model.groups, imported);
  warn(imported.warnings);
  return make_dataset(bars.paths[0], imported.market, available_threads());
}

/// Checks that features with one name in the model's recipe and in the data set have one
/// definition.
void check_same_recipe(const Recipe& own, const Dataset& data) {
  const auto plain = [](std::string text) {
    std::erase(text, ' ');
    return boost::to_lower_copy(text);
  };
  std::map<std::string, std::string> expressions;
  for (const auto& [name, expression] : own.features) expressions[name] = expression;
  const Recipe theirs = data.recipe().value_or(Recipe());
  for (const auto& [name, expression] : theirs.features) {
    const auto known = expressions.find(name);
    if (known == expressions.end()) continue;
    if (plain(known->second) != plain(expression))
      throw InputError(fmt::format("{}: its feature {} is {}, where the model's is {}", data.name(),
                                   name, quote(expression), quote(known->second)));
    if (own.has_vwap != theirs.has_vwap && plain(expression).find("$vwap") != std::string::npos)
      return warn(
          std::array{fmt::format("{}: only one of it and the model's data has a vwap of its own, "
                                 "so {} is not quite the same",
                                 data.name(), name)});
  }
}

}  // namespace

StoredModel StoredModel::of(const TrainSettings& settings, const Dataset& data) {
  StoredModel model{stored_values(settings),
                    data.feature_count(),
                    data.feature_names(),
                    data.has_time(),
                    static_cast<double>(data.calendar().bar_length()),
                    *settings.market.tables};
  model.prices = data.prices();
  if (const std::optional<Recipe>& own = data.recipe()) model.recipe = own->text();
  for (const auto& [name, rows] : data.symbols()) {
    if (data.has_universe() && data.has_time()) model.universe[name] = eligible_spans(data, rows);
  }
  for (std::size_t i = 0; i < data.groups().size(); ++i)
    model.groups[data.symbols()[i].name] = data.groups()[i];
  return model;
}

std::vector<std::string> StoredModel::features_of(const Fold& fold) const {
  const std::vector<int> columns = settings_in(fold).features.columns(feature_names, features);
  std::vector<std::string> names;
  for (const int column : columns)
    names.push_back(feature_names.empty() ? fmt::format("f{}", column) : feature_names[column]);
  return columns.empty() ? feature_names : names;
}

Dataset StoredModel::open(const std::string& path, const BarFiles& bars,
                          const FormatSettings& formats) const {
  if (path.empty() == bars.paths.empty())
    throw InputError(path.empty() ? "--data is required, or else --bars"
                                  : "--data and --bars contradict each other");
  Dataset data =
      path.empty()
          ? import_for(*this, bars, formats)
          : open_dataset(path, missing_values_for(find_algorithm(settings.at("algo")).output),
                         bars.reading, formats);
  check_same_recipe(recipe_of(*this), data);
  // Data that has none of the run's symbols is of another market.
  const bool is_runs_market = std::ranges::any_of(
      data.symbols(), [&](const Symbol& symbol) { return universe.contains(symbol.name); });
  if (is_runs_market && !data.has_universe() && data.has_time())
    set_universe(data, eligible_in(universe, data), available_threads());
  return data;
}

std::vector<std::string> StoredModel::differences_from(const Dataset& data) const {
  // A few bars may all lie across weekends, and a monthly file's median gap varies by a day.
  constexpr std::int64_t kBarsThatShowALength = 4;
  constexpr double kMostOtherLength = 1.5;
  constexpr double kMostOtherLag = 1.1;
  std::vector<std::string> found;
  const auto length = static_cast<double>(data.calendar().bar_length());
  const bool shows_length = std::ranges::any_of(data.symbols(), [](const Symbol& symbol) {
    return symbol.rows.size() >= kBarsThatShowALength;
  });
  if (length * bar_length > 0 && (bar_length > kMostOtherLength * length ||
                                  (shows_length && length > kMostOtherLength * bar_length)))
    found.push_back(fmt::format("{} has bars of {}, and the model learnt from bars of {}",
                                data.name(), format_duration(length), format_duration(bar_length)));
  if (prices != Prices::kNone && data.prices() != Prices::kNone && prices != data.prices())
    found.push_back(
        data.name() +
        (prices == Prices::kBars
             ? " has closes alone, and the model learnt from whole bars"
             : " has whole bars, and the model learnt from closes alone, as --closes-only gives"));
  const Recipe own = recipe_of(*this);
  const Recipe theirs = data.recipe().value_or(Recipe());
  if (own.flags.contains("no-adjust") && data.is_adjusted())
    found.push_back(data.name() +
                    " has adjusted prices, and the model's were read with --no-adjust");
  for (const std::string& column : compile(own).columns()) {
    const std::int64_t ours = own.lag_of(column).value_or(-1);
    const std::int64_t other = theirs.lag_of(column).value_or(-1);
    const auto [least, most] = std::minmax(ours, other);
    if (least < 0 || static_cast<double>(most) <= kMostOtherLag * static_cast<double>(least))
      continue;
    found.push_back(fmt::format(
        "{} has ${} at a lag of {}, and the model learnt it at one of {}; --join-lag sets that",
        data.name(), column, format_duration(static_cast<double>(other)),
        format_duration(static_cast<double>(ours))));
  }
  return found;
}

Dataset StoredModel::select(const Dataset& data, const Fold& fold) const {
  std::vector<int> columns = settings_in(fold).features.columns(feature_names, features);
  const std::vector<std::string>& names = data.feature_names();
  const auto same = [](const std::string& a, const std::string& b) {
    return canonical_name(a) == canonical_name(b);
  };
  // A model that took some of its data's features needs only those.
  if (!columns.empty() && !names.empty() && !feature_names.empty() && names != feature_names) {
    for (int& column : columns) {
      const std::string& wanted = feature_names[column];
      column = static_cast<int>(
          std::ranges::find_if(names, [&](const std::string& name) { return same(name, wanted); }) -
          names.begin());
      if (column == std::ssize(names))
        throw InputError(
            fmt::format("{}: it lacks the model's feature {}", data.name(), quote(wanted)));
    }
    return data.with_features(columns);
  }
  if (data.feature_count() != features) {
    throw InputError(fmt::format(
        "{}: it has {} features, and the model takes {}; was --extra the same, and --features?",
        data.name(), data.feature_count(), features));
  }
  const auto [own, theirs] = std::ranges::mismatch(feature_names, names, same);
  if (own == feature_names.end() || theirs == names.end())
    return columns.empty() ? data : data.with_features(columns);
  throw InputError(fmt::format("{}: feature {} is {}, where the model takes {}", data.name(),
                               theirs - names.begin(), quote(*theirs), quote(*own)));
}

}  // namespace lockstep
