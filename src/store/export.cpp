#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/config/unused.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/store/archive.hpp"
#include "lockstep/store/onnx_model.hpp"
#include "lockstep/store/run_folder.hpp"
#include "lockstep/store/xgboost_model.hpp"

namespace lockstep {
namespace {

/// All that turns the model's output into orders. Null where it does not trade.
Json trading_rule(const TrainSettings& settings, std::span<const Snapshot> members) {
  if (!settings.trades()) return nullptr;
  const MarketSettings& market = settings.market;
  Json rule{{"portfolio", portfolio_json(market.portfolio)},
            {"min_trade", market.min_trade},
            {"long_only", market.long_only},
            {"barrier_exits", market.barrier_exits}};
  if (market.barrier_exits) {
    rule.update({{"barrier", market.barrier},
                 {"holding_limit", market.holding_limit},
                 {"barrier_volatility",
                  market.barrier_volatility ? Json(*market.barrier_volatility) : Json()}});
  }
  if (find_algorithm(settings.algo).is_agent) {
    rule.update({{"spread", market.spread}, {"episode_length", market.episode_length}});
    return rule;
  }
  const BoostingSettings& boosting = settings.learn.boosting;
  rule.update({{"label", boosting.label},
               {"horizon", boosting.horizon},
               {"smoothing", boosting.smoothing}});
  if (market.portfolio.has_one_account()) return rule;
  rule["sizing"] = boosting.sizing;
  rule.update(thresholds_json(members));
  return rule;
}

}  // namespace

std::string export_model(const RunFolder& run, const ExportSettings& settings) {
  check_replaceable(settings.output);
  const StoredModel model = run.model();
  const std::vector<Snapshot>& members = model.folds.back().members;
  const TrainSettings trained = model.settings_in(model.folds.back());
  const bool is_agent = find_algorithm(trained.algo).is_agent;
  const std::vector<std::string> names = model.features_of(model.folds.back());
  const std::map<std::string, std::string> notes{
      {"feature_names", json_text(names, -1)},
      {"trading_rule", json_text(trading_rule(trained, members), -1)}};
  if (settings.named_features && (is_agent || names.empty()))
    warn(std::array{fmt::format("--named-features has no effect, as {}",
                                is_agent ? "it is for trees" : "the features have no names")});
  write_text_file(
      settings.output,
      is_agent ? onnx_model(members, notes)
               : xgboost_model(Forest::mean_of(members), notes,
                               settings.named_features ? names : std::vector<std::string>()));
  return fmt::format("{}: {}\n", settings.output,
                     is_agent ? "an ONNX model" : "an XGBoost model in JSON");
}

}  // namespace lockstep
