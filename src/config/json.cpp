#include "lockstep/config/json.hpp"

#include <nlohmann/json.hpp>

#include "lockstep/core/text.hpp"

namespace lockstep {

namespace {

constexpr std::array kCounts{
    "trades",        "round_trips", "unfilled",     "bars",      "bars_in_all",
    "rebalances",    "rows",        "ranks",        "at_once",   "symbols_with_own_costs",
    "missed_limits", "held_down",   "under_target", "team_size", "scoring_ranks"};

constexpr std::array kRuleLists{std::pair("thresholds", &SignalRule::threshold),
                                std::pair("exit_thresholds", &SignalRule::exit_threshold),
                                std::pair("full_signals", &SignalRule::full_signal)};

}  // namespace

Json to_json(const Metrics& metrics) {
  Json object = Json::object();
  for (const auto& [name, value] : metrics) {
    const bool is_count = name.ends_with("_bytes") || std::ranges::count(kCounts, name) > 0;
    object[name] = is_count ? Json(std::llround(value)) : Json(value);
  }
  return object;
}

Metrics metrics_from(const Json& object) {
  Metrics metrics;
  for (const auto& [name, value] : object.items()) {
    if (value.is_number() || value.is_null())
      metrics.emplace_back(name, value.is_null() ? NAN : value.get<double>());
  }
  return metrics;
}

Json to_json(const ValidationScore& score) {
  Json pairs = Json::array();
  for (const auto& [name, value] : score.metrics) pairs.push_back(Json::array({name, value}));
  return {{"score", score.score}, {"metrics", pairs}};
}

ValidationScore score_from(const Json& json) { return {json.at("score"), json.at("metrics")}; }

Json portfolio_json(const PortfolioSettings& portfolio) {
  const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(); };
  Json json{{"kind", portfolio.name}};
  if (!portfolio.kind().sets_weights()) return json;
  const std::optional<std::int64_t> every = parse_integer(portfolio.rebalance);
  json.update({{"rebalance", every ? Json(*every) : Json(portfolio.rebalance)},
               {"max_weight", or_null(portfolio.max_weight)}});
  if (portfolio.target_volatility)
    json.update(
        {{"target_volatility", *portfolio.target_volatility}, {"leverage", portfolio.leverage}});
  if (portfolio.needs_risk())
    json.update({{"risk_factors", portfolio.risk_factors}, {"risk_window", portfolio.risk_window}});
  if (!portfolio.benchmark_weights.empty()) json["benchmark_weights"] = true;
  if (const OptimiserSettings& own = portfolio.optimiser; portfolio.kind().has_limits()) {
    const std::optional<double> net = parse_real(own.net);
    json.update({{"leverage", portfolio.leverage},
                 {"net", net ? Json(*net) : Json(own.net)},
                 {"neutral", own.neutral},
                 {"max_turnover", or_null(own.max_turnover)},
                 {"max_tracking_error", or_null(own.max_tracking_error)},
                 {"max_group_weight", or_null(own.max_group_weight)},
                 {"bounds", !own.bounds.empty()},
                 {"cost_weight", or_null(own.cost_weight)},
                 {"risk_aversion", or_null(own.risk_aversion)},
                 {"signals_are", own.signals_are}});
  }
  if (portfolio.kind().signals != SignalUse::kRank) return json;
  json.update({{"top", parse_real(portfolio.top.text()) ? Json(portfolio.top.value)
                                                        : Json(portfolio.top.text())},
               {"leverage", portfolio.leverage},
               {"max_replace", or_null(portfolio.max_replace)},
               {"weighting", portfolio.weighting},
               {"groups", !portfolio.groups.empty()}});
  return json;
}

// Reads only the settings that a summary's sentences name.
PortfolioSettings portfolio_from(const Json& json) {
  PortfolioSettings portfolio{json.at("kind")};
  const auto text_of = [&](const char* key) {
    return json.at(key).is_string() ? json.at(key).get<std::string>() : json.at(key).dump();
  };
  if (has(json, "top")) portfolio.top = SideSize::parse(text_of("top")).value_or(portfolio.top);
  portfolio.leverage = json.value("leverage", portfolio.leverage);
  portfolio.weighting = json.value("weighting", portfolio.weighting);
  if (has(json, "rebalance")) portfolio.rebalance = text_of("rebalance");
  if (has(json, "target_volatility")) portfolio.target_volatility = json.at("target_volatility");
  if (has(json, "benchmark_weights")) portfolio.benchmark_weights = "file";
  portfolio.optimiser.neutral = json.value("neutral", "");
  return portfolio;
}

Json thresholds_json(std::span<const SignalRule> rules) {
  Json json = Json::object();
  for (const SignalRule& rule : rules) {
    for (const auto& [key, field] : kRuleLists) json[key].push_back(rule.*field);
  }
  return json;
}

std::vector<SignalRule> thresholds_from(const Json& json) {
  std::vector<SignalRule> rules(json.value("thresholds", Json::array()).size());
  for (const auto& [key, field] : kRuleLists) {
    for (std::size_t i = 0; i < rules.size() && has(json, key); ++i)
      rules[i].*field = json.at(key).at(i);
  }
  return rules;
}

Json calibration_json(const SignalRule& rule) {
  const Calibration& own = rule.calibration;
  if (const auto [rate, band, hedge] = own.allocation; rate > 0)
    return {{"rate", rate},
            {"band", band},
            {"hedge", hedge},
            {"confidence", own.confidence},
            {"risk_scale", own.risk_scale},
            {"smoothing", rule.smoothing}};
  return {{"ic", own.ic},
          {"confidence", own.confidence},
          {"cost_weight", own.cost_weight},
          {"risk_scale", own.risk_scale},
          {"smoothing", rule.smoothing}};
}

Calibration calibration_from(const Json& json) {
  return {json.value("ic", 0.0),
          json.at("confidence"),
          json.value("cost_weight", 0.0),
          json.at("risk_scale"),
          {json.value("rate", 0.0), json.value("band", 0.0), json.value("hedge", 0.0)}};
}

bool has(const Json& object, const char* key) {
  return object.contains(key) && !object.at(key).is_null();
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace lockstep
