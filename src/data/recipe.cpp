#include "lockstep/data/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "lockstep/core/text.hpp"

namespace lockstep {

bool Recipe::has_expressions() const {
  return std::ranges::any_of(features, [](const Feature& feature) {
    return feature.expression != fmt::format("Builtin('{}')", feature.name);
  });
}

bool Recipe::fits(const std::vector<std::string>& names) const {
  return std::ranges::mismatch(features, names, {}, &Feature::name).in1 == features.end();
}

std::optional<std::int64_t> Recipe::lag_of(const std::string& column) const {
  if (column_lags.contains(column)) return column_lags.at(column);
  // Of two files whose names both begin the column's, the longer one comes later.
  std::optional<std::int64_t> found;
  for (const auto& [name, lag] : joins) {
    if (column.starts_with(name + "_")) found = lag;
  }
  return found;
}

std::string Recipe::text() const {
  std::string lines;
  for (const auto& [name, expression] : features)
    lines += fmt::format("feature {} = {}\n", name, expression);
  if (!label.empty()) lines += fmt::format("label label = {}\n", label);
  for (const auto& [name, lag] : joins) lines += fmt::format("join {} = {}\n", name, lag);
  for (const auto& [name, lag] : column_lags) lines += fmt::format("lag {} = {}\n", name, lag);
  for (const auto& [name, value] : flags) lines += fmt::format("flag {} = {}\n", name, value);
  if (!trusted.empty()) lines += fmt::format("trust features = {}\n", trusted);
  return lines + fmt::format("bars vwap = {}\n", has_vwap);
}

Recipe Recipe::from(const std::string& text) {
  Recipe recipe;
  std::istringstream lines(text);
  for (std::string kind, name, sign, value;
       std::getline((lines >> kind >> name >> sign).ignore(), value);) {
    if (kind == "feature") recipe.features.push_back({name, value});
    if (kind == "label") recipe.label = value;
    if (kind == "join") recipe.joins[name] = parse_integer(value).value_or(0);
    if (kind == "lag") recipe.column_lags[name] = parse_integer(value).value_or(0);
    if (kind == "flag") recipe.flags[name] = value;
    if (kind == "trust") recipe.trusted = value;
    if (kind == "bars") recipe.has_vwap = value == "true";
  }
  return recipe;
}

}  // namespace lockstep
