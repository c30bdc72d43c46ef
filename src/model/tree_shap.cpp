// SHAP values of trees, by the path-dependent algorithm of Lundberg, Erion and Lee.
#include <numeric>
#include "lockstep/core/ratio.hpp"
#include "lockstep/model/forest_predictor.hpp"

namespace lockstep {
namespace {

/// One distinct feature on the way from a root to a node.
struct PathStep {
  int column = -1;
  double unknown_share = 1;  ///< Of the training rows, the share that comes this way by its splits.
  double known_share = 1;    ///< 1 where the row itself comes this way, and otherwise 0.
  /// The weight of the subsets with as many features as this step's index.
  double weight = 1;
};

class Path {
 public:
  [[nodiscard]] std::span<const PathStep> steps() const {
    return std::span(steps_).first(last_ + 1);
  }

  void extend(PathStep step) {
    steps_.at(++last_) = {step.column, step.unknown_share, step.known_share, 0};
    for (int i = last_ - 1; i >= 0; --i) {
      steps_[i + 1].weight += step.known_share * steps_[i].weight * (i + 1) / (last_ + 1);
      steps_[i].weight *= step.unknown_share * (last_ - i) / (last_ + 1);
    }
  }

  /// Undoes the `extend` of the step with this index.
  void remove(int index) {
    each_weight_without(index, [&](int i, double weight) { steps_[i].weight = weight; });
    for (int i = index; i < last_; ++i)
      steps_[i] = {steps_[i + 1].column, steps_[i + 1].unknown_share, steps_[i + 1].known_share,
                   steps_[i].weight};
    --last_;
  }

  [[nodiscard]] double weight_without(int index) const {
    double total = 0;
    each_weight_without(index, [&](int, double weight) { total += weight; });
    return total;
  }

 private:
  template <class Use>
  void each_weight_without(int index, Use use) const {
    const auto [column, unknown, known, own] = steps_[index];
    double rest = steps_[last_].weight;
    for (int i = last_ - 1; i >= 0; --i) {
      const double before = steps_[i].weight;
      const double weight =
          (last_ + 1) * (known > 0 ? rest / (i + 1) : ratio(before, unknown * (last_ - i)));
      rest = before - weight * unknown * (last_ - i) / (last_ + 1);
      use(i, weight);
    }
  }

  std::array<PathStep, kMaxTreeDepth + 1> steps_{};
  int last_ = 0;
};

struct TreeWalk {
  const Forest& forest;
  std::span<const TreeNode> nodes;

  [[nodiscard]] double share_of(const TreeNode& parent, int child) const {
    return ratio(double{nodes[child].weight}, parent.weight);
  }

  /// The mean value of the leaves under a node, over the training rows.
  [[nodiscard]] double expected(int index) const {
    const TreeNode& node = nodes[index];
    if (node.left == 0) return node.value;
    return share_of(node, node.left) * expected(node.left) +
           share_of(node, node.left + 1) * expected(node.left + 1);
  }

  void explain(int index, Path path, const float* row, double* terms) const {
    const TreeNode& node = nodes[index];
    const std::span steps = path.steps();
    for (int i = 1; i < std::ssize(steps) && node.left == 0; ++i)
      terms[steps[i].column] +=
          path.weight_without(i) * (steps[i].known_share - steps[i].unknown_share) * node.value;
    if (node.left == 0) return;
    PathStep earlier{node.column};
    for (int i = 1; i < std::ssize(steps); ++i) {
      if (steps[i].column != node.column) continue;
      earlier = steps[i];
      path.remove(i);
      break;
    }
    const int taken = forest.child_of(node, row[node.column]);
    for (const int child : {node.left, node.left + 1}) {
      Path longer = path;
      longer.extend({node.column, earlier.unknown_share * share_of(node, child),
                     child == taken ? earlier.known_share : 0});
      explain(child, longer, row, terms);
    }
  }
};

}  // namespace

std::vector<double> ForestPredictor::contributions(std::span<const float> rows) const {
  const std::size_t width = features();
  const std::size_t count = rows.size() / width;
  std::vector<double> terms(count * outputs() * (width + 1));
  std::vector<double> bases(forest_.intercepts.begin(), forest_.intercepts.end());
  for (std::size_t tree = 0; tree < forest_.roots.size(); ++tree) {
    const TreeWalk walk{forest_, forest_.tree(tree)};
    const std::size_t output = tree % outputs();
    bases[output] += walk.expected(0);
    for (std::size_t row = 0; row < count; ++row)
      walk.explain(0, {}, &rows[row * width], &terms[(row * outputs() + output) * (width + 1)]);
  }
  for (std::size_t i = 0; i < count * outputs(); ++i)
    terms[i * (width + 1) + width] = bases[i % outputs()];
  return terms;
}

}  // namespace lockstep
