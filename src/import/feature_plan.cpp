#include "lockstep/import/feature_plan.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/features/sets.hpp"

namespace lockstep {
namespace {

/// Of NAME=VALUE. The name is empty where there is none.
std::pair<std::string, std::string> split_name(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (std::error_code no_path;
      equals == std::string::npos || std::filesystem::exists(text, no_path))
    return {"", text};
  return {field_name(text.substr(0, equals)), text.substr(equals + 1)};
}

std::string name_of_file(const std::filesystem::path& path) {
  return field_name(
      (is_word(path.extension().string(), ".gz") ? path.stem() : path).stem().string());
}

void drop_column(Market& market, const std::string& name) {
  const auto place = std::ranges::find(market.column_names, name) - market.column_names.begin();
  if (place == std::ssize(market.column_names)) return;
  market.column_names.erase(market.column_names.begin() + place);
  for (Series& series : market.series) series.columns.erase(series.columns.begin() + place);
}

}  // namespace

FeaturePlan::FeaturePlan(const ImportSettings& settings)
    : recipe_(settings.recipe.value_or(Recipe())), is_a_models_(settings.recipe.has_value()) {
  open_joins(settings);
  read_lags(settings.join_lags);
  define_features(settings);
  if (!settings.trust_features.empty()) recipe_.trusted = settings.trust_features;
  recipe_.label.clear();
  if (!settings.label_expression.empty()) {
    const Source source{"--label-expression", settings.label_expression};
    program_.add(source, Program::Future::kAllowed);
    recipe_.label = parse_expression(source).text;
  }
  ImportSettings own = settings;
  own.extra = own_extras_;
  recipe_.flags = own.reading_flags();
}

void FeaturePlan::open_joins(const ImportSettings& settings) {
  for (const std::string& join : settings.joins) {
    auto [name, path] = split_name(join);
    // Today's file may have another name than the one that the model learnt from.
    if (name.empty() && recipe_.joins.size() == 1 && settings.joins.size() == 1)
      name = recipe_.joins.begin()->first;
    if (name.empty()) name = name_of_file(path);
    if (std::ranges::count(joins_, name, &JoinedFile::name) > 0)
      throw InputError(fmt::format(
          "--join: two files go by {}; --join NAME=FILE gives one another name", quote(name)));
    joins_.emplace_back(name, path, settings);
  }
  const std::vector<std::string> wanted = compile(recipe_).columns();
  for (const auto& [name, lag] : recipe_.joins) {
    const auto is_its = [prefix = name + "_"](const std::string& column) {
      return column.starts_with(prefix);
    };
    if (std::ranges::any_of(wanted, is_its) &&
        std::ranges::count(joins_, name, &JoinedFile::name) == 0)
      throw InputError(fmt::format(
          "the model's features read a joined file; give it again, as --join {}=FILE", name));
  }
}

void FeaturePlan::read_lags(std::span<const std::string> lags) {
  // A lag for one column comes before one for its file, and that before one for all.
  enum Scope { kAll, kFile, kColumn };
  for (const Scope scope : {kAll, kFile, kColumn}) {
    for (const std::string& given : lags) {
      const auto [name, text] = split_name(given);
      const std::optional<std::int64_t> lag = parse_duration(text);
      if (!lag)
        throw InputError(fmt::format(
            "--join-lag must be 0, or a time such as 15min, 36h or 45d, not {}", quote(text)));
      const bool names_file = std::ranges::count(joins_, name, &JoinedFile::name) > 0;
      if (!name.empty() && !names_file && !is_joined(name))
        throw InputError(fmt::format("--join-lag: no joined file goes by {}, and no column of one",
                                     quote(name)));
      if (scope != (name.empty() ? kAll : names_file ? kFile : kColumn)) continue;
      if (scope == kColumn) recipe_.column_lags[name] = *lag;
      for (const JoinedFile& join : joins_) {
        if (scope != kAll && name != join.name()) continue;
        recipe_.joins[join.name()] = *lag;
        for (const std::string& column : join.columns()) recipe_.column_lags.erase(column);
      }
    }
  }
}

void FeaturePlan::define_features(const ImportSettings& settings) {
  program_ = compile(recipe_);
  const std::vector<std::string> usual{"builtin"};
  for (Source& source : is_a_models_
                            ? std::vector<Source>()
                            : read_sets(settings.features.empty() ? usual : settings.features)) {
    const std::size_t before = program_.features().size();
    const std::string origin = source.origin;
    program_.define(std::move(source));
    if (program_.features().size() == before)
      throw InputError(origin + ": it has no line name = expression");
  }
  std::vector<std::string> own;
  for (const std::string& extra : split_list(settings.extra)) {
    if (is_joined(field_name(extra)))
      program_.define({"--extra", fmt::format("{0} = ${0}", field_name(extra))});
    if (!is_joined(field_name(extra))) own.push_back(extra);
  }
  own_extras_ = fmt::to_string(fmt::join(own, ","));
  if (program_.features().empty() && own.empty())
    throw InputError("--features none leaves no feature without --extra");
  recipe_.features.clear();
  for (const Program::Feature& feature : program_.features())
    recipe_.features.push_back({feature.name, feature.expression});
}

bool FeaturePlan::is_joined(const std::string& column) const {
  return std::ranges::any_of(joins_, [&](const JoinedFile& join) {
    return std::ranges::count(join.columns(), column) > 0;
  });
}

std::vector<KeptColumn> FeaturePlan::own_columns() const {
  std::vector<KeptColumn> kept;
  const std::vector<std::string> wanted = program_.columns();
  for (const std::string& name : wanted) {
    if (std::ranges::count(kBarFields, name) == 0 && !is_joined(name))
      kept.push_back({name, name != kFactorField});
  }
  kept.push_back({"vwap", std::ranges::count(wanted, "vwap") > 0});
  return kept;
}

void FeaturePlan::check_titles(std::span<const std::string> titles) const {
  std::vector<std::string> names;
  for (const std::string& title : titles) {
    const std::string name = field_name(title);
    if (!name.empty() && std::ranges::count(kBarFields, name) == 0) names.push_back(name);
  }
  for (const JoinedFile& join : joins_)
    names.insert(names.end(), join.columns().begin(), join.columns().end());
  program_.check_columns(names);
}

std::string FeaturePlan::finish(Market& market, std::vector<std::string>& warnings) const {
  SymbolIndex symbols;
  for (const Series& series : market.series) symbols.add(series.symbol);
  program_.check_symbols(symbols);
  const std::vector<std::string> wanted = program_.columns();
  const bool uses_vwap = std::ranges::count(wanted, "vwap") > 0;
  if (is_a_models_ && !recipe_.has_vwap) drop_column(market, "vwap");
  Recipe recipe = recipe_;
  recipe.has_vwap = std::ranges::count(market.column_names, "vwap") > 0;
  if (uses_vwap && recipe_.has_vwap && !recipe.has_vwap)
    throw InputError("the model learnt from bars with a vwap column, and these have none");
  std::string account =
      uses_vwap && !recipe.has_vwap
          ? "vwap      there is no such column, so $vwap is (high + low + close) / 3\n"
          : "";
  for (const JoinedFile& join : joins_) account += join.add_to(market, wanted, recipe, warnings);
  // A data set that is imported again was read, and joined, as it says.
  if (market.recipe) {
    recipe.joins.merge(market.recipe->joins);
    std::erase_if(market.recipe->column_lags,
                  [&](const auto& own) { return is_joined(own.first); });
    recipe.column_lags.merge(market.recipe->column_lags);
    market.recipe->flags.erase("extra");
    recipe.flags.merge(market.recipe->flags);
  }
  std::vector<std::string> names = market.extra_names;
  for (const Recipe::Feature& feature : recipe.features) names.push_back(feature.name);
  std::vector<bool> is_trusted(names.size());
  mark_features(is_trusted, true, is_a_models_ ? nullptr : "--trust-features", recipe.trusted,
                names);
  market.recipe = std::move(recipe);
  return account;
}

}  // namespace lockstep
