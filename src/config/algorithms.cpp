#include "lockstep/config/algorithms.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "lockstep/core/error.hpp"

namespace lockstep {
namespace {

/// As it is given, or else the first that a sweep tries.
std::string portfolio_in(const SettingValues& values) {
  for (const auto& [name, tried] :
       parse_sweeps(values.contains("sweep") ? values.at("sweep") : "")) {
    if (name == "portfolio" && !values.contains(name)) return tried.at(0);
  }
  return values.contains("portfolio") ? values.at("portfolio") : "separate";
}

/// Bars are mostly noise, and get shallow, slow trees. A plain table gets XGBoost's defaults.
SettingValues tree_defaults(const SettingValues& values) {
  SettingValues defaults{{"label", "return"},     {"iterations", "500"},
                         {"subsample", "0.8"},    {"colsample-bytree", "0.5"},
                         {"validate-every", "1"}, {"early-stopping-rounds", "50"}};
  if (const std::string portfolio = portfolio_in(values); !boost::iequals(portfolio, "separate")) {
    SettingValues of_portfolio{{"portfolio", portfolio}, {"label", "rank"}, {"horizon", "0"}};
    of_portfolio.merge(defaults);
    defaults = of_portfolio;
  }
  bool is_table = values.contains("label") && boost::iequals(values.at("label"), "column");
  if (!values.contains("label") && values.contains("data")) {
    const Dataset data(values.at("data"));
    is_table = data.prices() == Prices::kNone;
    const bool is_given =
        values.contains("label-expression") && !values.at("label-expression").empty();
    if (is_given || (data.recipe() && !data.recipe()->label.empty()))
      defaults["label"] = "expression";
  }
  if (!is_table) return defaults;
  SettingValues of_table{
      {"label", "column"},       {"iterations", "100"},         {"depth", "6"},
      {"learning-rate", "0.3"},  {"min-child-weight", "1"},     {"subsample", "1"},
      {"colsample-bytree", "1"}, {"early-stopping-rounds", "0"}};
  of_table.merge(defaults);
  return of_table;
}

}  // namespace

const std::vector<Algorithm>& algorithms() {
  // docs/performance.md has the measurements behind the defaults.
  static const std::vector<Algorithm> all{
      {"ppo", prepare_for_agents, make_ppo, [](const SettingValues&) { return SettingValues(); }},
      {"dqn", prepare_for_agents, make_dqn,
       [](const SettingValues&) { return SettingValues{{"weight-decay", "5"}}; }},
      {"gbdt", prepare_for_trees, make_gbdt, tree_defaults, false},
  };
  return all;
}

std::vector<std::string> algorithm_names() {
  std::vector<std::string> names;
  std::ranges::transform(algorithms(), std::back_inserter(names), &Algorithm::name);
  return names;
}

const Algorithm& find_algorithm(const std::string& name) {
  const auto found = std::ranges::find(algorithms(), name, &Algorithm::name);
  if (found == algorithms().end()) throw InputError("--algo is required");
  return *found;
}

}  // namespace lockstep
