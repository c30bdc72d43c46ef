#include "lockstep/trees/forest.hpp"

#include <algorithm>
#include <numeric>

#include "lockstep/core/ratio.hpp"

namespace lockstep {
namespace {

/// Rows go through one tree together while it is in the cache.
constexpr std::int64_t kRowsTogether = 128;

/// Takes rows from a tree's root to their leaves, a level at a time, so that no row's step waits
/// for the one before it.
void find_leaves(const Forest& forest, const TreeNode* root, const float* rows,
                 std::span<std::int32_t> places) {
  const std::size_t columns = forest.columns();
  std::ranges::fill(places, 0);
  for (std::int32_t inner = root->left; inner != 0;) {
    inner = 0;
    for (std::size_t i = 0; i < places.size(); ++i) {
      const TreeNode& node = root[places[i]];
      // A child comes after its parent, and a leaf's is 0 or 1.
      places[i] = std::max(places[i], forest.child_of(node, rows[i * columns + node.column]));
      inner |= root[places[i]].left;
    }
  }
}

}  // namespace

Forest Forest::from(const Snapshot& model) {
  return {model.get<Loss>("loss").at(0),
          model.get<float>("intercepts"),
          model.get<std::int32_t>("is_categorical"),
          model.get<TreeNode>("nodes"),
          model.get<std::int32_t>("roots"),
          model.get<float>("categories")};
}

Forest Forest::mean_of(std::span<const Snapshot> models) {
  Forest mean = from(models[0]);
  for (const Snapshot& model : models.subspan(1)) {
    Forest other = from(model);
    for (const int root : other.roots)
      mean.roots.push_back(static_cast<int>(mean.nodes.size()) + root);
    for (TreeNode& node : other.nodes)
      node.first_category += static_cast<int>(mean.categories.size());
    mean.nodes.insert(mean.nodes.end(), other.nodes.begin(), other.nodes.end());
    mean.categories.insert(mean.categories.end(), other.categories.begin(), other.categories.end());
  }
  for (TreeNode& node : mean.nodes) node.value /= static_cast<float>(models.size());
  return mean;
}

Snapshot Forest::snapshot() const {
  Snapshot model;
  model.put("loss", std::array{loss});
  model.put("intercepts", intercepts);
  model.put("is_categorical", is_categorical);
  model.put("nodes", nodes);
  model.put("roots", roots);
  model.put("categories", categories);
  return model;
}

Forest Forest::first(std::size_t trees) const {
  Forest earlier = *this;
  earlier.nodes.resize(trees < roots.size() ? roots[trees] : nodes.size());
  earlier.roots.resize(trees);
  int listed = 0;
  for (const TreeNode& node : earlier.nodes) listed += node.categories;
  earlier.categories.resize(listed);
  return earlier;
}

std::span<const TreeNode> Forest::tree(std::size_t index) const {
  const std::size_t end = index + 1 < roots.size() ? roots[index + 1] : nodes.size();
  return std::span(nodes).first(end).subspan(roots[index]);
}

std::vector<float> Forest::margins(std::span<const float> rows) const {
  const std::int64_t count = std::ssize(rows) / columns();
  std::vector<float> results(count * outputs());
  std::array<std::int32_t, kRowsTogether> leaves{};
  for (std::int64_t first = 0; first < count; first += kRowsTogether) {
    const std::int64_t end = std::min(first + kRowsTogether, count);
    for (std::int64_t row = first; row < end; ++row)
      std::ranges::copy(intercepts, &results[row * outputs()]);
    for (std::size_t tree = 0; tree < roots.size(); ++tree) {
      const std::size_t output = tree % outputs();
      const TreeNode* root = &nodes[roots[tree]];
      find_leaves(*this, root, &rows[first * columns()], std::span(leaves).first(end - first));
      for (std::int64_t row = first; row < end; ++row)
        results[row * outputs() + output] += root[leaves[row - first]].value;
    }
  }
  return results;
}

std::vector<double> Forest::importance() const {
  std::vector<double> gains(columns());
  for (const TreeNode& node : nodes) gains[node.column] += saturated(node.gain);
  const double total = std::accumulate(gains.begin(), gains.end(), 0.0);
  for (double& gain : gains) gain = ratio(gain, total);
  return gains;
}

}  // namespace lockstep
