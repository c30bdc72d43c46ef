// Boosted trees as an operator of ONNX.
#include "lockstep/model/forest_predictor.hpp"
#include "lockstep/model/onnx_graph.hpp"

namespace lockstep {
namespace {

/// The attributes of a TreeEnsembleRegressor: lists with an entry for each node, or each leaf.
struct OnnxTrees {
  std::map<std::string, std::vector<std::int64_t>> integers;
  std::vector<std::string> modes;
  std::vector<float> thresholds;
  std::vector<float> values;

  struct Node {
    int id = 0;
    const char* mode = "LEAF";
    float threshold = 0;
    int if_true = 0;
    int if_false = 0;
    bool missing_is_true = false;
  };

  void add_node(std::int64_t tree, int column, const Node& node) {
    for (const auto& [name, value] : {std::pair<const char*, std::int64_t>("nodes_treeids", tree),
                                      {"nodes_nodeids", node.id},
                                      {"nodes_featureids", column},
                                      {"nodes_truenodeids", node.if_true},
                                      {"nodes_falsenodeids", node.if_false},
                                      {"nodes_missing_value_tracks_true", node.missing_is_true}})
      integers[name].push_back(value);
    modes.emplace_back(node.mode);
    thresholds.push_back(node.threshold);
  }

  void add_tree(const Forest& forest, std::int64_t tree) {
    const std::span nodes = forest.tree(tree);
    // A split of categories becomes a chain of nodes, one for each category that goes right.
    std::vector<int> ids{0};
    for (const TreeNode& node : nodes) ids.push_back(ids.back() + std::max(node.categories, 1));
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const TreeNode& node = nodes[i];
      const bool missing_goes_left = node.missing_goes_left != 0;
      if (node.left == 0) {
        add_node(tree, 0, {ids[i]});
        integers["target_treeids"].push_back(tree);
        integers["target_nodeids"].push_back(ids[i]);
        integers["target_ids"].push_back(tree % forest.outputs());
        values.push_back(node.value);
      } else if (node.categories == 0) {
        add_node(tree, node.column,
                 {ids[i], "BRANCH_LT", node.threshold, ids[node.left], ids[node.left + 1],
                  missing_goes_left});
      }
      for (int id = ids[i]; const float category : forest.categories_of(node)) {
        add_node(tree, node.column,
                 {id, "BRANCH_EQ", category, ids[node.left + 1],
                  id + 1 < ids[i + 1] ? id + 1 : ids[node.left], !missing_goes_left});
        ++id;
      }
    }
  }
};

}  // namespace

std::string ForestPredictor::add_to(OnnxGraph& graph, const std::string& rows) const {
  OnnxTrees trees;
  for (std::int64_t tree = 0; tree < std::ssize(forest_.roots); ++tree)
    trees.add_tree(forest_, tree);
  OnnxGraph::Attributes attributes{{"n_targets", std::int64_t{outputs()}},
                                   {"base_values", forest_.intercepts},
                                   {"nodes_modes", trees.modes},
                                   {"nodes_values", trees.thresholds},
                                   {"target_weights", trees.values}};
  attributes.insert(trees.integers.begin(), trees.integers.end());
  return graph.apply("TreeEnsembleRegressor", {rows}, attributes);
}

}  // namespace lockstep
