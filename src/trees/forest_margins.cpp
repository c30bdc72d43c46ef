// A forest's predictions. Small trees compare many rows at once, and the others walk each row down.
#include <algorithm>
#include <array>

#include "lockstep/core/portable.hpp"
#include "lockstep/trees/forest.hpp"

namespace lockstep {
namespace {

/// Rows go through one tree together while it is in the cache.
constexpr std::int64_t kRowsTogether = 128;
/// In a tree of up to this many nodes, it is quicker to make every split for all those rows than to
/// walk each down.
constexpr std::size_t kMostSmallNodes = 127;

/// One number for each of the rows that go together.
struct alignas(64) RowValues : std::array<float, kRowsTogether> {};

/// Takes rows from a tree's root to their leaves, a level at a time, so that no row's step waits
/// for the one before it.
void walk_down(const Forest& forest, const TreeNode* root, std::span<const float> rows,
               RowValues& leaves) {
  const std::size_t columns = forest.columns();
  const std::size_t count = rows.size() / columns;
  std::array<std::int32_t, kRowsTogether> places{};
  for (std::int32_t inner = root->left; inner != 0;) {
    inner = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const TreeNode& node = root[places[i]];
      // A child comes after its parent, and a leaf's is 0 or 1.
      places[i] = std::max(places[i], forest.child_of(node, rows[i * columns + node.column]));
      inner |= root[places[i]].left;
    }
  }
  for (std::size_t i = 0; i < count; ++i) leaves[i] = root[places[i]].value;
}

/// Trees that are small and have no categories, with the columns that they split by.
class SmallTrees {
 public:
  /// A few rows are not worth it, and then no tree counts as small.
  SmallTrees(const Forest& forest, std::int64_t rows)
      : is_small_(forest.roots.size()), place_of_(forest.columns(), -1) {
    for (std::size_t i = 0; i < is_small_.size() && rows >= kRowsTogether / 2; ++i) {
      const std::span tree = forest.tree(i);
      is_small_[i] = tree.size() <= kMostSmallNodes &&
                     std::ranges::none_of(tree, std::identity(), &TreeNode::categories);
      if (is_small_[i]) add(tree);
    }
    by_column_.resize(columns_.size());
  }

  [[nodiscard]] bool has(std::size_t tree) const { return is_small_[tree]; }

  /// Lays these rows out by column.
  void take(std::span<const float> rows) {
    const std::size_t width = place_of_.size();
    for (std::size_t place = 0; place < columns_.size(); ++place) {
      for (std::size_t row = 0, at = columns_[place]; at < rows.size(); ++row, at += width)
        by_column_[place][row] = rows[at];
    }
  }

  /// The values of the rows' leaves. From the last node to the root, each takes for every row the
  /// value of the child that the row would go to.
  LOCKSTEP_VECTORISED const RowValues& leaves_in(std::span<const TreeNode> tree) {
    for (std::size_t i = tree.size(); i-- > 0;) {
      const TreeNode node = tree[i];
      if (node.left == 0) {
        by_node_[i].fill(node.value);
        continue;
      }
      const float* values = by_column_[place_of_[node.column]].data();
      const float* left = by_node_[node.left].data();
      const float* right = by_node_[node.left + 1].data();
      float* __restrict own = by_node_[i].data();
      const bool missing_goes_right = node.missing_goes_left == 0;
      for (std::int64_t row = 0; row < kRowsTogether; ++row) {
        const std::array children{left[row], right[row]};
        const bool goes_right =
            missing_goes_right ? !(values[row] < node.threshold) : values[row] >= node.threshold;
        own[row] = goes_right ? children[1] : children[0];
      }
    }
    return by_node_[0];
  }

 private:
  void add(std::span<const TreeNode> tree) {
    by_node_.resize(std::max(by_node_.size(), tree.size()));
    for (const TreeNode& node : tree) {
      if (node.left == 0 || place_of_[node.column] >= 0) continue;
      place_of_[node.column] = static_cast<int>(columns_.size());
      columns_.push_back(node.column);
    }
  }

  std::vector<bool> is_small_;
  std::vector<int> columns_;
  std::vector<int> place_of_;  ///< Where each column is in `columns_`, or -1.
  std::vector<RowValues> by_column_;
  std::vector<RowValues> by_node_;
};

}  // namespace

std::vector<float> Forest::margins(std::span<const float> rows) const {
  const std::int64_t count = std::ssize(rows) / columns();
  std::vector<float> results(count * outputs());
  SmallTrees small(*this, count);
  std::vector<RowValues> sums(outputs());
  RowValues walked{};
  for (std::int64_t first = 0; first < count; first += kRowsTogether) {
    const std::int64_t together = std::min(kRowsTogether, count - first);
    const std::span own = rows.subspan(first * columns(), together * columns());
    small.take(own);
    for (int output = 0; output < outputs(); ++output) sums[output].fill(intercepts[output]);
    for (std::size_t i = 0; i < roots.size(); ++i) {
      if (!small.has(i)) walk_down(*this, &nodes[roots[i]], own, walked);
      const RowValues& leaves = small.has(i) ? small.leaves_in(tree(i)) : walked;
      RowValues& sum = sums[i % outputs()];
      for (std::int64_t row = 0; row < together; ++row) sum[row] += leaves[row];
    }
    for (int output = 0; output < outputs(); ++output) {
      for (std::int64_t row = 0; row < together; ++row)
        results[(first + row) * outputs() + output] = sums[output][row];
    }
  }
  return results;
}

}  // namespace lockstep
