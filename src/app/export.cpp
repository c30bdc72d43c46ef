#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <boost/algorithm/string/predicate.hpp>
#include "lockstep/app/commands.hpp"
#include "lockstep/app/output_checks.hpp"
#include "lockstep/app/trading_setup.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/model/onnx_model.hpp"
#include "lockstep/model/predictor.hpp"
#include "lockstep/model/xgboost_model.hpp"

namespace lockstep {
namespace {

/// All that turns the model's output into orders. Null where it does not trade.
Json trading_rule(const TrainSettings& settings, std::span<const Snapshot> members) {
  if (!settings.trades()) return nullptr;
  const MarketSettings& market = settings.market;
  Json rule{{"portfolio", portfolio_json(market.portfolio)},
            {"fill", market.fill},
            {"min_trade", market.min_trade},
            {"long_only", market.long_only},
            {"barrier_exits", market.barrier_exits}};
  if (market.barrier_exits) {
    rule.update({{"barrier", market.barrier},
                 {"holding_limit", market.holding_limit},
                 {"barrier_volatility",
                  market.barrier_volatility ? Json(*market.barrier_volatility) : Json()}});
  }
  if (settings.algorithm().output == Output::kOrders) {
    rule.update({{"spread", market.spread}, {"episode_length", market.episode_length}});
    return rule;
  }
  const LabelSettings& label = settings.learn.label;
  rule.update({{"label", label.kind},
               {"horizon", label.horizon},
               {"smoothing", SignalRule::of(members[0]).smoothing}});
  for (const SignalRule& own : SignalRule::of_each(members)) {
    if (market.portfolio.needs_calibration() || market.portfolio.kind().allocates())
      rule["calibrations"].push_back(calibration_json(own));
  }
  if (market.portfolio.kind().sets_weights()) return rule;
  rule["sizing"] = settings.signal.sizing;
  rule.update(thresholds_json(SignalRule::of_each(members)));
  return rule;
}

}  // namespace

std::string export_model(const RunFolder& run, const ExportSettings& settings) {
  check_replaceable(settings.output);
  const StoredModel model = run.model();
  const std::vector<Snapshot>& members = model.folds.back().members;
  const TrainSettings trained = model.settings_in(model.folds.back());
  const SharedPredictor predictor =
      trained.algorithm().gives_predictions() ? load_predictor(members) : nullptr;
  const bool asks_onnx = settings.format == "onnx" ||
                         (settings.format == "auto" && boost::iends_with(settings.output, ".onnx"));
  const Forest* forest = predictor && !asks_onnx ? predictor->forest() : nullptr;
  if (forest == nullptr && settings.format == "xgboost")
    throw InputError(
        fmt::format("--format xgboost is for trees alone, and this run is of {}", trained.algo));
  if (forest == nullptr && settings.format == "auto" && boost::iends_with(settings.output, ".json"))
    warn(std::array{settings.output +
                    " is written as ONNX, since only trees have a format in JSON"});
  const std::vector<std::string> names = model.features_of(model.folds.back());
  std::map<std::string, std::string> notes{
      {"feature_names", json_text(names, -1)},
      {"trading_rule", json_text(trading_rule(trained, members), -1)}};
  if (!model.leak.empty()) notes["leak"] = model.leak;
  warn_of_leak(model.leak);
  if (settings.named_features && (forest == nullptr || names.empty()))
    warn(std::array{fmt::format(
        "--named-features has no effect, as {}",
        forest == nullptr ? "it is for XGBoost's format" : "the features have no names")});
  if (forest == nullptr) {
    write_text_file(settings.output,
                    predictor ? onnx_model(*predictor, notes) : onnx_model(members, notes));
    return settings.output + ": an ONNX model\n";
  }
  write_text_file(
      settings.output,
      xgboost_model(*forest, notes, settings.named_features ? names : std::vector<std::string>()));
  return settings.output + ": an XGBoost model in JSON\n";
}

}  // namespace lockstep
