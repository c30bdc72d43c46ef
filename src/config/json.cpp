#include "lockstep/config/json.hpp"

#include <nlohmann/json.hpp>

#include "lockstep/core/text.hpp"
#include "lockstep/eval/decisions.hpp"

namespace lockstep {

Json to_json(const Metrics& metrics) {
  Json object = Json::object();
  for (const auto& [name, value] : metrics) object[name] = value;
  return object;
}

Json to_json(const ValidationScore& score) {
  Json pairs = Json::array();
  for (const auto& [name, value] : score.metrics) pairs.push_back(Json::array({name, value}));
  return {{"score", score.score}, {"metrics", pairs}};
}

ValidationScore score_from(const Json& json) { return {json.at("score"), json.at("metrics")}; }

Json portfolio_json(const PortfolioSettings& portfolio) {
  const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(); };
  Json json{{"kind", portfolio.kind}};
  if (!portfolio.has_one_account()) return json;
  const std::optional<std::int64_t> every = parse_integer(portfolio.rebalance);
  json.update({{"rebalance", every ? Json(*every) : Json(portfolio.rebalance)},
               {"max_weight", or_null(portfolio.max_weight)}});
  if (portfolio.kind == "weights") return json;
  json.update({{"top", portfolio.top},
               {"max_replace", or_null(portfolio.max_replace)},
               {"weighting", portfolio.weighting},
               {"groups", !portfolio.groups.empty()}});
  return json;
}

Json thresholds_json(std::span<const Snapshot> models) {
  Json json;
  for (const Snapshot& model : models) {
    const SignalRule rule = SignalRule::of(model);
    json["thresholds"].push_back(rule.threshold);
    json["exit_thresholds"].push_back(rule.exit_threshold);
    json["full_signals"].push_back(rule.full_signal);
  }
  return json;
}

bool has(const Json& object, const char* key) {
  return object.contains(key) && !object.at(key).is_null();
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace lockstep
