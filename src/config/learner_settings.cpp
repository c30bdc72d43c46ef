// The settings that only some learners have, group by group.
#include "learner_settings.hpp"

#include <fmt/format.h>
#include "lockstep/learn/algorithms.hpp"
#include "lockstep/learn/allocator_tasks.hpp"
#include "lockstep/learn/env_runner.hpp"
#include "lockstep/nn/shape.hpp"

namespace lockstep {
namespace {

using enum Setting::Scope;

constexpr Setting::Bounds kWeight{0, 1000};

// clang-format off
SettingGroup label_settings(LabelSettings& s) {
  return {"Labels", {
    {"label", &s.kind, "what to predict; by default a label expression where there is one, else the return, for one account its cross-sectional rank, and without prices the column /labels", {}, kRun,
     {"return", "barrier", "rank", "excess", "expression", "column"}},
    {"label-expression", &s.expression, "what to predict, as an expression that may look ahead; it takes the place of the data set's"},
    {"horizon", &s.horizon, "bars over which the label's forward return is taken; 0 for as long as a position is still held, on average", {0, 1e5}}},
    forecaster_names()};
}

SettingGroup signal_settings(SignalSettings& s) {
  return {"Trading predictions", {
    {"no-trading", &s.no_trading, "with --label column, only score the predictions, as where there are no prices"},
    {"threshold", &s.threshold, "size of prediction that changes the position, for returns in basis points; by default chosen on validation", {0, kNeverTrades}},
    {"exit-threshold", &s.exit_threshold, "size of prediction under which the position is closed; auto chooses it on validation, and rare closes between signals where those are rare", {0, kNeverTrades}, kRun, {"off", "rare", "auto"}},
    {"sizing", &s.sizing, "position sizing: whether a separate account's position is full, or in proportion to the prediction", {}, kRun, {"sign", "linear"}},
    {"choose-by", &s.choose_by, "the measure by which validation chooses among models that trade one account", {}, kRun, {"rank-ic", "return"}},
    {"smoothing", &s.smoothing, "exponential smoothing: the share of the last signal that is kept in the next; under the optimiser, validation chooses it by default", {0, 0.9999}}},
    forecaster_names()};
}

SettingGroup stopping_settings(EarlyStoppingSettings& s) {
  return {"Early stopping", {
    {"early-stopping-rounds", &s.rounds, "stop after this many iterations without a better result on validation; 0 for never", {0, 1e9}},
    {"early-stopping-window", &s.window, "number of validations whose mean loss judges an iteration, which steadies the choice; no model is kept before there are that many", {1, 1e4}}},
    {"gbdt", "mlp", "allocator"}};
}

SettingGroup agent_settings(AgentSettings& s, NetworkSettings& network) {
  return {"Agents", {
    {"lanes", &s.lanes, "number of parts that the work is cut into; the most ranks a run can use", {1, kMaxLanes}},
    {"envs", &s.envs, "number of parallel environments; a multiple of --lanes", {1, kMaxEnvironments}},
    {"steps", &s.steps, "steps of each environment in an iteration", {1, kMaxRolloutSteps}},
    {"gamma", &s.gamma, "discount factor of rewards, for each step", kShare},
    {"reward-scale", &s.reward_scale, "reward for gaining one standard deviation of a bar's return", {1e-3, 10}},
    {"validation-stretch", &s.validation_stretch, "validation is traded in stretches of this many bars, side by side, each starting flat; 0 for a single stretch", {0, 1e9}},
    {"hidden", &network.hidden, "units in each hidden layer", {1, 512}},
    {"depth", &network.depth, "number of hidden layers", {1, kMaxDepth}},
    {"learning-rate", &network.learning_rate, "AdamW's learning rate at the start", kShare},
    {"final-learning-rate", &network.final_learning_rate, "the learning rate at the end, as a share of the first", kShare},
    {"weight-decay", &network.weight_decay, "AdamW's weight decay, which keeps a network from memorising bars", kWeight},
    {"max-gradient-norm", &network.max_gradient_norm, "each network's gradient is clipped to this norm", {1e-6, 1e9}}},
    algorithm_names(Output::kOrders)};
}

SettingGroup shaping_settings(ShapingSettings& s) {
  return {"Shaping", {
    {"barrier-bonus", &s.barrier, "reward for a position that meets its take-profit barrier first, and penalty for its stop-loss", {0, 10}},
    {"diversity", &s.diversity, "weight in the reward of the entropy of an environment's last 16 actions", {0, 10}},
    {"curiosity", &s.curiosity, "weight in the reward of a forward model's error on the next state", {0, 10}}},
    algorithm_names(Output::kOrders)};
}

SettingGroup ppo_settings(PpoSettings& s) {
  return {"PPO", {
    {"epochs", &s.epochs, "passes over each rollout", {1, 64}},
    {"minibatches", &s.minibatches, "minibatch updates in each pass over a rollout", {1, 1024}},
    {"gae-lambda", &s.gae_lambda, "lambda of generalised advantage estimation (GAE): how far advantages look ahead", kShare},
    {"clip", &s.clip, "PPO's clip range: how far the ratio of an action's probability to the rollout's may move from 1", kShare},
    {"entropy", &s.entropy, "weight of the entropy bonus at the start", {0, 10}},
    {"final-entropy", &s.final_entropy, "the entropy bonus at the end, as a share of the first", kShare},
    {"value-weight", &s.value_weight, "weight of the critic's squared error", {0, 10}}},
    {"ppo"}};
}

SettingGroup dqn_settings(DqnSettings& s) {
  return {"DQN", {
    {"replay", &s.replay, "transitions in the replay buffer, over all lanes", {1, 2e9}},
    {"batch", &s.batch, "transitions in an update; a multiple of --lanes", {1, kMaxBatchRows}},
    {"updates", &s.updates, "gradient updates in an iteration", {1, 4096}},
    {"n-step", &s.n_step, "steps of reward in a TD target, before it bootstraps", {1, 64}},
    {"epsilon", &s.epsilon, "share of random actions at the start", kShare},
    {"final-epsilon", &s.final_epsilon, "the share of random actions at the end, over that at the start", kShare},
    {"epsilon-decay", &s.epsilon_decay, "share of the run over which the share of random actions falls", {1e-6, 1}},
    {"target-rate", &s.target_rate, "share of the way that the target network moves to the online one; 1 copies it", {1e-6, 1}},
    {"target-every", &s.target_every, "iterations between the moves of the target network", kCount},
    {"huber", &s.huber, "the TD error past which the Huber loss is linear", {1e-6, 1000}},
    {"priority", &s.priority, "prioritised replay: exponent of the TD error in a transition's chance to be drawn; 0 for uniform", kShare},
    {"importance", &s.importance, "exponent of prioritised replay's importance weights at the start; it rises to 1", kShare}},
    {"dqn"}};
}

SettingGroup tree_settings(TreeSettings& s) {
  constexpr Setting::Bounds kPenalty{0, 1e12};
  constexpr Setting::Bounds kSample{1e-6, 1};
  return {"Trees", {
    {"objective", &s.objective, "the loss function, by XGBoost's name", {}, kRun, {"reg:squarederror", "binary:logistic", "multi:softprob", "multi:softmax", "reg:logistic"}},
    {"num-class", &s.num_class, "number of classes for softmax; 0 for as many as the labels show", {0, kMaxClasses}},
    {"categorical", &s.categorical, "columns that hold categories, by name or number from 0, with commas between"},
    {"learning-rate", &s.learning_rate, "share of each tree's step that is taken", kShare, kRun, {}, {"eta"}},
    {"depth", &s.depth, "levels of splits in a tree", {1, kMaxTreeDepth}, kRun, {}, {"max-depth"}},
    {"lambda", &s.lambda, "L2 penalty on leaf values", kPenalty, kRun, {}, {"reg-lambda"}},
    {"alpha", &s.alpha, "L1 penalty on leaf values", kPenalty, kRun, {}, {"reg-alpha"}},
    {"gamma", &s.gamma, "least gain of a split", kPenalty, kRun, {}, {"min-split-loss"}},
    {"min-child-weight", &s.min_child_weight, "least sum of hessians in a leaf; by default a twelfth of the root's, up to 5000, or less for a rare event that is beyond doubt", kPenalty},
    {"subsample", &s.subsample, "share of the rows that a tree learns from", kSample},
    {"colsample-bytree", &s.colsample_bytree, "share of the columns that a tree may split on", kSample},
    {"colsample-bylevel", &s.colsample_bylevel, "share of a tree's columns that a level may split on", kSample},
    {"max-bin", &s.max_bin, "most histogram bins for a column's values", {2, kMaxBins}},
    {"max-cat-to-onehot", &s.max_cat_to_onehot, "columns with fewer categories than this split one against the rest, and others by partition", {1, 1e9}},
    {"split-search", &s.split_search, "whether each rank searches all of a level's nodes, or its share", {}, kCommand, {"auto", "replicated", "sharded"}},
    {"shared-memory", &s.shared_memory, "KiB of a GPU block's shared memory for histograms; 0 sums in global memory, and -1 takes all", {-1, 1024}, kCommand}},
    {"gbdt"}};
}


SettingGroup ridge_settings(RidgeSettings& s) {
  return {"Ridge regression", {
    {"lambda", &s.lambda, "L2 penalty on the coefficients, as scikit-learn's alpha; by default chosen on validation", {0, 1e60}}},
    {"ridge"}};
}

SettingGroup mlp_settings(MlpSettings& s) {
  return {"Neural forecaster", {
    {"hidden", &s.network.hidden, "units in each hidden layer", {1, 512}},
    {"depth", &s.network.depth, "number of hidden layers", {1, kMaxDepth}},
    {"learning-rate", &s.network.learning_rate, "AdamW's learning rate", kShare},
    {"weight-decay", &s.network.weight_decay, "AdamW's weight decay, which keeps a network from memorising rows", kWeight},
    {"max-gradient-norm", &s.network.max_gradient_norm, "the gradient is clipped to this norm", {1e-6, 1e9}},
    {"batch", &s.batch, "rows in an update; a multiple of --lanes", {1, 0.5 * kMaxBatchRows}},
    {"updates", &s.updates, "gradient updates in an iteration", {1, 1024}},
    {"averaging", &s.averaging, "the model is a moving average of the network's weights, and keeps this share of itself in each iteration", {0, 0.999}},
    {"lanes", &s.lanes, "number of parts that the rows are cut into; the most ranks a model can use", {1, kMaxLanes}}},
    {"mlp"}};
}

SettingGroup allocator_settings(AllocatorSettings& s) {
  return {"Allocator", {
    {"hidden", &s.network.hidden, "units in each hidden layer", {1, 512}},
    {"depth", &s.network.depth, "number of hidden layers", {1, kMaxDepth}},
    {"learning-rate", &s.network.learning_rate, "AdamW's learning rate", kShare},
    {"rule-learning-rate", &s.rule_learning_rate, "Adam's learning rate for the trading rate, the no-trade band and the hedge", kShare},
    {"weight-decay", &s.network.weight_decay, "AdamW's weight decay, which keeps a network from memorising dates", kWeight},
    {"max-gradient-norm", &s.network.max_gradient_norm, "the gradient is clipped to this norm", {1e-6, 1e9}},
    {"episodes", &s.episodes, "episodes in an update; a multiple of --lanes", {1, kMaxEpisodes}},
    {"updates", &s.updates, "gradient updates in an iteration", {1, 1024}},
    {"averaging", &s.averaging, "the model is a moving average of the network's weights, and keeps this share of itself in each iteration", {0, 0.999}},
    {"lanes", &s.lanes, "number of parts that the dates are cut into; the most ranks a model can use", {1, kMaxLanes}}},
    {"allocator"}};
}

SettingGroup blend_settings(BlendSettings& s) {
  return {"Blend", {
    {"blend", &s.parts, "the models of the ensemble, with commas between, or in a sweep +; each also takes its own settings, with its name and a dot before those listed here"},
    {"blend-weights", &s.weights, "the weights of the --blend models in the ensemble's mean, with commas between; by default equal, but 0 for one that validation shows to do clear harm"}},
    {"blend"}};
}
// clang-format on

/// The settings of one model of a blend, which is the one learner that its group is for.
std::vector<Setting> settings_in_blend(const SettingGroup& group, BlendSettings& blend) {
  std::vector<Setting> all = group.settings;
  // A blend's models all learn by the squared error.
  std::erase_if(
      all, [](const Setting& one) { return one.name == "objective" || one.name == "num-class"; });
  if (!find_algorithm(group.algos[0]).is_iterative) return all;
  BlendSettings::Stopping& stopping = blend.stopping[group.algos[0]];
  all.push_back({"iterations", &stopping.iterations,
                 "the most iterations of this model, within the blend's --iterations", kCount});
  std::ranges::copy(stopping_settings(stopping).settings, std::back_inserter(all));
  return all;
}

/// A setting takes its model's name as a prefix: always where several models have it, and otherwise
/// as an alias.
SettingTable blend_groups(const SettingTable& models, BlendSettings& blend) {
  std::map<std::string, int> owners;
  for (const SettingGroup& group : models) {
    for (const Setting& setting : settings_in_blend(group, blend)) ++owners[setting.name];
  }
  SettingGroup shared = blend_settings(blend);
  SettingGroup unique{shared.title, {}, shared.algos, false};
  for (const SettingGroup& group : models) {
    const auto prefixed = [&](const std::string& name) {
      return fmt::format("{}.{}", group.algos[0], name);
    };
    for (Setting setting : settings_in_blend(group, blend)) {
      std::ranges::transform(setting.aliases, setting.aliases.begin(), prefixed);
      const bool is_shared = owners[setting.name] > 1;
      if (!is_shared) setting.aliases.push_back(prefixed(setting.name));
      if (is_shared) setting.name = prefixed(setting.name);
      (is_shared ? shared : unique).settings.push_back(std::move(setting));
    }
  }
  return {shared, unique};
}

}  // namespace

SettingTable learner_settings(TrainSettings& settings) {
  LearnSettings& learn = settings.learn;
  const SettingTable models{tree_settings(learn.trees), ridge_settings(learn.ridge),
                            mlp_settings(learn.mlp)};
  SettingTable table{label_settings(learn.label), signal_settings(settings.signal),
                     stopping_settings(settings.early_stopping)};
  table.insert(table.end(), models.begin(), models.end());
  std::ranges::move(blend_groups(models, learn.blend), std::back_inserter(table));
  table.insert(table.end(),
               {allocator_settings(learn.allocator), agent_settings(learn.agent, learn.network),
                shaping_settings(learn.shaping), ppo_settings(learn.ppo), dqn_settings(learn.dqn)});
  return table;
}

}  // namespace lockstep
