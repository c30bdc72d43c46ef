// XGBoost wants every parameter as a string, and tells floats from integers by their looks.
#include "lockstep/model/xgboost_model.hpp"

#include <fmt/format.h>

#include <limits>
#include <nlohmann/json.hpp>

namespace lockstep {
namespace {

using FloatJson = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t,
                                       std::uint64_t, float>;

/// One tree in XGBoost's JSON, with `shift` added to each value.
FloatJson tree_json(const Forest& forest, std::size_t index, float shift) {
  const std::span<const TreeNode> nodes = forest.tree(index);
  FloatJson tree;
  for (const char* key :
       {"categories", "categories_nodes", "categories_segments", "categories_sizes"})
    tree[key] = FloatJson::array();
  std::vector<int> parents(nodes.size(), std::numeric_limits<int>::max());
  for (int i = 0; i < std::ssize(nodes); ++i) {
    const TreeNode& node = nodes[i];
    const bool is_leaf = node.left == 0;
    const float value = node.value + shift;
    if (!is_leaf) parents[node.left] = parents[node.left + 1] = i;
    tree["left_children"].push_back(is_leaf ? -1 : node.left);
    tree["right_children"].push_back(is_leaf ? -1 : node.left + 1);
    tree["split_indices"].push_back(node.column);
    tree["split_conditions"].push_back(is_leaf ? value : node.threshold);
    tree["split_type"].push_back(node.categories > 0 ? 1 : 0);
    tree["default_left"].push_back(node.missing_goes_left);
    tree["base_weights"].push_back(value);
    tree["loss_changes"].push_back(saturated(node.gain));
    tree["sum_hessian"].push_back(saturated(node.weight));
    if (node.categories == 0) continue;
    tree["categories_nodes"].push_back(i);
    tree["categories_segments"].push_back(tree["categories"].size());
    tree["categories_sizes"].push_back(node.categories);
    for (const float category : forest.categories_of(node))
      tree["categories"].push_back(static_cast<int>(category));
  }
  tree["parents"] = parents;
  tree["tree_param"] = {{"num_deleted", "0"},
                        {"num_feature", std::to_string(forest.columns())},
                        {"num_nodes", std::to_string(nodes.size())},
                        {"size_leaf_vector", "1"}};
  return tree;
}

FloatJson booster_json(const Forest& forest) {
  FloatJson model{
      {"iteration_indptr", {0}}, {"tree_info", FloatJson::array()}, {"trees", FloatJson::array()}};
  const std::size_t outputs = forest.outputs();
  for (std::size_t index = 0; index < forest.roots.size(); ++index) {
    // Only a single base score loads in all versions, so each class's goes into its first tree.
    const bool holds_intercept = forest.loss == Loss::kSoftmax && index < outputs;
    FloatJson tree = tree_json(forest, index, holds_intercept ? forest.intercepts[index] : 0);
    tree["id"] = index;
    model["trees"].push_back(std::move(tree));
    model["tree_info"].push_back(index % outputs);
    if ((index + 1) % outputs == 0) model["iteration_indptr"].push_back(index + 1);
  }
  model["gbtree_model_param"] = {{"num_parallel_tree", "1"},
                                 {"num_trees", std::to_string(model["trees"].size())}};
  return {{"name", "gbtree"}, {"model", std::move(model)}};
}

}  // namespace

std::string xgboost_model(const Forest& forest, const std::map<std::string, std::string>& notes,
                          const std::vector<std::string>& feature_names) {
  const std::string classes = std::to_string(forest.loss == Loss::kSoftmax ? forest.outputs() : 0);
  FloatJson objective{{"name", "reg:squarederror"},
                      {"reg_loss_param", {{"scale_pos_weight", "1"}}}};
  float base_score = forest.intercepts[0];
  if (forest.loss == Loss::kLogistic) {
    objective["name"] = "binary:logistic";
    base_score = static_cast<float>(logistic(base_score));
  } else if (forest.loss == Loss::kSoftmax) {
    objective = {{"name", "multi:softprob"},
                 {"softmax_multiclass_param", {{"num_class", classes}}}};
    base_score = 0;
  }
  std::vector<std::string> types;
  for (const int is_categorical : forest.is_categorical)
    types.emplace_back(is_categorical != 0 ? "c" : "q");
  if (std::ranges::count(types, "c") == 0) types.clear();
  const FloatJson parameters{{"base_score", fmt::format("{:.8E}", base_score)},
                             {"boost_from_average", "0"},
                             {"num_class", classes},
                             {"num_feature", std::to_string(forest.columns())},
                             {"num_target", "1"}};
  return FloatJson{{"version", {2, 1, 0}},
                   {"learner",
                    {{"attributes", notes},
                     {"feature_names", feature_names},
                     {"feature_types", types},
                     {"gradient_booster", booster_json(forest)},
                     {"learner_model_param", parameters},
                     {"objective", objective}}}}
      .dump(-1, ' ', false, FloatJson::error_handler_t::replace);
}

}  // namespace lockstep
