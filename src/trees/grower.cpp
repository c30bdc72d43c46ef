#include "lockstep/trees/grower.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>

namespace lockstep {
namespace {

/// Ranks share out a level's nodes once searching its bins takes longer than sending the winners.
constexpr std::int64_t kShareSearchAbove = 1 << 21;
/// By default, a child needs this share of the root's weight, up to kMostChildWeight.
constexpr double kChildShare = 1.0 / 12;
constexpr double kMostChildWeight = 5000;
/// A rarer event gets a leaf if its gain is this many times that of chance, and it has this share
/// of the rows, and at least so many.
constexpr double kRareGain = 25;
constexpr double kRareShare = 0.005;
constexpr double kFewestRareRows = 30;

int share_of(std::size_t count, double share) {
  return std::max(1, static_cast<int>(static_cast<double>(count) * share));
}

/// `count` of the indices below `size`, in a random order.
std::vector<int> draw_indices(int count, std::size_t size, const RandomWords& key) {
  std::vector<int> indices(count);
  for (int i = 0; i < count; ++i) indices[i] = static_cast<int>(permute(i, size, key));
  return indices;
}

/// No choice of columns needs more room than the widest.
HistogramLayout widest_layout(const Cuts& cuts, const TreeSettings& settings, bool for_gpu) {
  std::vector<int> columns(cuts.columns.size());
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::stable_sort(columns, std::greater(),
                           [&](int index) { return cuts.columns[index].codes(); });
  columns.resize(share_of(columns.size(), settings.colsample_bytree));
  HistogramLayout layout(cuts, columns, settings.max_cat_to_onehot, for_gpu);
  if (const auto bins = std::int64_t{layout.size()} << settings.depth;
      bins > std::numeric_limits<int>::max()) {
    throw InputError(
        fmt::format("--depth {} needs {} of histograms, past the limit of 32 GiB; lower it, "
                    "--max-bin or --colsample-bytree",
                    settings.depth, bytes_text(bins * sizeof(GradientSum))));
  }
  return layout;
}

template <class T>
std::span<std::int64_t> as_integers(std::span<T> values) {
  return {reinterpret_cast<std::int64_t*>(values.data()),
          values.size_bytes() / sizeof(std::int64_t)};
}

/// Turns a split of bins into a split of values.
void describe(const NodeSplit& split, const Cuts& cuts, TreeNode& node,
              std::vector<float>& categories) {
  const Column& column = cuts.columns[split.column];
  const auto edges = std::span(cuts.edges).subspan(column.first_edge, column.bins);
  node.column = split.column;
  node.gain = saturated(split.gain);
  node.missing_goes_left = split.missing_goes_left;
  if (!column.is_categorical) {
    node.threshold = split.position + 1 < column.bins ? edges[split.position + 1]
                                                      : std::numeric_limits<float>::max();
    return;
  }
  node.first_category = static_cast<int>(categories.size());
  for (int bin = 0; bin < column.bins; ++bin) {
    if (split.side_of(bin) == 1) categories.push_back(edges[bin]);
  }
  node.categories = static_cast<int>(categories.size()) - node.first_category;
}

/// No threshold lies above the largest float. So where a column holds that, a split of all its
/// values from the missing ones is turned round: the values go right of the lowest float.
bool turn_if_needed(const NodeSplit& split, const Cuts& cuts, TreeNode& node) {
  const Column& column = cuts.columns[split.column];
  if (!column.has_largest_float || split.position + 1 < column.bins) return false;
  node.threshold = std::numeric_limits<float>::lowest();
  node.missing_goes_left = 1;
  return true;
}

/// Appends the tree breadth first, and returns its values by heap number.
std::vector<float> append_tree(const Level& leaves, const SplitRule& rule, double rate,
                               const Cuts& cuts, Forest& forest) {
  forest.roots.push_back(static_cast<int>(forest.nodes.size()));
  std::vector<float> values(2UL * leaves.nodes());
  std::vector<int> queue{1};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const int number = queue[next];
    values[number] = static_cast<float>(rate * rule.value(leaves.total(number)));
    TreeNode node{.value = values[number],
                  .weight = saturated(rule.weight_of(leaves.total(number)))};
    if (number < leaves.nodes() && leaves.splits[number].gain > 0) {
      describe(leaves.splits[number], cuts, node, forest.categories);
      node.left = static_cast<int>(queue.size());
      const int turned = turn_if_needed(leaves.splits[number], cuts, node) ? 1 : 0;
      queue.insert(queue.end(), {2 * number + turned, 2 * number + 1 - turned});
    }
    forest.nodes.push_back(node);
  }
  return values;
}

}  // namespace

Grower::Grower(const Backend& backend, const RowSource& source, Cuts cuts,
               const TreeSettings& settings, std::uint64_t seed, SharedBins* bins)
    : backend_(backend),
      device_(*backend.device),
      cuts_(std::move(cuts)),
      settings_(settings),
      seed_(seed),
      training_(source.training),
      all_training_(source.all_training),
      layout_(widest_layout(cuts_, settings, device_.is_gpu())),
      slots_(device_, layout_.slots),
      tile_offsets_(device_, layout_.tile_offsets),
      column_offsets_(device_, layout_.column_offsets),
      places_(device_, source.count, "rows"),
      listed_rows_(device_, source.count, "rows"),
      list_starts_(device_, (1 << settings.depth) / 4 + 2),
      list_counts_(device_, list_starts_.size()),
      built_(device_, std::size_t{1} * layout_.size() << std::max(settings.depth - 2, 0),
             "histograms"),
      levels_{Buffer<GradientSum>(device_, 2 * built_.size(), "histograms"),
              Buffer<GradientSum>(device_, built_.size(), "histograms")},
      candidates_(device_, layout_.slots.size() << (settings.depth - 1), "histograms"),
      splits_(device_, 1 << settings.depth),
      values_(device_, 2 << settings.depth),
      root_(device_, 2),
      matrix_(backend, source, cuts_, static_cast<int>(layout_.slots.size()), bins) {}

void Grower::grow(std::span<const QuantisedGradient> gradients, GradientScale scale,
                  std::span<float> margins, Forest& forest) {
  const auto tree = static_cast<int>(forest.roots.size());
  choose_columns(tree);
  Level level{0, splits_.data(), start(tree, gradients.data())};
  SplitRule rule{scale, settings_.lambda, settings_.alpha, settings_.gamma};
  rule.min_child_weight = settings_.min_child_weight.value_or(
      std::min(kChildShare * rule.weight_of(level.root), kMostChildWeight));
  if (!settings_.min_child_weight) {
    rule.rare_child_weight =
        rule.weight_of(level.root) *
        std::max(kRareShare, kFewestRareRows / static_cast<double>(all_training_));
    rule.rare_gain = kRareGain * scale.chance_gain;
  }
  // A gain is in the square of the labels' unit, which may be a small one.
  const double largest_gradient = std::min(std::ldexp(scale.gradient, kGradientBits), 1.0);
  if (forest.loss == Loss::kSquaredError) rule.least_gain *= largest_gradient * largest_gradient;
  splits_.clear();
  for (; level.depth < settings_.depth; ++level.depth)
    split(level, rule, build_histograms(level, gradients.data(), scale));

  std::vector<NodeSplit> splits = splits_.download();
  values_.send(append_tree({level.depth, splits.data(), level.root}, rule, settings_.learning_rate,
                           cuts_, forest));
  matrix_.each_page(false, [&](const Page& page) {
    add_leaves(device_, {{page, level, places_.data()}, values_.data(), margins.data()});
  });
}

void Grower::choose_columns(int tree) {
  const auto count = static_cast<int>(layout_.slots.size());
  const auto key = [&](int draw) {
    return random_words(seed_, Purpose::kColumnSample, draw, tree);
  };
  if (settings_.colsample_bytree < 1) {
    layout_ = {cuts_, draw_indices(count, cuts_.columns.size(), key(0)),
               settings_.max_cat_to_onehot, device_.is_gpu()};
    tile_offsets_.send(layout_.tile_offsets);
    column_offsets_.send(layout_.column_offsets);
  }
  if (settings_.colsample_bytree < 1 || settings_.colsample_bylevel < 1) {
    for (Slot& slot : layout_.slots) slot.levels = 0;
    for (int depth = 0; depth < settings_.depth; ++depth) {
      for (const int slot :
           draw_indices(share_of(count, settings_.colsample_bylevel), count, key(depth + 1))) {
        layout_.slots[slot].levels |= 1U << depth;
      }
    }
    slots_.send(layout_.slots);
  }
  std::vector<int> columns(count);
  std::ranges::transform(layout_.slots, columns.begin(), &Slot::column);
  matrix_.select(std::move(columns));
}

GradientSum Grower::start(int tree, const QuantisedGradient* gradients) {
  root_.clear();
  reduce(device_, static_cast<int>(places_.size()),
         StartTree{seed_, tree, training_, static_cast<float>(settings_.subsample), gradients,
                   places_.data()},
         root_.data());
  backend_.sum(root_.span());
  const std::vector<std::int64_t> sums = root_.download();
  return {sums[0], sums[1]};
}

const GradientSum* Grower::build_histograms(const Level& level, const QuantisedGradient* gradients,
                                            GradientScale scale) {
  // The last level, which is the widest, falls to the larger buffer.
  const auto of_depth = [&](int depth) {
    return levels_.at((settings_.depth - 1 - depth) % 2).data();
  };
  const int lists = level.lists();
  const std::span built(level.depth == 0 ? of_depth(0) : built_.data(),
                        std::size_t{1} * lists * layout_.size());
  device_.clear(std::as_writable_bytes(built));
  const RowLists listed{listed_rows_.data(), list_starts_.data(), list_counts_.data()};
  const int shared_bytes =
      settings_.shared_memory < 0 ? std::numeric_limits<int>::max() : settings_.shared_memory << 10;
  matrix_.each_page(true, [&](const Page& page) {
    route_and_list(device_, {page, level, places_.data()}, listed);
    if (page.first_row >= training_.size()) return;
    add_histograms(
        device_,
        {page, listed, lists, gradients + page.first_row, layout_.tiles(), tile_offsets_.data(),
         column_offsets_.data(), layout_.size(), built.data(), scale.has_unit_hessians},
        layout_, shared_bytes);
  });
  backend_.sum(as_integers(built));
  if (level.depth > 0) {
    for_each(device_, static_cast<int>(built.size()),
             SubtractSiblings{level, layout_.size(), of_depth(level.depth - 1), built.data(),
                              of_depth(level.depth)});
  }
  return of_depth(level.depth);
}

void Grower::split(const Level& level, const SplitRule& rule, const GradientSum* histograms) {
  const World& world = backend_.world;
  const bool is_large = std::int64_t{level.nodes()} * layout_.size() > kShareSearchAbove;
  const bool shares =
      settings_.split_search == "sharded" || (settings_.split_search == "auto" && is_large);
  const Range own =
      shares ? shard(level.nodes(), world.size(), world.rank()) : Range{0, level.nodes()};
  find_splits(device_, {level, own, rule, slots_.span(), layout_.most_bins, histograms,
                        layout_.size(), candidates_.data()});
  if (shares) backend_.sum(as_integers(splits_.span().subspan(level.nodes(), level.nodes())));
}

}  // namespace lockstep
