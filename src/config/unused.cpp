#include "lockstep/config/unused.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <fmt/ranges.h>
#include <boost/algorithm/string/predicate.hpp>
#include "lockstep/core/error.hpp"
#include "lockstep/import/cash_rates.hpp"
#include "lockstep/learn/algorithms.hpp"

namespace lockstep {
namespace {

/// Settings that have no effect while `holds` is true. The reason follows the word "as".
struct Idle {
  bool holds = false;
  const char* reason = nullptr;
  std::vector<std::string> names;
};
using IdleList = std::vector<Idle>;

const char* reason_for(const IdleList& list, const std::string& name) {
  const auto found = std::ranges::find_if(list, [&](const Idle& idle) {
    return idle.holds && std::ranges::count(idle.names, name) > 0;
  });
  return found != list.end() ? found->reason : nullptr;
}

std::string no_effect(const std::string& name, std::string_view reason) {
  return fmt::format("--{} has no effect, as {}", name, reason);
}

std::vector<std::string> sentences_for(const IdleList& list, const Names& given) {
  std::vector<std::string> sentences;
  for (const std::string& name : given) {
    if (const char* reason = reason_for(list, name)) sentences.push_back(no_effect(name, reason));
  }
  return sentences;
}

const std::vector<std::string> kFlagsOfBars{
    "columns", "symbol",   "no-adjust",    "closes-only",     "wide",       "duplicates",
    "join",    "join-lag", "delist-after", "negative-prices", "volume-unit"};

constexpr const char* kRunIsCalibrated = "a run's predictions are scaled by what they have earned";

bool reads_cash_rates(const MarketSettings& market) {
  return !market.cash_rate.empty() && !fixed_cash_rate(market.cash_rate);
}

bool reads_weights(const MarketSettings& market) {
  return !market.portfolio.benchmark_weights.empty() || !market.portfolio.optimiser.bounds.empty();
}

bool learns_barriers(const TrainSettings& settings) {
  return settings.learn.label.kind == "barrier" || settings.learn.shaping.barrier != 0;
}

Names names_of(const SettingValues& given) {
  Names names;
  for (const auto& [name, text] : given) names.insert(name);
  return names;
}

bool has_volume(const Dataset& data) {
  for (int symbol = 0; symbol < std::ssize(data.symbols()); ++symbol) {
    if (data.first_volume(symbol) < data.symbols()[symbol].rows.end) return true;
  }
  return false;
}

// clang-format off
/// The market's settings that may have no effect. `uses_barriers` says that labels or rewards
/// depend on the barriers.
IdleList idle_in_market(const MarketSettings& market, Output output, bool uses_barriers, const Dataset& data) {
  const PortfolioSettings& portfolio = market.portfolio;
  const PortfolioKind& kind = portfolio.kind();
  const bool is_one = kind.sets_weights();
  const bool places_orders = output == Output::kOrders;
  const bool exits = market.barrier_exits && !is_one;
  const auto all_have = [&](std::optional<double> SymbolCosts::* cost) {
    return std::ranges::all_of(data.symbols(), [&](const Symbol& symbol) {
      const auto listed = market.tables->costs.find(symbol.name);
      return listed != market.tables->costs.end() && listed->second.*cost;
    });
  };
  constexpr const char* kListed = "the file of --costs gives every symbol its own";
  return {
    {all_have(&SymbolCosts::fee), kListed, {"fee"}},
    {all_have(&SymbolCosts::maker_fee), kListed, {"maker-fee"}},
    {all_have(&SymbolCosts::sell_fee), kListed, {"sell-fee"}},
    {market.margined && market.tables->costs.empty(), "--margined positions use no cash and borrow no shares", {"borrow-rate", "margin-rate"}},
    {all_have(&SymbolCosts::spread), kListed, {"spread"}},
    {all_have(&SymbolCosts::borrow_rate), kListed, {"borrow-rate"}},
    {!is_one, "--portfolio is separate", {"top", "rebalance", "max-replace", "weighting", "max-weight", "groups", "choose-by", "leverage", "target-volatility", "benchmark-weights", "risk-factors", "risk-window"}},
    {!kind.has_limits(), "--portfolio is not optimise", {"net", "neutral", "max-turnover", "max-tracking-error", "max-group-weight", "bounds"}},
    {!kind.optimises(), "--portfolio is not optimise", {"cost-weight", "risk-aversion", "signals-are"}},
    {kind.signals != SignalUse::kWeight && portfolio.max_weight > portfolio.leverage, "it is past --leverage; 5% is written 0.05", {"max-weight"}},
    {kind.has_limits(), "this portfolio sets each weight itself", {"top", "max-replace", "weighting"}},
    {portfolio.optimiser.is_neutral_to("groups"), "--neutral groups takes its place", {"max-group-weight"}},
    {is_one, "it is for separate accounts", {"threshold", "exit-threshold", "sizing", "barrier-exits"}},
    {kind.signals == SignalUse::kWeight, "the signals are the weights", {"top", "max-replace", "weighting"}},
    {kind.signals == SignalUse::kWeight && !portfolio.target_volatility, "the signals are the weights", {"leverage"}},
    {kind.signals == SignalUse::kRank && !kind.is_neutral, "--portfolio top is never short", {"borrow-rate", "long-only"}},
    {market.long_only, "--long-only is never short", {"borrow-rate"}},
    {!exits, "no stop closes a position without --barrier-exits", {"stop-slippage"}},
    {!exits && !uses_barriers, "nothing uses the barriers; see --barrier-exits", {"barrier", "barrier-volatility", "holding-limit"}},
    {market.barrier_volatility.has_value(), "--barrier-volatility takes its place", {"barrier"}},
    {(!places_orders && !exits) || (exits ? data.prices() == Prices::kCloses : market.fill_in(data) != FillTime::kOpen), "no resting orders are placed", {"maker-fee"}},
    {!places_orders && !kind.allocates(), "only agents and the allocator have episodes", {"episode-length"}},
    {!market.capital, "--capital is not given", {"max-participation"}},
    {market.capital && !has_volume(data), "the data has no volume", {"capital", "max-participation"}},
    {data.symbols().size() == 1 || !data.has_time(), "no symbol ends before the data does", {"delisting-loss"}}};
}

IdleList idle_in_training(TrainSettings s, const Dataset& data) {
  const LabelSettings& label = s.learn.label;
  const bool is_column = label.is_column();
  const bool reads_rates = reads_cash_rates(s.market);
  const bool is_cpu = s.backend.device == "cpu";
  const bool is_lone = s.seeds == 1 && s.sweep.empty() && s.surrogates == 0 && !s.refit && !s.split.walks_forward();
  IdleList list{
    {!s.trades(), "nothing is traded; that needs prices, /time or --bars-per-year, and no --no-trading",
     {"horizon", "threshold", "exit-threshold", "sizing", "smoothing", "choose-by", "bars-per-year"}},
    {label.kind != "expression", "--label is not expression", {"label-expression"}},
    {s.split.test_fraction == 0 && s.test_from.empty(), "there is no test", {"permutation-rows"}},
    {s.algorithm().learns_book, "an allocator has no loss on a row", {"permutation-rows"}},
    {data.prices() == Prices::kNone, "without prices no feature is tested", {"trust-features"}},
    {!is_column, "it is for --label column", {"no-trading", "num-class"}},
    {is_column, "the loss on /labels chooses the model", {"choose-by"}},
    {s.sweep.empty(), "there is no --sweep to choose from", {"choose-by"}},
    {!s.learn.trees.objective.starts_with("multi"), "the objective has no classes", {"num-class"}},
    {s.learn.trees.categorical.empty(), "no column is --categorical", {"max-cat-to-onehot"}},
    {!s.algorithm().is_iterative, "this model is solved in one step", {"iterations", "validate-every", "checkpoint-every"}},
    {!s.split.walks_forward(), "there are no folds", {"window"}},
    {!s.split.walks_forward() && !s.split.purges_without_folds, "the run has no folds, and began without --purge-without-folds", {"purge"}},
    {s.split.validation_fraction == 0, "there is no validation", {"validate-every", "early-stopping-rounds", "early-stopping-window"}},
    {s.learn.ppo.entropy == 0, "--entropy is 0", {"final-entropy"}},
    {s.learn.dqn.priority == 0, "--priority is 0", {"importance"}},
    {s.learn.dqn.epsilon == 0, "--epsilon is 0", {"final-epsilon", "epsilon-decay"}},
    {!reads_rates && s.market.portfolio.benchmark_weights.empty(), "there is no file of --cash-rate", {"time-format", "timezone"}},
    {s.market.costs.empty() && !reads_rates && !reads_weights(s.market), "there is no file of --costs", {"decimal-comma", "decimal-point"}},
    {s.market.costs.empty() && !reads_rates && s.market.portfolio.groups.empty() && !reads_weights(s.market) && s.sweep.empty(), "there is no file to read", {"encoding"}},
    {is_cpu, "--device is cpu", {"share-gpu", "max-gpu-memory", "kernels", "shared-memory"}},
    {is_lone, "there is one model", {"at-once", "prefetch"}}};
  // clang-format on
  for (const SettingGroup& group : setting_table(s)) {
    if (group.title != "Market" && group.title != "One account" && group.title != "The optimiser")
      continue;
    for (const Setting& setting : group.settings) list[0].names.push_back(setting.name);
  }
  if (!s.trades()) return list;

  std::ranges::copy(idle_in_market(s.market, s.algorithm().output, learns_barriers(s), data),
                    std::back_inserter(list));
  return list;
}

}  // namespace

void check_learner_has(TrainSettings settings, Names given) {
  std::vector<std::string> blended = settings.learn.blend.names();
  for (const auto& [key, values] : parse_sweeps(settings.sweep)) {
    given.insert(key);
    if (key == "blend") blended = algorithm_names();
  }
  const SettingTable all = setting_table(settings);
  const SettingTable own = table_for(all, settings.algo);
  for (const std::string& word : given) {
    const std::string name = find_setting(all, word).name;
    std::vector<std::string> prefixed;
    std::vector<std::string> learners;
    for (const std::string& algo : algorithm_names()) {
      const std::string flag =
          name.starts_with(algo + '.') ? name : fmt::format("{}.{}", algo, name);
      const bool is_blended = std::ranges::any_of(
          blended, [&](const std::string& one) { return boost::iequals(one, algo); });
      if (!settings_named(table_for(all, algo), name).empty()) learners.push_back(algo);
      if (settings_named(own, flag).empty()) continue;
      if (!is_blended && settings_named(own, name) == settings_named(own, flag))
        throw InputError(fmt::format("--{} is a setting of {}, which --blend {} leaves out", name,
                                     algo, settings.learn.blend.parts));
      if (is_blended) prefixed.push_back("--" + flag);
    }
    if (!settings_named(own, name).empty()) continue;
    if (!prefixed.empty())
      throw InputError(fmt::format("--{} needs the name of one of the blend's models before it: {}",
                                   name, fmt::join(prefixed, " or ")));
    throw InputError(fmt::format("{} has no setting --{}; it is for {}", settings.algo, name,
                                 fmt::join(learners, ", ")));
  }
}

std::vector<std::string> unused_in_training(const TrainSettings& settings, Names given,
                                            const Dataset& data) {
  std::vector<std::string> sentences;
  TrainSettings trial = settings;
  const SettingTable table = table_for(setting_table(trial), trial.algo);
  std::vector<IdleList> trials{idle_in_training(trial, data)};
  for (const auto& [key, values] : parse_sweeps(settings.sweep)) {
    const Setting& swept = find_setting(table, key);
    if (!given.insert(swept.name).second)
      sentences.push_back(no_effect(swept.name, "--sweep takes its place"));
    for (const std::string& value : values) {
      swept.assign(value);
      trials.push_back(idle_in_training(trial, data));
    }
  }
  for (const std::string& name : given) {
    const auto is_idle = [&](const IdleList& list) { return reason_for(list, name) != nullptr; };
    if (const char* other = replacement_of(settings, name)) {
      sentences.push_back(no_effect(name, fmt::format("--{} takes its place", other)));
    } else if (std::ranges::all_of(trials, is_idle)) {
      sentences.push_back(no_effect(name, reason_for(trials[0], name)));
    }
  }
  return sentences;
}

std::vector<std::string> unused_in_backtest(const BacktestSettings& settings,
                                            const SettingValues& given, Output output,
                                            const Dataset& data) {
  IdleList list = idle_in_market(settings.market, output, false, data);
  const bool has_signals = !settings.signals.empty() || !settings.signal.empty();
  const bool has_file = !settings.signals.empty() || !settings.bars.paths.empty() ||
                        given.contains("universe") || reads_cash_rates(settings.market) ||
                        reads_weights(settings.market);
  const bool has_outcomes =
      output == Output::kPredictions &&
      (data.symbols().size() > 1 || (!has_signals && !settings.output.empty()));
  list.insert(
      list.end(),
      {{!has_file, "there is no file of --signals or --bars", {"time-format", "timezone"}},
       {settings.bars.paths.empty(), "there are no --bars", kFlagsOfBars},
       {!given.contains("universe"), "there is no --universe", {"universe-end"}},
       {settings.signals.empty(), "there is no file of --signals", {"signal-times", "cash-symbol"}},
       {!has_file && !given.contains("costs") && !given.contains("groups"),
        "there is no file to read",
        {"decimal-comma", "decimal-point", "encoding"}},
       {!settings.signals.empty() && settings.trust_features != "signal",
        "a file of signals is taken on trust",
        {"trust-features"}},
       {has_signals, "signals have no test of their own", {"window"}},
       {!has_signals, kRunIsCalibrated, {"signals-are"}},
       {output != Output::kPredictions, "an agent has no signal", {"smoothing"}},
       {!has_outcomes, "IC needs signals on several symbols", {"horizon"}}});
  return sentences_for(list, names_of(given));
}

namespace {

/// The settings that only some ways of weighting read.
IdleList idle_in_weights(const PredictSettings& settings, const TrainSettings* trained,
                         Output output) {
  const PortfolioSettings& portfolio = settings.market.portfolio;
  const bool optimises = portfolio.kind().has_limits();
  const bool is_one_account = portfolio.kind().sets_weights();
  const bool trades = trained == nullptr || trained->trades();
  return {
      {!optimises && (settings.places_orders() || is_one_account),
       "nothing is filled here",
       {"fee", "sell-fee", "impact", "borrow-rate", "margined"}},
      {!portfolio.needs_risk(),
       "these weights need no risk model",
       {"risk-factors", "risk-window"}},
      {!optimises, "these weights do not depend on the benchmark", {"benchmark-weights"}},
      {portfolio.kind().signals == SignalUse::kWeight, "the signals are the weights", {"groups"}},
      {trained != nullptr, kRunIsCalibrated, {"signals-are"}},
      {output != Output::kPredictions || !trades, "there is no signal", {"smoothing"}},
      {output != Output::kOrders && !optimises && (settings.places_orders() || is_one_account),
       "nothing is filled here",
       {"spread", "fill"}},
      {trained == nullptr && !optimises, "the orders are those of a rebalance now", {"rebalance"}}};
}

}  // namespace

std::vector<std::string> unused_in_prediction(const PredictSettings& settings,
                                              const SettingValues& given,
                                              const TrainSettings* trained, const Dataset& data) {
  const Output output = trained != nullptr ? trained->algorithm().output : Output::kPredictions;
  const bool trades = trained == nullptr || trained->trades();
  const bool is_one_account = settings.market.portfolio.kind().sets_weights();
  const bool has_bars = !settings.bars.paths.empty();
  const bool has_times = has_bars || !settings.signals.empty() || given.contains("universe") ||
                         given.contains("cash-rate") || reads_weights(settings.market);

  IdleList list{
      {!trades, "this model does not trade", {"position"}},
      {output != Output::kOrders, "a forecaster has no actions", {"scores"}},
      {settings.places_orders(),
       "the orders come of --holdings and --cash",
       {"scores", "explain", "position"}},
      {is_one_account, "one account has many positions; see --holdings", {"position"}},
      {!settings.places_orders(),
       "there are no --holdings or --cash",
       {"lot", "allow-missing-bars"}},
      {settings.places_orders() || is_one_account,
       "nothing is filled here",
       {"price-limit", "no-same-day-sale", "maker-fee", "cash-rate", "margin-rate", "stop-slippage",
        "capital", "max-participation", "delisting-loss", "barrier-exits"}},
      {settings.signal.empty() && settings.trust_features != "signal",
       "there is no --signal",
       {"trust-features"}},
      {!has_bars, "there are no --bars", kFlagsOfBars},
      {!given.contains("universe"), "there is no --universe", {"universe-end"}},
      {settings.signals.empty(), "there is no file of --signals", {"signal-times", "cash-symbol"}},
      {!has_times, "there are no --bars", {"time-format", "timezone"}},
      {!has_times && settings.holdings.empty() && !given.contains("costs") &&
           !given.contains("groups"),
       "there is no file of --holdings",
       {"decimal-comma", "decimal-point", "encoding"}}};
  std::ranges::copy(idle_in_weights(settings, trained, output), std::back_inserter(list));
  PredictSettings own = settings;
  const SettingTable table = setting_table(own);
  for (const Setting& setting : table.back().settings) list[0].names.push_back(setting.name);
  if (trades && data.prices() != Prices::kNone)
    std::ranges::copy(idle_in_market(settings.market, output, false, data),
                      std::back_inserter(list));
  Names names = names_of(given);
  std::erase_if(
      names, [&](const std::string& name) { return find_setting(table, name).text() == "false"; });
  return sentences_for(list, names);
}

std::vector<std::string> idle_market_settings(const MarketSettings& market,
                                              const TrainSettings* trained, const Dataset& data) {
  Names names;
  for (const Idle& idle : idle_in_market(
           market, trained != nullptr ? trained->algorithm().output : Output::kPredictions,
           trained != nullptr && learns_barriers(*trained), data)) {
    if (idle.holds) names.insert(idle.names.begin(), idle.names.end());
  }
  return {names.begin(), names.end()};
}

}  // namespace lockstep
