#include "lockstep/study/study_plan.hpp"

#include <fmt/format.h>

#include "lockstep/config/algorithms.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kMaxMembers = 10'000;

/// Trials must be scored by the same rules on the same bars.
bool can_sweep(const TrainSettings& settings, const SettingTable& table, const Setting& setting) {
  if (setting.name == "iterations") return true;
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

}  // namespace

StudyPlan::StudyPlan(TrainSettings settings) : settings_(std::move(settings)) {
  for (const std::string& sweep : split_list(settings_.sweep, ';')) add_sweep(sweep);
  if (trials_.size() * settings_.seeds * folds() > kMaxMembers) {
    throw InputError(
        fmt::format("folds times trials times seeds is past the limit of {} models", kMaxMembers));
  }
  if (settings_.split.validation_fraction == 0 && (settings_.trades() || trials_.size() > 1)) {
    throw InputError("--validation-fraction must be above 0 to choose a trading model, or a trial");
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

StudyPlan::Member StudyPlan::member(int index) const {
  return {index / per_fold(), index % per_fold() / settings_.seeds, index % settings_.seeds};
}

TrainSettings StudyPlan::settings_for(const Member& member) const {
  TrainSettings settings = settings_;
  assign_all(table_for(setting_table(settings), settings.algo), trials_.at(member.trial));
  settings.learn.seed += member.seed;
  settings.seeds = 1;
  settings.sweep.clear();
  return settings;
}

std::string StudyPlan::title(const Member& member) const {
  std::string title;
  if (folds() > 1) title += fmt::format("fold {}/{}  ", member.fold + 1, folds());
  if (trials_.size() > 1) title += fmt::format("trial {}/{}  ", member.trial + 1, trials_.size());
  if (settings_.seeds > 1) title += fmt::format("seed {}/{}  ", member.seed + 1, settings_.seeds);
  return title;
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

std::int64_t StudyPlan::iterations() const {
  std::int64_t total = 0;
  for (int trial = 0; trial < std::ssize(trials_); ++trial)
    total += settings_for({0, trial}).iterations;
  return total * settings_.seeds * folds();
}

}  // namespace lockstep
