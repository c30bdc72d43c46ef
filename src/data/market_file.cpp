#include "lockstep/data/market_file.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "lockstep/core/hash.hpp"
#include "lockstep/data/dataset.hpp"

namespace lockstep {
namespace {

/// Many short symbols are written in one call, since each call sums the checksums of whole chunks.
constexpr std::size_t kValuesWrittenAtOnce = 1 << 19;

/// An array of this shape, to which `add(series, row, values)` appends each bar's values.
template <class T, class Add>
void write_by_bar(Hdf5File& file, const Market& market, const char* name, const Extents& shape,
                  Add add) {
  file.declare<T>(name, shape);
  std::vector<T> values;
  std::int64_t written = 0;
  std::int64_t added = 0;
  for (const Series& series : market.series) {
    for (std::size_t row = 0; row < series.bars.size(); ++row) {
      add(series, row, values);
      if (++added < shape[0] && values.size() < kValuesWrittenAtOnce) continue;
      file.write_at(name, std::exchange(written, added), values);
      values.clear();
    }
  }
}

void write_bars(Hdf5File& file, const Market& market, std::int64_t rows) {
  write_by_bar<std::int64_t>(
      file, market, "time", {rows},
      [](const Series& series, std::size_t row, auto& to) { to.push_back(series.bars[row].time); });
  if (!market.closes_only) {
    write_by_bar<double>(file, market, "ohlcv", {rows, kOhlcvColumns},
                         [](const Series& series, std::size_t row, auto& to) {
                           const Bar& bar = series.bars[row];
                           to.insert(to.end(),
                                     {bar.open, bar.high, bar.low, bar.close, bar.volume});
                         });
    return;
  }
  // This close and the next as logarithms, and then as they are. The last bar is its own next.
  write_by_bar<double>(file, market, "targets", {rows, kTargetColumns},
                       [](const Series& series, std::size_t row, auto& to) {
                         const double close = series.bars[row].close;
                         const double next =
                             series.bars[std::min(row + 1, series.bars.size() - 1)].close;
                         to.insert(to.end(), {std::log(close), std::log(next), close, next});
                       });
  const auto has_volume = [](const Series& series) {
    return std::ranges::max(series.bars, {}, &Bar::volume).volume > 0;
  };
  if (std::ranges::none_of(market.series, has_volume)) return;
  write_by_bar<double>(file, market, "volume", {rows},
                       [](const Series& series, std::size_t row, auto& to) {
                         to.push_back(series.bars[row].volume);
                       });
}

/// An array that some symbols may lack. It is left out where all do. Returns whether it is written.
template <class T>
bool write_optional(Hdf5File& file, const Market& market, const char* name,
                    std::vector<T> Series::* values, T otherwise, std::uint64_t& checksum) {
  const auto has_some = [&](const Series& series) { return !(series.*values).empty(); };
  if (std::ranges::none_of(market.series, has_some)) return false;
  std::vector<T> all;
  for (const Series& series : market.series) {
    if (!has_some(series)) all.insert(all.end(), series.bars.size(), otherwise);
    std::ranges::copy(series.*values, std::back_inserter(all));
  }
  file.write(name, all);
  checksum = hash_bytes(std::as_bytes(std::span(all)), checksum);
  return true;
}

/// Writes the delistings, and returns whether there are any.
bool write_delistings(Hdf5File& file, const Market& market, std::uint64_t& checksum) {
  std::vector<std::int64_t> rows;
  std::vector<double> returns;
  for (std::int64_t first = 0; const Series& series : market.series) {
    for (const auto& [row, final_return] : series.delistings) {
      rows.push_back(first + row);
      returns.push_back(final_return);
    }
    first += std::ssize(series.bars);
  }
  if (rows.empty()) return false;
  file.write("delistings/rows", rows);
  file.write("delistings/returns", returns);
  checksum = hash_bytes(std::as_bytes(std::span(rows)),
                        hash_bytes(std::as_bytes(std::span(returns)), checksum));
  return true;
}

/// A hash of everything that the features and labels are made from.
std::uint64_t hash_sources(const Market& market, const Recipe& recipe) {
  std::uint64_t checksum = 0;
  const auto add = [&](const auto& values) {
    checksum = hash_bytes(std::as_bytes(std::span(values)), checksum);
  };
  const bool has_expressions = recipe.has_expressions() || !recipe.label.empty();
  for (const Series& series : market.series) {
    add(series.bars);
    add(series.extras);
    if (series.group) add(*series.group);
    if (has_expressions) std::ranges::for_each(series.columns, add);
  }
  if (has_expressions) add(Recipe{recipe.features, recipe.label}.text());
  if (!market.labels.empty()) add(market.labels);
  if (!market.weights.empty()) add(market.weights);
  return checksum;
}

/// Writes the symbols, and returns the number of rows.
std::int64_t write_symbols(Hdf5File& file, const Market& market) {
  std::vector<std::string> names;
  std::vector<std::int64_t> bounds;
  std::vector<double> closes;
  std::vector<std::string> groups;
  std::int64_t rows = 0;
  for (const Series& series : market.series) {
    names.push_back(series.symbol);
    if (series.group) groups.push_back(*series.group);
    bounds.insert(bounds.end(), {rows, rows + std::ssize(series.bars)});
    rows = bounds.back();
    std::ranges::copy(series.source_closes.value_or(
                          std::array{series.bars.front().close, series.bars.back().close}),
                      std::back_inserter(closes));
  }
  file.write_strings("symbols/names", names);
  if (!groups.empty()) file.write_strings("symbols/groups", groups);
  file.declare<std::int64_t>("symbols/rows", {std::ssize(names), 2});
  file.write_at("symbols/rows", 0, bounds);
  file.declare<double>("symbols/closes", {std::ssize(names), 2});
  file.write_at("symbols/closes", 0, closes);
  return rows;
}

}  // namespace

void write_market(Hdf5File& file, const Market& market, const Recipe& recipe, std::int64_t warmup,
                  std::int64_t label_reach) {
  std::uint64_t checksum = hash_sources(market, recipe);
  const std::array needs_format_2{
      write_optional(file, market, "eligible", &Series::eligible, std::byte{1}, checksum),
      write_optional(file, market, "spread", &Series::spreads, double{NAN}, checksum),
      write_optional(file, market, "funding", &Series::funding, 0.0, checksum), label_reach > 0};
  const bool needs_format_3 =
      write_delistings(file, market, checksum) || market.has_adjusted_volumes;
  file.set_attribute("format_version", needs_format_3                     ? 3
                                       : std::ranges::max(needs_format_2) ? 2
                                                                          : 1);
  if (market.has_adjusted_volumes) file.set_attribute("adjusted_volumes", 1);
  file.set_attribute("checksum", static_cast<std::int64_t>(checksum));
  file.set_attribute("warmup", warmup);
  if (label_reach > 0) file.set_attribute("label_reach", label_reach);
  write_optional(file, market, "adjustment", &Series::adjustments, 1.0, checksum);
  // The same bars have one checksum, in whatever zone their times were written.
  std::uint64_t unused = 0;
  write_optional(file, market, "utc_offset", &Series::utc_offsets, 0.0, unused);
  const std::int64_t rows = write_symbols(file, market);
  write_bars(file, market, rows);
  std::vector<std::string> names;
  for (const Recipe::Feature& feature : recipe.features) names.push_back(feature.name);
  names.insert(names.end(), market.extra_names.begin(), market.extra_names.end());
  file.write_strings("feature_names", names);
  file.write_strings("recipe", std::array{recipe.text()});
  file.declare<float>("features", {rows, std::ssize(names)});
  if (!market.expected_returns.empty()) file.write("expected_return", market.expected_returns);
  if (!market.labels.empty() && recipe.label.empty()) file.write("labels", market.labels);
  if (!market.weights.empty()) file.write("weights", market.weights);
  if (market.column_names.empty()) return;
  file.write_strings("column_names", market.column_names);
  write_by_bar<double>(file, market, "columns", {rows, std::ssize(market.column_names)},
                       [](const Series& series, std::size_t row, auto& to) {
                         for (const std::vector<double>& column : series.columns)
                           to.push_back(column[row]);
                       });
}

}  // namespace lockstep
