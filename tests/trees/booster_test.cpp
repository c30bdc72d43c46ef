// Small forests, worked out on paper.
#include "lockstep/trees/booster.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "support/paths.hpp"
#include "support/tables.hpp"

namespace lockstep {
namespace {

using testing::ElementsAre;
using testing::FloatNear;

class Boosting : public OnEachPath {
 protected:
  Forest grow(const MadeTable& table, const std::vector<int>& categorical = {}) {
    const Backend backend = open_path();
    Booster booster(backend, table.source(),
                    find_cuts(backend, table.source(), categorical, settings.max_bin),
                    {Loss::kSquaredError, 1, table.labels}, settings, 1);
    for (int round = 0; round < rounds; ++round) booster.boost();
    // The margins that training keeps must be those of the forest that it leaves.
    const std::vector<float> margins = booster.save().get<float>("training/0");
    EXPECT_EQ(booster.forest().margins(table.values), margins);
    return booster.forest();
  }

  TreeSettings settings{.depth = 1, .learning_rate = 1, .lambda = 0, .min_child_weight = 1};
  int rounds = 1;
};
LOCKSTEP_ON_PATHS(Boosting, "cpu", "general");

TEST_P(Boosting, GainsAndLeavesFollowTheFormulas) {
  // The mean is 4, so the gradients are 3, 3, -1 and -5. After alpha each side has 5.
  const MadeTable table{1, {10, 20, 30, 40}, {1, 1, 5, 9}};
  settings = {.depth = 1,
              .learning_rate = 0.5,
              .lambda = 2,
              .alpha = 1,
              .gamma = 12.5,
              .min_child_weight = 1};
  const Forest forest = grow(table);
  EXPECT_EQ(forest.nodes[0].threshold, 30);
  EXPECT_EQ(forest.nodes[0].gain, 25 / 4.F + 25 / 4.F);
  EXPECT_THAT(forest.margins(std::vector{29.9F, 30.F}), ElementsAre(4 - 0.625, 4 + 0.625));
  settings.gamma = 12.6;
  EXPECT_EQ(grow(table).nodes.size(), 1);
  settings.gamma = 0;
  settings.min_child_weight = 2.1;
  EXPECT_EQ(grow(table).nodes.size(), 1);
}

TEST_P(Boosting, TiesGoToTheLowerColumnAndThreshold) {
  const TreeNode root = grow({3, {5, 1, 1, 5, 2, 2, 5, 3, 3}, {0, 3, 0}}).nodes[0];
  EXPECT_EQ(std::pair(root.column, root.threshold), std::pair(1, 2.F));
}

TEST_P(Boosting, MissingValuesLearnTheirDirection) {
  const std::vector<float> values{1, 2, NAN, NAN};
  EXPECT_THAT(grow({1, values, {0, 8, 0, 0}}).margins(values), ElementsAre(0, 8, 0, 0));
  EXPECT_THAT(grow({1, values, {8, 0, 0, 0}}).margins(values), ElementsAre(8, 0, 0, 0));
  for (const std::vector<int>& categorical : {std::vector<int>(), std::vector{0}}) {
    settings.max_cat_to_onehot = 1;
    EXPECT_THAT(grow({1, values, {0, 0, 4, 4}}, categorical).margins(std::vector<float>{1, 2, NAN}),
                ElementsAre(0, 0, 4));
  }
}

TEST_P(Boosting, CategoriesSplitByPartitionOrOneAgainstTheRest) {
  const MadeTable table{1, {0, 7, 30, 500}, {9, 0, 7, 0}};
  const std::vector<float> with_unknown{0, 7, 30, 500, 8};
  EXPECT_THAT(grow(table, {0}).margins(with_unknown), ElementsAre(8, 0, 8, 0, 0));
  settings.max_cat_to_onehot = 5;
  const auto rest = FloatNear(7 / 3.F, 1e-6F);
  EXPECT_THAT(grow(table, {0}).margins(with_unknown), ElementsAre(9, rest, rest, rest, rest));
}

TEST_P(Boosting, ManyRowsAtOnceGetWhatEachDoesAlone) {
  const MadeTable table = mixed_table(300, 12, 0.1);
  rounds = 8;
  for (const int depth : {1, 3, 8}) {
    settings = {.depth = depth, .min_child_weight = 1, .colsample_bytree = 0.5};
    const Forest forest = grow(table, {0});
    std::vector<float> alone;
    for (std::size_t first = 0; first < table.values.size(); first += forest.columns())
      alone.push_back(forest.margins(std::span(table.values).subspan(first, forest.columns()))[0]);
    EXPECT_EQ(forest.margins(table.values), alone) << depth;
  }
}

TEST_P(Boosting, SamplingTakesItsShareOfRowsAndColumns) {
  const MadeTable table = mixed_table(2000, 40, 0.1);
  settings = {.depth = 5,
              .min_child_weight = 1,
              .subsample = 0.3,
              .colsample_bytree = 0.1,
              .colsample_bylevel = 0.25};
  rounds = 12;
  const Forest forest = grow(table, {0, 1});
  std::set<int> of_all;
  for (int index = 0; index < rounds; ++index) {
    const std::span<const TreeNode> tree = forest.tree(index);
    EXPECT_NEAR(tree[0].weight, 600, 4 * 20.5);
    std::set<int> of_tree;
    std::map<int, std::set<int>> of_level;
    std::vector<int> depths(tree.size());
    for (std::size_t i = 0; i < tree.size(); ++i) {
      if (tree[i].left == 0) continue;
      depths[tree[i].left] = depths[tree[i].left + 1] = depths[i] + 1;
      for (auto* set : {&of_all, &of_tree, &of_level[depths[i]]}) set->insert(tree[i].column);
      EXPECT_EQ(of_level[depths[i]].size(), 1);
    }
    EXPECT_LE(of_tree.size(), 4);
  }
  EXPECT_GT(of_all.size(), 12);
}

TEST(Cuts, BinsShareOutTheValuesAndTiesWasteNone) {
  const MadeTable table{1, {0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, NAN}};
  const Cuts cuts = find_cuts(open_cpu(), table.source(), {}, 4);
  EXPECT_THAT(cuts.edges, ElementsAre(0, 1, 3, 5));
  EXPECT_EQ(cuts.columns[0].bits, 4);
  EXPECT_THAT(
      cuts.columns[0].codes_of(std::array<float, 5>{-9, 0.9F, 1, 99, NAN}, cuts.edges.data()),
      ElementsAre(0, 0, 1, 3, 4));
}

TEST(Cuts, OfASampleAreNearTheQuantiles) {
  MadeTable table{1, std::vector<float>(600'000)};
  std::iota(table.values.begin(), table.values.end(), 0.F);
  const Cuts cuts = find_cuts(open_cpu(), table.source(), {}, kMaxBins);
  ASSERT_EQ(cuts.edges.size(), kMaxBins);
  EXPECT_NEAR(cuts.edges[64], 150'000, 5);
}

TEST(ExactMath, AgreesWithTheLibrary) {
  for (int i = -5000; i < 5000; ++i) {
    const double x = i * 0.1371;
    EXPECT_NEAR(exact_exp(x) / std::exp(x), 1, 1e-12);
    EXPECT_NEAR(exact_log(std::exp(x)), x, 1e-12);
  }
}

}  // namespace
}  // namespace lockstep
