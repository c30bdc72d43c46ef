#include "lockstep/study/study_plan.hpp"

#include <fmt/format.h>

#include <set>

#include "lockstep/features/recipes.hpp"
#include "lockstep/import/symbol_files.hpp"
#include "lockstep/learn/algorithms.hpp"
#include "lockstep/market/labels.hpp"
#include "lockstep/portfolio/rebalancer.hpp"
#include "lockstep/portfolio/schedule.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kMaxTrials = 10'000;
/// The most members of a study, counting its surrogates'. Each takes about a kilobyte of the root's
/// memory.
constexpr std::int64_t kMaxMembers = 1'000'000;

/// The settings that decide only how predictions are traded.
constexpr std::array kTradingSettings{
    "portfolio",        "top",         "rebalance",    "max-replace",       "weighting",
    "max-weight",       "groups",      "sizing",       "threshold",         "exit-threshold",
    "smoothing",        "min-trade",   "leverage",     "target-volatility", "risk-factors",
    "risk-window",      "net",         "neutral",      "max-turnover",      "max-tracking-error",
    "max-group-weight", "cost-weight", "risk-aversion"};

/// Whether a setting may be swept. Trials must be scored by the same rules on the same bars.
bool can_sweep(const TrainSettings& settings, const SettingTable& table, const Setting& setting) {
  if (setting.name == "iterations") return settings.algorithm().is_iterative;
  if (setting.name.ends_with("-features")) return true;
  if (setting.name == "validation-stretch" || setting.name == "choose-by" ||
      setting.name == "label-expression")
    return false;
  if (std::ranges::count(kTradingSettings, setting.name) > 0)
    return settings.algorithm().gives_predictions();
  if (setting.name.starts_with("barrier") && setting.name != "barrier-bonus")
    return !setting.is_switch() && !settings.market.barrier_exits;
  if (setting.name == "holding-limit") return !settings.market.barrier_exits;
  if (settings.learn.label.is_column() &&
      (setting.name == "label" || setting.name == "objective" || setting.name == "num-class"))
    return false;
  return setting.scope == Setting::Scope::kRun &&
         std::ranges::any_of(table, [&](const SettingGroup& group) {
           return !group.algos.empty() &&
                  std::ranges::count(group.settings, setting.name, &Setting::name) > 0;
         });
}

/// Numbers the distinct values of `key` from 0.
template <class Key>
int number_in(std::map<Key, int>& known, const Key& key) {
  return known.try_emplace(key, static_cast<int>(known.size())).first->second;
}

/// All that a sweep can vary and that `Algorithm::prepare` or a window's tapes depend on.
auto data_key(const TrainSettings& settings) {
  return std::tuple(settings.market.barrier, settings.market.barrier_volatility,
                    settings.market.holding_limit, settings.learn.label.kind,
                    settings.learn.label.horizon, settings.demands().data, settings.features.use,
                    settings.features.drop);
}

/// What decides a member's kernels and their grids.
auto shape_key(const TrainSettings& settings) {
  return std::tuple(settings.demands().shape, settings.features.use, settings.features.drop);
}

}  // namespace

StudyPlan::StudyPlan(TrainSettings settings) : settings_(std::move(settings)) {
  for (const auto& [key, values] : parse_sweeps(settings_.sweep)) add_sweep(key, values);
  set_folds(settings_.split.retrain_every > 0 ? 1 : std::max(settings_.split.folds, 1));
  const SignalSettings& signal = settings_.signal;
  const bool chooses_rule =
      settings_.trades() && (!settings_.learn.label.is_column() || signal.sizing == "linear" ||
                             signal.exit_threshold == "auto" || !signal.smoothing ||
                             settings_.market.portfolio.kind().optimises());
  if (settings_.split.validation_fraction == 0 &&
      (chooses_rule || trials_.size() * variants_.size() > 1 || settings_.refit)) {
    throw InputError(
        fmt::format("--validation-fraction must be above 0 to choose {}",
                    settings_.refit ? "what to --refit" : "a trading model, or a trial"));
  }
  sort_trials();
}

void StudyPlan::check_features(Dataset& data, int threads) {
  bool learns_expression = false;
  std::set<int> checked;
  for (int trial = 0; trial < trial_count(); ++trial) {
    if (!checked.insert(data_of(trial)).second) continue;
    const TrainSettings own = settings_for({0, trial});
    const Dataset chosen = own.features.apply(data);
    if (own.trades()) check_clock(chosen, own.market.portfolio.kind().clock);
    learns_expression = learns_expression || own.learn.label.kind == "expression";
  }
  LabelSettings& label = settings_.learn.label;
  if (learns_expression && !label.expression.empty()) {
    label_expression_ = label.expression;
    const DataExpression values(data, {"--label-expression", label.expression},
                                Program::Future::kAllowed);
    data.set_labels(values.values<float>(threads), values.ahead());
  }
  if (learns_expression && !data.has_labels())
    throw InputError("--label expression needs a --label-expression, here or at import");
  label.stored_reach = static_cast<int>(data.label_reach());
}

Dataset StudyPlan::with_used_features(const Dataset& data) const {
  std::set<int> columns;
  std::set<int> seen;
  for (int trial = 0; trial < trial_count(); ++trial) {
    if (!seen.insert(data_of(trial)).second) continue;
    const Dataset own = settings_for({0, trial}).features.apply(data);
    for (int i = 0; i < own.feature_count(); ++i) columns.insert(own.column_of(i));
  }
  for (const MarketSettings& own : ways_to_trade())
    std::ranges::copy(neutral_columns(own.portfolio, data), std::inserter(columns, columns.end()));
  return data.with_features({columns.begin(), columns.end()});
}

std::vector<MarketSettings> StudyPlan::ways_to_trade() const {
  std::vector<MarketSettings> all;
  for (int trial = 0; trial < trial_count() && settings_.trades(); ++trial) {
    // A forecaster's trials differ at most in how often they rebalance.
    if (trial > 0 && !settings_.algorithm().learns_book) break;
    for (int variant = 0; variant < variant_count(); ++variant)
      all.push_back(settings_for({0, trial}, variant).market);
  }
  return all;
}

void StudyPlan::check_surrogates(const Dataset& data) const {
  if (settings_.surrogates == 0) return;
  if (data.prices() == Prices::kNone)
    throw InputError(data.name() +
                     ": --surrogates mirrors prices, and it has none: no /ohlcv and no /targets");
  if (!settings_.trades())
    throw InputError(
        "--surrogates compares Sharpe ratios, and this run trades nothing; that needs /time or "
        "--bars-per-year, and no --no-trading");
  if (settings_.split.test_fraction == 0 && settings_.test_from.empty())
    throw InputError("--surrogates compares tests, and --test-fraction is 0");
}

void StudyPlan::bind(Dataset& data, int threads, std::vector<std::string>& warnings) {
  check_surrogates(data);
  check_features(data, threads);
  if (!settings_.trades()) return;
  check_year_is_known(data, settings_.split.bars_per_year);
  std::ignore = settings_.market.fill_in(data);
  std::vector<std::string> groups;
  for (const MarketSettings& own : ways_to_trade()) {
    check_portfolio(own, data);
    groups.push_back(own.portfolio.groups);
  }
  if (settings_.market.portfolio.kind().sets_weights()) choose_horizons(data);
  MarketSettings& market = settings_.market;
  groups.push_back(market.portfolio.groups);
  market.tables = std::make_shared<SymbolTables>(
      add_symbol_files(*market.tables,
                       {market.costs, market.cash_rate, groups, market.portfolio.optimiser.bounds,
                        market.portfolio.benchmark_weights},
                       data, settings_.formats, warnings));
  for (const MarketSettings& own : ways_to_trade()) check_limits(own, data);
  sort_trials();
}

// A trial's variants share one model, which learns the median of their horizons.
void StudyPlan::choose_horizons(const Dataset& data) {
  const PanelSize size = PanelSize::of(data, settings_.split.bars_per_year);
  std::vector<int> by_trial;
  for (int trial = 0; trial < trial_count(); ++trial) {
    std::vector<int> all;
    for (int variant = 0; variant < variant_count(); ++variant)
      all.push_back(default_horizon(settings_for({0, trial}, variant).market.portfolio, size));
    std::ranges::sort(all);
    by_trial.push_back(all[(all.size() - 1) / 2]);
  }
  horizons_ = std::move(by_trial);
}

void StudyPlan::sort_trials() {
  iterations_ = data_kinds_ = shapes_ = {};
  std::map<std::pair<decltype(data_key(settings_)), SettingValues>, int> data_kinds;
  std::map<decltype(shape_key(settings_)), int> shapes;
  for (int trial = 0; trial < trial_count(); ++trial) {
    const TrainSettings own = settings_for({0, trial});
    iterations_.push_back(own.iterations);
    // Only an allocator's trials differ in how they trade.
    SettingValues trading = trials_[trial];
    std::erase_if(trading, [&](const auto& one) {
      return !own.algorithm().learns_book || std::ranges::count(kTradingSettings, one.first) == 0;
    });
    data_kinds_.push_back(number_in(data_kinds, std::pair(data_key(own), trading)));
    shapes_.push_back(number_in(shapes, shape_key(own)));
  }
}

void StudyPlan::set_folds(int folds) {
  folds_ = folds;
  const std::int64_t members = std::ssize(trials_) * seeds() * folds;
  if (members > kMaxMembers)
    throw InputError(
        fmt::format("folds times trials times seeds is past the limit of {} models", kMaxMembers));
  if (members * settings_.surrogates > kMaxMembers)
    throw InputError(fmt::format("--surrogates times the study's {} models is past the limit of {}",
                                 members, kMaxMembers));
}

StudyPlan StudyPlan::on_surrogates(Range surrogates, int stop_after) const {
  StudyPlan plan = *this;
  plan.markets_ = surrogates;
  plan.settings_.stop_after = stop_after;
  return plan;
}

bool StudyPlan::is_variant(const std::string& name) const {
  if (std::ranges::count(kTradingSettings, name) == 0 || settings_.algorithm().learns_book)
    return false;
  if (name != "rebalance") return true;
  // Unless the horizon is given, the labels reach from one rebalance to the next.
  const LabelSettings& label = settings_.learn.label;
  bool has_horizon = label.horizon > 0 || label.is_stored();
  for (const auto& [key, values] : parse_sweeps(settings_.sweep)) {
    if (key == "horizon") has_horizon = std::ranges::count(values, 0.0, parse_real) == 0;
  }
  return has_horizon;
}

void StudyPlan::add_sweep(const std::string& key, const std::vector<std::string>& values) {
  TrainSettings tried = settings_;
  const SettingTable table = table_for(setting_table(tried), tried.algo);
  const Setting& setting = find_setting(table, key);
  if (swept_values(0, 0).contains(setting.name))
    throw InputError(fmt::format("--sweep has {} twice", setting.name));
  const std::size_t before = trials_.size() * variants_.size();
  if (before * values.size() > kMaxTrials)
    throw InputError(fmt::format("--sweep gives more than the limit of {} trials", kMaxTrials));
  std::vector<SettingValues>& known = is_variant(setting.name) ? variants_ : trials_;
  std::vector<SettingValues> crossed;
  for (const SettingValues& trial : known) {
    for (const std::string& value : values) {
      setting.assign(value);
      check_portfolio_suits(tried.algorithm(), tried.market.portfolio);
      if (tried.market.portfolio.kind().clock != settings_.market.portfolio.kind().clock)
        throw InputError(
            "--sweep cannot set separate accounts beside one account, since their labels and "
            "windows differ");
      if (!can_sweep(settings_, table, setting) ||
          tried.learn.label.is_column() != settings_.learn.label.is_column() ||
          setting.name == "no-trading") {
        throw InputError(fmt::format(
            "--sweep cannot vary {}: only the learner's settings can differ between "
            "trials, and for a forecaster the way that it trades; --seeds varies the seed",
            setting.name));
      }
      crossed.emplace_back(trial)[setting.name] = setting.text();
    }
  }
  known = std::move(crossed);
}

SettingValues StudyPlan::swept_values(int trial, int variant) const {
  SettingValues values = trials_.at(trial);
  values.insert(variants_.at(variant).begin(), variants_.at(variant).end());
  return values;
}

Member StudyPlan::member(int index) const {
  const int trial = index % per_fold() / seeds();
  const bool is_refit = trial == trial_count();
  const int stage = index / per_fold();
  return {stage % folds_, is_refit ? Member::kUnchosen : trial, index % seeds(), is_refit,
          static_cast<int>(markets_.begin) + stage / folds_};
}

int StudyPlan::index_of(const Member& member) const {
  return stage_of(member) * per_fold() +
         (member.is_refit ? trial_count() : member.trial) * seeds() + member.seed;
}

MemberFolder StudyPlan::folder_of(const Member& member) const {
  const RunFolder run(settings_.out);
  return is_study() ? run.member(member) : run.lone_member();
}

TrainSettings StudyPlan::settings_for(const Member& member, int variant) const {
  TrainSettings settings = settings_;
  if (const SettingValues swept = swept_values(member.trial, variant); !swept.empty())
    assign_all(table_for(setting_table(settings), settings.algo), swept);
  if (int& horizon = settings.learn.label.horizon; horizon == 0)
    horizon = horizons_.empty() ? 1 : horizons_.at(member.trial);
  settings.learn.seed += member.seed;
  settings.seeds = 1;
  settings.sweep.clear();
  settings.refit = false;
  settings.surrogates = 0;
  return settings;
}

int StudyPlan::iterations_of(const Member& member) const {
  return member.trial == Member::kUnchosen ? std::ranges::max(iterations_)
                                           : iterations_.at(member.trial);
}

MinimumBars StudyPlan::minimum() const {
  MinimumBars most{
      .trades = settings_.trades(),
      .clock = settings_.trades() ? settings_.market.portfolio.kind().clock : Clock::kBySymbol};
  for (int trial = 0; trial < trial_count(); ++trial) {
    const TrainSettings settings = settings_for({0, trial});
    if (settings.algorithm().gives_predictions()) {
      const std::int64_t rows = label_reach(settings.learn.label, settings.market) + 1;
      most.training = std::max(most.training, rows);
      most.validation = std::max(most.validation, rows);
      continue;
    }
    // Each lane needs the start of an episode, and episodes take up to half of the bars.
    const std::int64_t lanes = settings.demands().lanes;
    most.training = std::max(most.training,
                             lanes + std::min<std::int64_t>(lanes, settings.market.episode_length));
  }
  return most;
}

}  // namespace lockstep
