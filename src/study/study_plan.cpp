#include "lockstep/study/study_plan.hpp"

#include <fmt/format.h>

#include <set>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/eval/rebalancer.hpp"
#include "lockstep/features/recipes.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kMaxMembers = 10'000;
constexpr std::int64_t kMaxSurrogateMembers = 200'000;

/// Those that decide only how a forest's predictions are traded. `threshold` and `smoothing` are
/// not among them, since stored studies have a member for each of their values.
constexpr std::array kTradingSettings{"portfolio",      "top",        "rebalance", "max-replace",
                                      "weighting",      "max-weight", "groups",    "sizing",
                                      "exit-threshold", "min-trade"};

/// Trials must be scored by the same rules on the same bars.
bool can_sweep(const TrainSettings& settings, const SettingTable& table, const Setting& setting) {
  if (setting.name == "iterations" || setting.name.ends_with("-features")) return true;
  if (setting.name == "validation-stretch" || setting.name == "choose-by" ||
      setting.name == "label-expression")
    return false;
  if (std::ranges::count(kTradingSettings, setting.name) > 0)
    return !find_algorithm(settings.algo).is_agent;
  if (setting.name.starts_with("barrier") && setting.name != "barrier-bonus")
    return !setting.is_switch() && !settings.market.barrier_exits;
  if (setting.name == "holding-limit") return !settings.market.barrier_exits;
  if (settings.learn.boosting.label == "column" &&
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
  const BoostingSettings& boosting = settings.learn.boosting;
  return std::tuple(settings.market.barrier, settings.market.barrier_volatility,
                    settings.market.holding_limit, settings.learn.agent.lanes,
                    settings.learn.trees.max_bin, boosting.label, boosting.horizon,
                    boosting.objective, boosting.num_class, boosting.categorical,
                    settings.features.use, settings.features.drop);
}

/// What decides an agent's kernels and their grids. Should it miss something, the device finds that
/// out, and only speed is lost.
auto shape_key(const TrainSettings& trial) {
  const LearnSettings& settings = trial.learn;
  const auto& [agent, network, ppo, dqn] =
      std::tie(settings.agent, settings.network, settings.ppo, settings.dqn);
  return std::tuple(agent.lanes, agent.envs, agent.steps, network.hidden, network.depth, ppo.epochs,
                    ppo.minibatches, dqn.batch, dqn.updates, dqn.priority > 0 ? dqn.replay : 0,
                    settings.shaping.curiosity != 0, trial.features.use, trial.features.drop);
}

}  // namespace

StudyPlan::StudyPlan(TrainSettings settings) : settings_(std::move(settings)) {
  for (const auto& [key, values] : parse_sweeps(settings_.sweep)) add_sweep(key, values);
  set_folds(settings_.split.retrain_every > 0 ? 1 : std::max(settings_.split.folds, 1));
  const BoostingSettings& boosting = settings_.learn.boosting;
  const bool chooses_rule =
      settings_.trades() && (boosting.label != "column" || boosting.sizing == "linear" ||
                             boosting.exit_threshold == "auto");
  if (settings_.split.validation_fraction == 0 &&
      (chooses_rule || trials_.size() * ways_.size() > 1 || settings_.refit)) {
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
    if (own.trades() && !own.market.portfolio.has_one_account()) check_separate_accounts(chosen);
    learns_expression = learns_expression || own.learn.boosting.label == "expression";
  }
  BoostingSettings& boosting = settings_.learn.boosting;
  if (learns_expression && !boosting.label_expression.empty()) {
    label_expression_ = boosting.label_expression;
    const DataExpression label(data, {"--label-expression", boosting.label_expression},
                               Program::Future::kAllowed);
    data.set_labels(label.values<float>(threads), label.ahead());
  }
  if (learns_expression && !data.has_labels())
    throw InputError("--label expression needs a --label-expression, here or at import");
  boosting.stored_reach = static_cast<int>(data.label_reach());
}

Dataset StudyPlan::with_used_features(const Dataset& data) const {
  std::set<int> columns;
  std::set<int> seen;
  for (int trial = 0; trial < trial_count(); ++trial) {
    if (!seen.insert(data_of(trial)).second) continue;
    const Dataset own = settings_for({0, trial}).features.apply(data);
    for (int i = 0; i < own.feature_count(); ++i) columns.insert(own.column_of(i));
  }
  return data.with_features({columns.begin(), columns.end()});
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
  std::vector<std::string> groups;
  for (int i = 0; i < trial_count() + way_count(); ++i) {
    const TrainSettings own =
        i < trial_count() ? settings_for({0, i}) : settings_for({}, i - trial_count());
    check_portfolio(own.market, data);
    groups.push_back(own.market.portfolio.groups);
    if (bars_per_year_ == 0 && !parse_integer(own.market.portfolio.rebalance))
      bars_per_year_ =
          settings_.split.bars_per_year ? *settings_.split.bars_per_year : bars_per_year_of(data);
  }
  read_symbol_tables(settings_.market, data, settings_.formats, groups, warnings);
  sort_trials();
}

void StudyPlan::sort_trials() {
  iterations_ = data_kinds_ = shapes_ = {};
  std::map<decltype(data_key(settings_)), int> data_kinds;
  std::map<decltype(shape_key(settings_)), int> shapes;
  for (int trial = 0; trial < trial_count(); ++trial) {
    const TrainSettings own = settings_for({0, trial});
    iterations_.push_back(own.iterations);
    data_kinds_.push_back(number_in(data_kinds, data_key(own)));
    shapes_.push_back(number_in(shapes, shape_key(own)));
  }
}

void StudyPlan::set_folds(int folds) {
  folds_ = folds;
  if (trials_.size() * seeds() * folds > kMaxMembers) {
    throw InputError(
        fmt::format("folds times trials times seeds is past the limit of {} models", kMaxMembers));
  }
  if (std::int64_t{1} * size() * settings_.surrogates > kMaxSurrogateMembers) {
    throw InputError(fmt::format("--surrogates times the study's {} models is past the limit of {}",
                                 size(), kMaxSurrogateMembers));
  }
}

StudyPlan StudyPlan::on_surrogates(Range surrogates, int stop_after) const {
  StudyPlan plan = *this;
  plan.markets_ = surrogates;
  plan.settings_.stop_after = stop_after;
  return plan;
}

bool StudyPlan::is_way(const std::string& name) const {
  if (std::ranges::count(kTradingSettings, name) == 0) return false;
  if (name != "rebalance") return true;
  // Unless the horizon is given, the labels reach from one rebalance to the next.
  const BoostingSettings& boosting = settings_.learn.boosting;
  bool has_horizon = boosting.horizon > 0 || boosting.is_stored();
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
  const auto is_column = [](const TrainSettings& one) {
    return one.learn.boosting.label == "column";
  };
  const std::size_t before = trials_.size() * ways_.size();
  if (before * values.size() > kMaxMembers)
    throw InputError(fmt::format("--sweep gives more than the limit of {} trials", kMaxMembers));
  std::vector<SettingValues>& known = is_way(setting.name) ? ways_ : trials_;
  std::vector<SettingValues> crossed;
  for (const SettingValues& trial : known) {
    for (const std::string& value : values) {
      setting.assign(value);
      check_portfolio_suits(tried.algo, tried.market.portfolio.kind);
      if (tried.market.portfolio.has_one_account() != settings_.market.portfolio.has_one_account())
        throw InputError(
            "--sweep cannot set separate accounts beside one account, since their labels and "
            "windows differ");
      if (!can_sweep(settings_, table, setting) || is_column(tried) != is_column(settings_) ||
          setting.name == "no-trading") {
        throw InputError(
            fmt::format("--sweep cannot vary {}: only the learner's settings can differ between "
                        "trials, and for trees the way that they trade; --seeds varies the seed",
                        setting.name));
      }
      crossed.emplace_back(trial)[setting.name] = setting.text();
    }
  }
  known = std::move(crossed);
}

SettingValues StudyPlan::swept_values(int trial, int way) const {
  SettingValues values = trials_.at(trial);
  values.insert(ways_.at(way).begin(), ways_.at(way).end());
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

TrainSettings StudyPlan::settings_for(const Member& member, int way) const {
  TrainSettings settings = settings_;
  if (const SettingValues swept = swept_values(member.trial, way); !swept.empty())
    assign_all(table_for(setting_table(settings), settings.algo), swept);
  if (int& horizon = settings.learn.boosting.horizon; horizon == 0) {
    const PortfolioSettings& portfolio = settings.market.portfolio;
    horizon = portfolio.has_one_account()
                  ? bars_between_rebalances(portfolio.rebalance, bars_per_year_)
                  : 1;
  }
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
      .has_one_account = settings_.trades() && settings_.market.portfolio.has_one_account()};
  for (int trial = 0; trial < std::ssize(trials_); ++trial) {
    const TrainSettings settings = settings_for({0, trial});
    // An agent needs an episode start for each lane, and episodes take up to half of the bars.
    const std::int64_t reach = label_reach(settings.learn.boosting, settings.market);
    const bool is_agent = find_algorithm(settings.algo).is_agent;
    const std::int64_t lanes = settings.learn.agent.lanes;
    most.training =
        std::max(most.training,
                 is_agent ? lanes + std::min<std::int64_t>(lanes, settings.market.episode_length)
                          : reach + 1);
    most.validation = std::max(most.validation, is_agent ? 0 : reach + 1);
  }
  return most;
}

}  // namespace lockstep
