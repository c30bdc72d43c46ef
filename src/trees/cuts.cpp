#include "lockstep/trees/cuts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/core/noinit_adaptor.hpp>
#include <limits>
#include <numeric>
#include <set>

#include "lockstep/core/random.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kColumnsAtOnce = 8;
constexpr std::size_t kMaxCategories = kMaxBins - 1;

/// One row from each of many equal strata, counted from this rank's first. A small table is taken
/// whole.
std::vector<int> sampled_rows(const RowSource& source, int threads) {
  const std::int64_t strata = source.rows_sampled();
  std::vector<int> rows(strata);
  parallel_blocks(threads, strata, [&](int, Range own) {
    for (std::int64_t i = own.begin; i < own.end; ++i) {
      const Range stratum{source.all_training * i / strata, source.all_training * (i + 1) / strata};
      const std::int64_t offset =
          uniform_below(random_words(0, Purpose::kCutSample, i, 0)[0], stratum.size());
      rows[i] = static_cast<int>(stratum.begin + offset - source.training.begin);
    }
  });
  std::erase_if(rows, [&](int row) { return row < 0 || row >= source.training.size(); });
  return rows;
}

/// Its memory is first touched by the threads that fill it.
using Sample = std::vector<float, boost::noinit_adaptor<std::allocator<float>>>;

/// What each column holds, among some rows.
struct Census {
  Census(std::size_t columns, std::size_t categorical)
      : missing(columns), largest(columns), categories(categorical) {}

  std::vector<std::int64_t> missing;
  std::vector<std::int64_t> largest;  ///< Values that are the largest float.
  std::vector<std::set<float>> categories;
};

LOCKSTEP_VECTORISED bool has_rare_values(std::span<const float> values) {
  int found = 0;
  for (const float value : values) found |= value < std::numeric_limits<float>::max() ? 0 : 1;
  return found != 0;
}

LOCKSTEP_VECTORISED void count_rare_values(std::span<const float> values, Census& census) {
  const std::size_t columns = census.missing.size();
  std::int64_t* missing = census.missing.data();
  std::int64_t* largest = census.largest.data();
  for (; !values.empty(); values = values.subspan(columns)) {
    for (std::size_t column = 0; column < columns; ++column) {
      missing[column] += std::isnan(values[column]) ? 1 : 0;
      largest[column] += values[column] == std::numeric_limits<float>::max() ? 1 : 0;
    }
  }
}

void collect_categories(std::span<const float> values, std::span<const int> categorical,
                        Census& census) {
  for (std::size_t i = 0; i < categorical.size(); ++i) {
    std::set<float>& found = census.categories[i];
    for (std::size_t at = categorical[i]; at < values.size() && found.size() <= kMaxCategories;
         at += census.missing.size()) {
      if (!std::isnan(values[at])) found.insert(values[at] + 0.F);
    }
  }
}

/// What one pass over a rank's rows finds.
struct Survey : Census {
  Survey(const RowSource& source, std::span<const int> categorical, int threads)
      : Census(source.columns, categorical.size()) {
    const std::vector<int> sampled = sampled_rows(source, threads);
    const std::size_t columns = source.columns;
    sample.resize(sampled.size() * columns);
    std::vector<Census> by_thread(threads, *this);
    const auto look = [&](int thread, Range rows, std::span<const float> values) {
      if (has_rare_values(values)) count_rare_values(values, by_thread[thread]);
      collect_categories(values, categorical, by_thread[thread]);
      for (auto row = std::ranges::lower_bound(sampled, rows.begin);
           row != sampled.end() && *row < rows.end; ++row)
        std::copy_n(&values[(*row - rows.begin) * columns], columns,
                    &sample[(row - sampled.begin()) * columns]);
    };
    reading_seconds = source.each_piece(threads, {0, source.count}, RowSource::Pass::kSurvey, look);
    for (Census& own : by_thread) {
      std::ranges::transform(missing, own.missing, missing.begin(), std::plus());
      std::ranges::transform(largest, own.largest, largest.begin(), std::plus());
      for (std::size_t i = 0; i < categories.size(); ++i) categories[i].merge(own.categories[i]);
    }
  }

  Sample sample;
  double reading_seconds = 0;
};

/// A radix sort in three passes, several times as fast here as Boost's `float_sort`. No value is
/// NaN.
void sort_floats(std::vector<float>& values, std::vector<float>& spare) {
  constexpr int kDigitBits = 11;
  const auto digit = [](float value, int pass) {
    const auto bits = std::bit_cast<std::int32_t>(value);
    const auto in_order = static_cast<std::uint32_t>(bits ^ (bits >> 31 | INT32_MIN));
    return in_order >> pass * kDigitBits & ((1U << kDigitBits) - 1);
  };
  std::array<std::array<std::uint32_t, 1 << kDigitBits>, 3> next{};
  for (const float value : values) {
    for (int pass = 0; pass < 3; ++pass) ++next[pass][digit(value, pass)];
  }
  spare.resize(values.size());
  for (int pass = 0; pass < 3; ++pass) {
    if (std::ranges::max(next[pass]) == values.size()) continue;
    std::exclusive_scan(next[pass].begin(), next[pass].end(), next[pass].begin(), 0U);
    for (const float value : values) spare[next[pass][digit(value, pass)]++] = value;
    values.swap(spare);
  }
}

/// Each bin takes an equal share of the values that are left, so ties waste no bins. They are
/// sorted.
std::vector<float> quantile_edges(std::span<const float> values, int bins) {
  std::vector<float> edges;
  for (auto next = values.begin(); next != values.end() && std::ssize(edges) <= bins;
       next = std::upper_bound(next, values.end(), *next))
    edges.push_back(*next);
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
  const Sample sample = backend.world.gather(std::move(survey.sample));
  std::vector<float> edges(columns * kMaxBins, NAN);
  parallel_blocks(backend.device->threads(), std::ssize(survey.missing), [&](int, Range own) {
    // A few columns at once, since they share their cache lines.
    std::array<std::vector<float>, kColumnsAtOnce> taken;
    std::vector<float> spare;
    for (std::int64_t first = own.begin; first < own.end; first += kColumnsAtOnce) {
      const std::span some = std::span(taken).first(std::min(kColumnsAtOnce, own.end - first));
      for (std::vector<float>& values : some) values.resize(sample.size() / columns);
      for (std::size_t row = 0; row < some[0].size(); ++row) {
        for (std::size_t i = 0; i < some.size(); ++i)
          some[i][row] = sample[row * columns + first + i] + 0.F;
      }
      for (std::int64_t column = first; std::vector<float>& values : some) {
        const bool has_missing = survey.missing[column] > 0;
        if (has_missing) std::erase_if(values, [](float value) { return std::isnan(value); });
        sort_floats(values, spare);
        std::ranges::copy(
            quantile_edges(values, std::min(max_bins, kMaxBins - (has_missing ? 1 : 0))),
            &edges[column++ * kMaxBins]);
      }
    }
  });
  backend.world.broadcast(edges);
  return edges;
}

}  // namespace

Cuts find_cuts(const Backend& backend, const RowSource& source, std::span<const int> categorical,
               int max_bins) {
  const World& world = backend.world;
  Survey survey(source, categorical, backend.device->threads());
  world.sum(survey.missing);
  world.sum(survey.largest);
  const std::vector<float> sampled = sample_edges(backend, survey, max_bins);
  Cuts cuts{.reading_seconds = survey.reading_seconds};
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
