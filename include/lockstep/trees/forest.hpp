#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "lockstep/core/portable.hpp"
#include "lockstep/core/snapshot.hpp"
#include "lockstep/trees/loss.hpp"

namespace lockstep {

/// One node of a tree. Models hold these byte for byte.
struct TreeNode {
  /// The left child, counted from the tree's root; 0 in a leaf. The right child follows it.
  std::int32_t left = 0;
  std::int32_t column = 0;
  float threshold = 0;  ///< Values below the threshold go left.
  std::int32_t missing_goes_left = 0;
  std::int32_t first_category = 0;
  std::int32_t categories = 0;  ///< How many categories go right; 0 for a split by threshold.
  float value = 0;
  float gain = 0;
  float weight = 0;  ///< The sum of the hessians.

  /// Where a row with this value in `column` goes, unless the node splits by categories.
  [[nodiscard]] LOCKSTEP_HD std::int32_t child_by_threshold(float own) const {
    return left + static_cast<int>(std::isnan(own) ? missing_goes_left == 0 : own >= threshold);
  }
};

/// Caps a value at the largest float, since exports need a node's gain and weight finite.
inline float saturated(double value) {
  return static_cast<float>(std::min<double>(value, std::numeric_limits<float>::max()));
}

/// Boosted trees. Tree t adds to output t % outputs.
struct Forest {
  Loss loss = Loss::kSquaredError;
  std::vector<float> intercepts;             ///< Each output's intercept.
  std::vector<std::int32_t> is_categorical;  ///< Whether each column is categorical.
  std::vector<TreeNode> nodes;
  std::vector<std::int32_t> roots;
  std::vector<float> categories;

  static Forest from(const Snapshot& model);
  /// An ensemble: one forest whose margins are the mean of those of models of the same rows.
  static Forest mean_of(std::span<const Snapshot> models);
  [[nodiscard]] Snapshot snapshot() const;
  /// The forest as it stood after its first `trees` trees.
  [[nodiscard]] Forest first(std::size_t trees) const;

  [[nodiscard]] int outputs() const { return static_cast<int>(intercepts.size()); }
  [[nodiscard]] int columns() const { return static_cast<int>(is_categorical.size()); }
  [[nodiscard]] std::span<const TreeNode> tree(std::size_t index) const;
  [[nodiscard]] std::span<const float> categories_of(const TreeNode& node) const {
    return std::span(categories).subspan(node.first_category, node.categories);
  }

  /// Where a row with this value in its column goes from a node that is no leaf.
  [[nodiscard]] std::int32_t child_of(const TreeNode& node, float value) const {
    if (node.categories == 0 || std::isnan(value)) return node.child_by_threshold(value);
    return node.left + static_cast<int>(std::ranges::binary_search(categories_of(node), value));
  }

  /// By [row][output]: the intercept plus the value of each tree's leaf.
  [[nodiscard]] std::vector<float> margins(std::span<const float> rows) const;
  /// Feature importance: each column's share of the gain of all splits.
  [[nodiscard]] std::vector<double> importance() const;
};

}  // namespace lockstep
