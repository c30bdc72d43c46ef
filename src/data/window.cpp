#include "lockstep/data/window.hpp"

#include <algorithm>

namespace lockstep {

std::vector<SymbolRows> rows_at(std::span<const SymbolRows> parts, Range positions) {
  std::vector<SymbolRows> found;
  for (const auto& [symbol, all] : parts) {
    const Range rows{all.begin + std::max<std::int64_t>(positions.begin, 0),
                     std::min(all.end, all.begin + positions.end)};
    if (!rows.empty()) found.push_back({symbol, rows});
    positions = {positions.begin - all.size(), positions.end - all.size()};
  }
  return found;
}

std::int64_t count_rows(std::span<const SymbolRows> parts) {
  std::int64_t total = 0;
  for (const SymbolRows& part : parts) total += part.rows.size();
  return total;
}

std::vector<RowBlock> cut_into_blocks(std::span<const SymbolRows> parts, std::int64_t most_rows) {
  std::vector<RowBlock> blocks;
  std::int64_t position = 0;
  for (const auto& [symbol, all] : parts) {
    for (std::int64_t first = all.begin; first < all.end; first += most_rows) {
      const Range rows{first, std::min(first + most_rows, all.end)};
      blocks.push_back({{symbol, rows}, position, rows.end == all.end});
      position += rows.size();
    }
  }
  return blocks;
}

std::vector<SymbolRows> Window::parts() const {
  std::vector<SymbolRows> all;
  for (int symbol = 0; symbol < std::ssize(rows); ++symbol) {
    if (!rows[symbol].empty()) all.push_back({symbol, rows[symbol]});
  }
  return all;
}

void Window::extend(const Window& later) {
  if (rows.empty()) *this = later;
  const auto join = [](Range& own, Range more) {
    if (!more.empty()) own = {own.empty() ? more.begin : own.begin, more.end};
  };
  for (std::size_t symbol = 0; symbol < rows.size(); ++symbol)
    join(rows[symbol], later.rows[symbol]);
  join(benchmark.rows, later.benchmark.rows);
  period.end = later.period.end;
}

}  // namespace lockstep
