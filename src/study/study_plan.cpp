#include "lockstep/study/study_plan.hpp"

#include <fmt/format.h>

#include "lockstep/config/algorithms.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kMaxMembers = 10'000;

/// Trials must be scored by the same rules on the same bars.
bool can_sweep(const TrainSettings& settings, const SettingTable& table, const Setting& setting) {
  if (setting.name == "iterations") return true;
  if (setting.name == "validation-stretch") return false;
  if (setting.name.starts_with("barrier") && setting.name != "barrier-bonus")
    return !setting.is_switch() && !settings.market.barrier_exits;
  if (setting.name == "holding-limit") return !settings.market.barrier_exits;
  if (!settings.trades() &&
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
                    boosting.objective, boosting.num_class, boosting.categorical);
}

/// What decides an agent's kernels and their grids. Should it miss something, the device finds that
/// out, and only speed is lost.
auto shape_key(const LearnSettings& settings) {
  const auto& [agent, network, ppo, dqn] =
      std::tie(settings.agent, settings.network, settings.ppo, settings.dqn);
  return std::tuple(agent.lanes, agent.envs, agent.steps, network.hidden, network.depth, ppo.epochs,
                    ppo.minibatches, dqn.batch, dqn.updates, dqn.priority > 0 ? dqn.replay : 0,
                    settings.shaping.curiosity != 0);
}

}  // namespace

StudyPlan::StudyPlan(TrainSettings settings) : settings_(std::move(settings)) {
  for (const std::string& sweep : split_list(settings_.sweep, ';')) add_sweep(sweep);
  set_folds(settings_.split.retrain_every > 0 ? 1 : std::max(settings_.split.folds, 1));
  if (settings_.split.validation_fraction == 0 &&
      (settings_.trades() || trials_.size() > 1 || settings_.refit)) {
    throw InputError(
        fmt::format("--validation-fraction must be above 0 to choose {}",
                    settings_.refit ? "what to --refit" : "a trading model, or a trial"));
  }
  std::map<decltype(data_key(settings_)), int> data_kinds;
  std::map<decltype(shape_key(settings_.learn)), int> shapes;
  for (int trial = 0; trial < trial_count(); ++trial) {
    const TrainSettings own = settings_for({0, trial});
    iterations_.push_back(own.iterations);
    data_kinds_.push_back(number_in(data_kinds, data_key(own)));
    shapes_.push_back(number_in(shapes, shape_key(own.learn)));
  }
}

void StudyPlan::set_folds(int folds) {
  folds_ = folds;
  if (trials_.size() * seeds() * folds > kMaxMembers) {
    throw InputError(
        fmt::format("folds times trials times seeds is past the limit of {} models", kMaxMembers));
  }
}

void StudyPlan::add_sweep(const std::string& sweep) {
  const std::vector<std::string> sides = split_list(sweep, '=');
  if (sides.size() != 2 || sides[1].empty())
    throw InputError(fmt::format("--sweep must be KEY=A,B,..., not {}", quote(sweep)));
  TrainSettings tried = settings_;
  const SettingTable table = table_for(setting_table(tried), tried.algo);
  const Setting& setting = find_setting(table, canonical_name(sides[0]));
  if (trials_[0].contains(setting.name))
    throw InputError(fmt::format("--sweep has {} twice", setting.name));
  std::vector<SettingValues> crossed;
  for (const SettingValues& trial : trials_) {
    for (const std::string& value : split_list(sides[1])) {
      setting.assign(value);
      if (!can_sweep(settings_, table, setting) || tried.trades() != settings_.trades()) {
        throw InputError(
            fmt::format("--sweep cannot vary {}: only the learner's settings can differ between "
                        "trials; --seeds varies the seed",
                        setting.name));
      }
      crossed.emplace_back(trial)[setting.name] = setting.text();
      if (crossed.size() > kMaxMembers)
        throw InputError(
            fmt::format("--sweep gives more than the limit of {} trials", kMaxMembers));
    }
  }
  trials_ = std::move(crossed);
}

Member StudyPlan::member(int index) const {
  const int trial = index % per_fold() / seeds();
  const bool is_refit = trial == trial_count();
  return {index / per_fold(), is_refit ? Member::kUnchosen : trial, index % seeds(), is_refit};
}

int StudyPlan::index_of(const Member& member) const {
  return member.fold * per_fold() + (member.is_refit ? trial_count() : member.trial) * seeds() +
         member.seed;
}

MemberFolder StudyPlan::folder_of(const Member& member) const {
  const RunFolder run(settings_.out);
  return is_study() ? run.member(member) : run.lone_member();
}

TrainSettings StudyPlan::settings_for(const Member& member) const {
  TrainSettings settings = settings_;
  if (const SettingValues& swept = trials_.at(member.trial); !swept.empty())
    assign_all(table_for(setting_table(settings), settings.algo), swept);
  settings.learn.seed += member.seed;
  settings.seeds = 1;
  settings.sweep.clear();
  settings.refit = false;
  return settings;
}

int StudyPlan::iterations_of(const Member& member) const {
  return member.trial == Member::kUnchosen ? std::ranges::max(iterations_)
                                           : iterations_.at(member.trial);
}

MinimumBars StudyPlan::minimum() const {
  MinimumBars most{.trades = settings_.trades()};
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
