#include "lockstep/trees/forest.hpp"

#include <algorithm>
#include <numeric>

#include "lockstep/core/ratio.hpp"

namespace lockstep {
Forest Forest::from(const Snapshot& model) {
  return {model.one<Loss>("loss"),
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

std::vector<double> Forest::importance() const {
  std::vector<double> gains(columns());
  for (const TreeNode& node : nodes) gains[node.column] += saturated(node.gain);
  const double total = std::accumulate(gains.begin(), gains.end(), 0.0);
  for (double& gain : gains) gain = ratio(gain, total);
  return gains;
}

}  // namespace lockstep
