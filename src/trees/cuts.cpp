#include "lockstep/trees/cuts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <limits>
#include <numeric>
#include <set>

#include "lockstep/core/random.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

constexpr int kValuesAtOnce = 1 << 22;
constexpr std::int64_t kMostSampled = 1 << 18;
constexpr std::int64_t kLeastSampled = 1 << 12;
constexpr std::int64_t kMostSampledValues = 1 << 26;
constexpr std::size_t kMaxCategories = kMaxBins - 1;

/// One row from each of many equal strata, counted from this rank's first. A small table is taken
/// whole.
std::vector<int> sampled_rows(const RowSource& source) {
  const std::int64_t strata = source.rows_sampled();
  std::vector<int> rows;
  for (int i = 0; i < strata; ++i) {
    const Range stratum{source.all_training * i / strata, source.all_training * (i + 1) / strata};
    const std::int64_t row =
        stratum.begin +
        uniform_below(random_words(0, Purpose::kCutSample, i, 0)[0], stratum.size());
    if (row >= source.training.begin && row < source.training.end)
      rows.push_back(row - source.training.begin);
  }
  return rows;
}

/// What one pass over a rank's rows finds.
class Survey {
 public:
  Survey(const RowSource& source, std::span<const int> categorical, int threads)
      : source_(source),
        categorical_(categorical),
        threads_(threads),
        sampled_(sampled_rows(source)),
        missing(source.columns),
        largest(source.columns),
        categories(categorical.size()) {
    sample.reserve(sampled_.size() * source.columns);
    for (std::int64_t first = 0; first < source.count; first += source.rows_at_once()) {
      const Range rows{first, std::min<std::int64_t>(first + source.rows_at_once(), source.count)};
      const SharedArray<float> values = source.read(rows);
      count_missing(values);
      collect_categories(values);
      for (auto row = std::ranges::lower_bound(sampled_, first);
           row != sampled_.end() && *row < rows.end; ++row) {
        const auto begin = values.begin() + (*row - first) * source.columns;
        sample.insert(sample.end(), begin, begin + source.columns);
      }
    }
  }

 private:
  void count_missing(std::span<const float> values) {
    const std::size_t columns = source_.columns;
    parallel_blocks(threads_, std::ssize(values) / source_.columns, [&](int, Range rows) {
      std::vector<int> own(2 * columns);
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        for (std::size_t column = 0; column < columns; ++column) {
          const float value = values[row * columns + column];
          own[column] += std::isnan(value) ? 1 : 0;
          own[columns + column] += value == std::numeric_limits<float>::max() ? 1 : 0;
        }
      }
      for (std::size_t i = 0; i < own.size(); ++i) {
        if (own[i] > 0) atomic_add((i < columns ? missing : largest)[i % columns], own[i]);
      }
    });
  }

  void collect_categories(std::span<const float> values) {
    for (std::size_t i = 0; i < categorical_.size(); ++i) {
      for (std::size_t at = categorical_[i];
           at < values.size() && categories[i].size() <= kMaxCategories; at += source_.columns) {
        if (!std::isnan(values[at])) categories[i].insert(values[at] + 0.F);
      }
    }
  }

  const RowSource& source_;
  std::span<const int> categorical_;
  int threads_;
  std::vector<int> sampled_;

 public:
  std::vector<std::int64_t> missing;
  std::vector<std::int64_t> largest;  ///< Values that are the largest float.
  std::vector<std::set<float>> categories;
  std::vector<float> sample;
};

/// Each bin takes an equal share of the values that are left, so ties waste no bins.
std::vector<float> quantile_edges(std::vector<float> values, int bins) {
  boost::sort::pdqsort(values.begin(), values.end());
  std::vector<float> edges;
  std::ranges::unique_copy(values, std::back_inserter(edges));
  if (std::ssize(edges) <= bins) return edges;
  edges.clear();
  for (auto next = values.begin(); next != values.end(); --bins) {
    edges.push_back(*next);
    const auto share = std::max<std::ptrdiff_t>((values.end() - next) / bins, 1);
    next = std::upper_bound(next, values.end(), next[share - 1]);
  }
  return edges;
}

std::vector<float> all_categories(const World& world, const std::set<float>& own, int column) {
  std::set<float> all;
  for (const auto& part : world.all_gather(std::vector(own.begin(), own.end())))
    all.insert(part.begin(), part.end());
  if (all.size() > kMaxCategories) {
    throw InputError(
        fmt::format("--categorical: column {} has more than {} categories, which is the limit",
                    column, kMaxCategories));
  }
  return {all.begin(), all.end()};
}

/// The root finds the edges, which are then the same everywhere. Columns have kMaxBins places each.
std::vector<float> sample_edges(const Backend& backend, Survey& survey, int max_bins) {
  const std::size_t columns = survey.missing.size();
  const std::vector<float> sample = backend.world.gather(std::move(survey.sample));
  std::vector<float> edges(columns * kMaxBins, NAN);
  parallel_items(backend.device->threads(), std::ssize(survey.missing), [&](std::int64_t column) {
    std::vector<float> values;
    values.reserve(sample.size() / columns);
    for (std::size_t at = column; at < sample.size(); at += columns) {
      if (!std::isnan(sample[at])) values.push_back(sample[at] + 0.F);
    }
    const int bins = std::min(max_bins, kMaxBins - (survey.missing[column] > 0 ? 1 : 0));
    std::ranges::copy(quantile_edges(std::move(values), bins), &edges[column * kMaxBins]);
  });
  backend.world.broadcast(edges);
  return edges;
}

}  // namespace

int RowSource::rows_at_once() const {
  return round_up(divide_up(kValuesAtOnce, columns), kRowUnit);
}

std::int64_t RowSource::rows_sampled() const {
  return std::min(all_training,
                  std::clamp(kMostSampledValues / columns, kLeastSampled, kMostSampled));
}

Cuts find_cuts(const Backend& backend, const RowSource& source, std::span<const int> categorical,
               int max_bins) {
  const World& world = backend.world;
  Survey survey(source, categorical, backend.device->threads());
  world.sum(survey.missing);
  world.sum(survey.largest);
  const std::vector<float> sampled = sample_edges(backend, survey, max_bins);
  Cuts cuts;
  for (int index = 0; index < source.columns; ++index) {
    const auto listed = std::ranges::find(categorical, index);
    Column column{.first_edge = static_cast<int>(cuts.edges.size()),
                  .bits_before = index > 0 ? cuts.bits_per_row() : 0,
                  .has_missing = survey.missing[index] > 0,
                  .is_categorical = listed != categorical.end(),
                  .has_largest_float = survey.largest[index] > 0};
    std::vector<float> edges(&sampled[std::size_t{kMaxBins} * index],
                             &sampled[std::size_t{kMaxBins} * index] + kMaxBins);
    std::erase_if(edges, [](float edge) { return std::isnan(edge); });
    if (column.is_categorical)
      edges = all_categories(world, survey.categories[listed - categorical.begin()], index);
    if (edges.empty()) edges.push_back(0);
    column.bins = static_cast<int>(edges.size());
    column.bits = static_cast<int>(std::bit_ceil<unsigned>(std::bit_width(column.codes() - 1U)));
    cuts.columns.push_back(column);
    cuts.edges.insert(cuts.edges.end(), edges.begin(), edges.end());
  }
  const double values = static_cast<double>(world.sum(source.count)) * source.columns;
  cuts.density = 1 - std::accumulate(survey.missing.begin(), survey.missing.end(), 0.0) / values;
  return cuts;
}

}  // namespace lockstep
