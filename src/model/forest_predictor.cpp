#include "lockstep/model/forest_predictor.hpp"

#include <algorithm>

namespace lockstep {

std::vector<int> ForestPredictor::categorical_columns() const {
  std::vector<int> columns;
  for (int column = 0; column < features(); ++column) {
    if (forest_.is_categorical[column] != 0) columns.push_back(column);
  }
  return columns;
}

// Only a split on the row's own path through a tree can change its leaf, so all the features
// together cost a few predictions.
std::vector<float> ForestPredictor::swap_effects(std::span<const float> row,
                                                 std::span<const float> other) const {
  std::vector<float> changes(row.size() * outputs());
  using Turn = std::pair<int, float>;  // A feature, and the leaf that its other value leads to.
  std::vector<Turn> turns;
  for (std::size_t tree = 0; tree < forest_.roots.size(); ++tree) {
    turns.clear();
    const TreeNode* root = &forest_.nodes[forest_.roots[tree]];
    const TreeNode* node = root;
    while (node->left != 0) {
      const int column = node->column;
      const TreeNode* turned = root + forest_.child_of(*node, other[column]);
      node = root + forest_.child_of(*node, row[column]);
      if (turned == node || std::ranges::count(turns, column, &Turn::first) > 0) continue;
      while (turned->left != 0)
        turned = root + forest_.child_of(*turned,
                                         (turned->column == column ? other : row)[turned->column]);
      turns.emplace_back(column, turned->value);
    }
    for (const auto& [column, value] : turns)
      changes[std::size_t{1} * column * outputs() + tree % outputs()] += value - node->value;
  }
  return changes;
}

}  // namespace lockstep
