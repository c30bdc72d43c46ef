#include "lockstep/eval/importance.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "lockstep/core/random.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/model/rows.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kStretchRows = 256;
/// The floor on a growth factor, since ruin would make a loss infinite.
constexpr double kLeastGrowth = 1e-3;

/// Stretches that are spread evenly over some parts, with their features.
class Sample {
 public:
  /// `is_useful` passes over stretches with nothing to learn from. Each has `more` rows after it.
  template <class IsUseful>
  Sample(const Dataset& data, std::span<const SymbolRows> parts, std::int64_t rows,
         std::int64_t more, IsUseful is_useful, int threads)
      : width_(data.feature_count()) {
    std::vector<RowBlock> all = cut_into_blocks(parts, kStretchRows);
    std::erase_if(all, [&](const RowBlock& block) { return !is_useful(block); });
    std::int64_t useful = 0;
    for (const RowBlock& block : all) useful += block.rows.size();
    const std::int64_t count = std::min(
        std::ssize(all), divide_up(rows * std::ssize(all), std::max<std::int64_t>(useful, 1)));
    for (std::int64_t i = 0; i < count; ++i) {
      blocks.push_back(all[(2 * i + 1) * std::ssize(all) / (2 * count)]);
      blocks.back().rows.end += more;
      starts_.push_back(starts_.back() + blocks.back().rows.size());
    }
    values_.resize(starts_.back() * width_);
    parallel_items(threads, count, [&](std::int64_t i) {
      std::ranges::copy(data.features(blocks[i].rows), &values_[starts_[i] * width_]);
    });
  }

  [[nodiscard]] const float* own(std::size_t block, std::int64_t row) const {
    return &values_[(starts_[block] + row) * width_];
  }
  /// The features of the row that the shuffle swaps in for this row.
  [[nodiscard]] const float* other(std::size_t block, std::int64_t row) const {
    return &values_[permute(starts_[block] + row, starts_.back(), key_) * width_];
  }

  std::vector<RowBlock> blocks;

 private:
  std::int64_t width_;
  std::vector<std::int64_t> starts_{0};
  std::vector<float> values_;
  RandomWords key_ = random_words(0, Purpose::kImportance, 0, 0);
};

/// Returns one row's loss, and adds to `rises` how much it grows when each feature is swapped.
double add_rises(const Predictor& model, std::span<const float> own, std::span<const float> other,
                 float label, float weight, std::span<double> rises) {
  const std::vector<float> margins = model.margins(own);
  const auto loss_of = [&](const float* values) {
    const LossRows row{model.loss(), model.outputs(), 1, 0, &label, &weight, values};
    return row.differentiate(0, [](int, double, double) {});
  };
  const double loss = loss_of(margins.data());
  std::vector<float> effects = model.swap_effects(own, other);
  for (std::size_t feature = 0; feature < rises.size(); ++feature) {
    const std::span changes = std::span(effects).subspan(feature * margins.size(), margins.size());
    if (std::ranges::all_of(changes, [](float change) { return change == 0; })) continue;
    std::ranges::transform(changes, margins, changes.begin(), std::plus());
    rises[feature] += loss_of(changes.data()) - loss;
  }
  return loss;
}

/// The log return of a stretch with each of these features shuffled. One past the last is none.
void trade_shuffled(const MarketData& market_data, const Strategy& strategy, const Sample& sample,
                    std::size_t block, Range features, std::span<double> returns) {
  const int width = market_data.data.feature_count();
  const Tape whole{sample.blocks[block],
                   {},
                   read_moves(market_data.data, sample.blocks[block], market_data.settings)};
  std::vector<Tape> tapes(features.size(), whole);
  std::vector results(features.size(), std::vector<BarResult>(whole.size() - 1));
  std::vector<Leg> legs;
  for (std::int64_t i = 0; i < features.size(); ++i) {
    std::vector<float> values(sample.own(block, 0), sample.own(block, 0) + whole.size() * width);
    for (std::int64_t row = 0, feature = features.begin + i; row < whole.size() && feature < width;
         ++row)
      values[row * width + feature] = sample.other(block, row)[feature];
    tapes[i].features = std::move(values);
    legs.push_back({{market_data.terms, whole.size() - 1}, &tapes[i], nullptr, results[i].data()});
  }
  strategy(legs);
  for (std::int64_t i = 0; i < features.size(); ++i) {
    for (const BarResult& bar : results[i])
      returns[features.begin + i] += std::log(std::max(bar.growth, kLeastGrowth));
  }
}

}  // namespace

void Importance::add_predictions(const Dataset& data, const Window& test, const Predictor& model,
                                 const TradingSettings& settings, std::int64_t rows, int threads,
                                 const Heartbeat& heartbeat) {
  const std::vector<SymbolRows> parts = rows_to_label(data, test, settings.market, settings.label);
  const std::vector<float> labels =
      make_targets(data, parts, settings.market, settings.label, {model.loss()}, threads);
  const auto is_known = [&](float label) {
    return model.loss() == Loss::kSoftmax ? label < static_cast<float>(model.outputs())
                                          : !std::isnan(label);
  };
  const auto has_labels = [&](const RowBlock& block) {
    return std::ranges::any_of(std::span(labels).subspan(block.position, block.rows.size()),
                               is_known);
  };
  const Sample sample(data, parts, rows, 0, has_labels, threads);
  const std::size_t first = stretches.size();
  stretches.resize(first + sample.blocks.size());
  parallel_items(threads, std::ssize(sample.blocks), [&](std::int64_t i) {
    const RowBlock& block = sample.blocks[i];
    const SharedArray<float> weights = data.weights(block.rows);
    Stretch& stretch = stretches[first + i];
    std::vector<double> rises(model.features());
    for (std::int64_t row = 0; row < block.rows.size(); ++row) {
      heartbeat();
      if (const float label = labels[block.position + row]; is_known(label))
        stretch.size += add_rises(model, {sample.own(i, row), rises.size()},
                                  {sample.other(i, row), rises.size()}, label,
                                  weights.empty() ? 1 : weights[row], rises);
    }
    for (int feature = 0; feature < model.features(); ++feature)
      stretch.losses.emplace_back(data.column_of(feature), rises[feature]);
  });
}

void Importance::add_orders(const MarketData& market_data, int seeds,
                            const std::function<Snapshot(int)>& model_of, std::int64_t rows,
                            int threads, const Heartbeat& heartbeat) {
  std::vector<SymbolRows> deciding = market_data.parts;
  for (SymbolRows& part : deciding) --part.rows.end;
  const auto can_trade = [&](const RowBlock& block) {
    return is_ever_eligible(market_data.data, block.rows);
  };
  const Sample sample(market_data.data, deciding, rows, 1, can_trade, threads);
  const std::int64_t count = std::ssize(sample.blocks);
  std::vector<Strategy> strategies(std::min<std::int64_t>(seeds, count));
  parallel_items(threads, std::ssize(strategies), [&](std::int64_t seed) {
    strategies[seed] =
        greedy_strategy(model_of(static_cast<int>(seed)), market_data.settings.spread);
  });
  const std::int64_t ways = market_data.data.feature_count() + 1;
  const auto groups = divide_up<std::int64_t>(ways, kLegsSideBySide);
  std::vector returns(count, std::vector<double>(ways));
  parallel_items(threads, count * groups, [&](std::int64_t task) {
    heartbeat();
    const std::int64_t i = task / groups;
    trade_shuffled(market_data, strategies[i % seeds], sample, i,
                   shard(ways, static_cast<int>(groups), static_cast<int>(task % groups)),
                   returns[i]);
  });
  for (std::int64_t i = 0; i < count; ++i) {
    Stretch& stretch = stretches.emplace_back(Stretch{
        static_cast<double>(sample.blocks[i].rows.size() - 1) / market_data.window.bars_per_year});
    for (int feature = 0; feature < ways - 1; ++feature)
      stretch.losses.emplace_back(market_data.data.column_of(feature),
                                  returns[i].back() - returns[i][feature]);
  }
}

std::vector<Importance::Estimate> Importance::estimates() const {
  struct Sums {
    double loss = 0;
    double loss_squared = 0;
    double loss_by_size = 0;
  };
  std::map<int, Sums> by_column;
  double size = 0;
  double size_squared = 0;
  for (const Stretch& stretch : stretches) {
    size += stretch.size;
    size_squared += stretch.size * stretch.size;
    for (const auto& [column, loss] : stretch.losses) {
      Sums& own = by_column[column];
      own = {own.loss + loss, own.loss_squared + loss * loss,
             own.loss_by_size + loss * stretch.size};
    }
  }
  const auto count = static_cast<double>(stretches.size());
  std::vector<Estimate> all;
  for (const auto& [column, sums] : by_column) {
    const double value = ratio(sums.loss, size);
    const double residuals =
        sums.loss_squared - value * (2 * sums.loss_by_size - value * size_squared);
    all.push_back(
        {column, value,
         count > 1 ? ratio(std::sqrt(std::max(residuals, 0.0) * count / (count - 1)), size) : NAN});
  }
  std::ranges::stable_sort(all, std::greater(), &Estimate::value);
  return all;
}

}  // namespace lockstep
