#include "lockstep/report/dataset_summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include "lockstep/config/json.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kSymbolsShown = 6;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

std::string features_text(std::span<const FeatureSummary> features) {
  std::size_t width = 7;
  for (const FeatureSummary& feature : features)
    width = std::max(width, csv_field(feature.name).size());
  constexpr const char* kRow = "  {:<{}}  {:>6}  {:>7}  {:>10}  {:>10}  {}\n";
  std::string out =
      '\n' + fmt::format(kRow, "feature", width, "reach", "missing", "least", "most", "expression");
  const auto shown = [](std::optional<double> value) {
    return value ? fmt::format("{:.4g}", *value) : "";
  };
  for (const auto& [name, expression, reach, missing, least, most] : features) {
    out += fmt::format(kRow, csv_field(name), width, reach ? fmt::to_string(*reach) : "",
                       fmt::format("{:.1f}%", 100 * missing), shown(least), shown(most),
                       expression.value_or("(from outside)"));
  }
  return out;
}

}  // namespace

std::string dataset_text(const DatasetSummary& summary) {
  const Dataset& data = summary.data;
  std::vector<std::string> names;
  for (const Symbol& symbol : data.symbols()) {
    names.push_back(names.size() < kSymbolsShown ? quote(symbol.name) : "...");
    if (names.size() > kSymbolsShown) break;
  }
  std::string out = fmt::format("bars      {} (the first {} of each symbol are warm-up)\n",
                                data.rows(), data.warmup());
  out += fmt::format("symbols   {}: {}\n", data.symbols().size(), fmt::join(names, ", "));
  out += fmt::format("features  {}\n", data.feature_count());
  std::vector<std::string> extras;
  for (const auto& [name, is_there] : {std::pair("universe", data.has_universe()),
                                       {"groups", !data.groups().empty()},
                                       {"spread", data.has_spreads()},
                                       {"funding", data.has_funding()}}) {
    if (is_there) extras.emplace_back(name);
  }
  if (!extras.empty()) out += fmt::format("also      {}\n", fmt::join(extras, ", "));
  if (const auto& [first, last] = summary.period; !first.empty())
    out += fmt::format("period    {} to {}\n", first, last);
  if (data.prices() != Prices::kNone) {
    out += fmt::format("closes    {} to {} ({}){}\n", data.source_closes(0)[0],
                       data.source_closes(0)[1], names[0],
                       data.prices() == Prices::kCloses ? "; no opens, highs or lows" : "");
  }
  if (!data.column_names().empty())
    out += fmt::format("kept      columns for expressions: {}\n", first_few(data.column_names()));
  if (const std::string label = data.recipe().value_or(Recipe()).label; !label.empty())
    out += fmt::format("label     {}, which sees {} bars ahead\n", label, data.label_reach());
  return summary.by_feature.empty() ? out : out + features_text(summary.by_feature);
}

std::string dataset_json(const DatasetSummary& summary) {
  const Dataset& data = summary.data;
  const bool has_prices = data.prices() != Prices::kNone;
  Json json{{"bars", data.rows()},
            {"symbols", data.symbols().size()},
            {"features", data.feature_count()},
            {"warmup", data.warmup()},
            {"closes_only", data.prices() == Prices::kCloses},
            {"has_universe", data.has_universe()},
            {"has_spread", data.has_spreads()},
            {"has_funding", data.has_funding()},
            {"first_time", data.has_time() ? Json(summary.period.first_time) : Json()},
            {"last_time", data.has_time() ? Json(summary.period.last_time) : Json()},
            {"first_close", has_prices ? Json(data.source_closes(0)[0]) : Json()},
            {"last_close", has_prices ? Json(data.source_closes(0)[1]) : Json()}};
  for (const Symbol& symbol : data.symbols()) json["symbol_names"].push_back(symbol.name);
  if (!data.groups().empty()) json["symbol_groups"] = data.groups();
  if (const std::optional<Recipe>& recipe = data.recipe()) {
    for (const auto& [name, lag] : recipe->joins)
      json["join_lag_seconds"][name] = static_cast<double>(lag) / kSecond;
    if (!recipe->label.empty()) json["label_expression"] = recipe->label;
  }
  json.update({{"label_reach", data.label_reach()},
               {"columns", data.column_names()},
               {"rows_measured", summary.rows_measured}});
  for (const auto& [name, expression, reach, missing, least, most] : summary.by_feature) {
    json["by_feature"].push_back({{"name", name},
                                  {"expression", or_null(expression)},
                                  {"reach", or_null(reach)},
                                  {"missing", missing},
                                  {"min", or_null(least)},
                                  {"max", or_null(most)}});
  }
  return json_text(json, 2) + "\n";
}

}  // namespace lockstep
