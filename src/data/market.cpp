#include "lockstep/data/market.hpp"

#include <algorithm>

#include "lockstep/data/dataset.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kValuesReadAtOnce = 1 << 22;

template <class T>
void append_to(std::vector<T>& all, const SharedArray<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

void add_rows(Series& series, const Dataset& data, Range rows, std::span<const int> extras,
              std::span<const int> columns) {
  const SharedArray<std::int64_t> times = data.times(rows);
  for (auto time = times.begin(); Bar bar : data.bars(rows)) {
    bar.time = *time++;
    series.bars.push_back(bar);
  }
  append_to(series.eligible, data.eligible(rows));
  append_to(series.spreads, data.spreads(rows));
  append_to(series.funding, data.funding(rows));
  append_to(series.adjustments, data.adjustments(rows));
  append_to(series.utc_offsets, data.utc_offsets(rows));
  const std::size_t own = data.column_names().size();
  for (std::size_t i = 0; const double value : data.columns(rows))
    series.columns[i++ % own].push_back(value);
  if (extras.empty() && columns.empty()) return;
  const SharedArray<float> features = data.features(rows);
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    const std::span values = features.subspan(row * data.feature_count());
    for (const int feature : extras) series.extras.push_back(values[feature]);
    for (std::size_t i = own; const int feature : columns)
      series.columns[i++].push_back(values[feature]);
  }
}

}  // namespace

Series read_series(const Dataset& data, const SymbolRows& part, std::span<const int> extras,
                   std::span<const int> columns) {
  Series series{.symbol = data.symbols()[part.symbol].name,
                .source_closes = data.source_closes(part.symbol)};
  series.columns.resize(data.column_names().size() + columns.size());
  if (!data.groups().empty()) series.group = data.groups()[part.symbol];
  for (const auto& [row, final_return] : data.delistings(part.rows))
    series.delistings.push_back({row - part.rows.begin, final_return});
  series.bars.reserve(part.rows.size());
  for (const RowBlock& block : cut_into_blocks(
           {&part, 1}, divide_up<std::int64_t>(kValuesReadAtOnce, data.feature_count())))
    add_rows(series, data, block.rows, extras, columns);
  return series;
}

Market read_market(const Dataset& data, std::span<const int> extras, std::span<const int> columns) {
  Market market{.closes_only = data.prices() == Prices::kCloses,
                .column_names = data.column_names(),
                .recipe = data.recipe(),
                .label_reach = data.label_reach(),
                .has_adjusted_volumes = data.has_adjusted_volumes()};
  for (const int feature : extras) market.extra_names.push_back(data.feature_name(feature));
  for (const SymbolRows& part : data.parts())
    market.series.push_back(read_series(data, part, extras, columns));
  append_to(market.expected_returns, data.expected_returns({0, data.rows()}));
  append_to(market.labels, data.labels({0, data.rows()}));
  append_to(market.weights, data.weights({0, data.rows()}));
  return market;
}

}  // namespace lockstep
