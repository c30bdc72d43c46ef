#include "lockstep/trees/cuts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/core/noinit_adaptor.hpp>
#include <limits>
#include <numeric>
#include <set>

#include <bit>
#include "lockstep/core/random.hpp"
#include "lockstep/device/for_each.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/device/trace.hpp"
#include "lockstep/trees/device_rows.hpp"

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

/// Sampled values, left unset so that the threads that fill them first touch their memory.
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
  Survey(const RowSource& source, std::span<const int> categorical, Device& device)
      : Census(source.columns, categorical.size()) {
    source.on_device ? count_on_device(source, device)
                     : read(source, categorical, device.threads());
  }

  void count_on_device(const RowSource& source, Device& device) {
    const Buffer<std::int64_t> counts(device, 2 * missing.size());
    for_each(device, divide_up(source.count, +CountRareValues::kRows) * source.columns,
             CountRareValues{source.on_device.value_or(DeviceRows()), source.count, counts.data()});
    const std::vector<std::int64_t> both = counts.download();
    missing.assign(both.begin(), both.begin() + source.columns);
    largest.assign(both.begin() + source.columns, both.end());
  }

  void read(const RowSource& source, std::span<const int> categorical, int threads) {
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
        find_edges(values, max_bins, has_missing, &edges[column++ * kMaxBins]);
      }
    }
  });
  backend.world.broadcast(edges);
  return edges;
}

std::vector<float> edges_on_device(Device& device, const RowSource& source, const Survey& survey,
                                   int max_bins) {
  const SortedSample sample(device, source.on_device.value_or(DeviceRows()),
                            sampled_rows(source, device.threads()));
  const Buffer missing(device, survey.missing);
  const Buffer<float> edges(device, std::size_t{kMaxBins} * source.columns);
  for_each(device, source.columns,
           FindEdges{sample.columns(), missing.data(), max_bins, edges.data()});
  return edges.download();
}

}  // namespace

Cuts find_cuts(const Backend& backend, const RowSource& source, std::span<const int> categorical,
               int max_bins) {
  const TraceRange range("find cuts");
  const World& world = backend.world;
  Survey survey(source, categorical, *backend.device);
  world.sum(survey.missing);
  world.sum(survey.largest);
  const std::vector<float> sampled =
      source.on_device ? edges_on_device(*backend.device, source, survey, max_bins)
                       : sample_edges(backend, survey, max_bins);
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
