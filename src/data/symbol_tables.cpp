#include "lockstep/data/symbol_tables.hpp"

#include <fmt/format.h>

#include <cmath>

#include "lockstep/core/hash.hpp"

namespace lockstep {
namespace {

std::uint64_t hash_lines(const std::string& lines) {
  return lines.empty() ? 0 : hash_bytes(std::as_bytes(std::span(lines)), 0);
}

}  // namespace

std::uint64_t SymbolTables::hash_costs(bool margined) const {
  std::string lines;
  for (const auto& [symbol, own] : costs) {
    for (const std::optional<double>& cost :
         {own.fee, own.maker_fee, own.spread, own.borrow_rate, own.sell_fee})
      lines += fmt::format("{},", cost.value_or(NAN));
    lines += fmt::format("{},{},{}\n", own.shortable, own.margined.value_or(margined), symbol);
  }
  return hash_lines(lines);
}

std::uint64_t SymbolTables::hash_groups(const std::string& file) const {
  if (file.empty()) return 0;
  std::string lines;
  for (const auto& [symbol, group] : groups.at(file))
    lines += fmt::format("{},{}\n", symbol, group);
  return hash_lines(lines);
}

std::uint64_t SymbolTables::hash_cash_rates() const {
  std::string lines;
  for (const auto& [time, rate] : cash_rates) lines += fmt::format("{},{}\n", time, rate);
  return hash_lines(lines);
}

std::uint64_t SymbolTables::hash_bounds() const {
  std::uint64_t sum = 0;
  for (const auto& [symbol, range] : bounds)
    sum += hash_bytes(std::as_bytes(std::span(range)),
                      hash_bytes(std::as_bytes(std::span(symbol)), 0));
  return sum;
}

std::uint64_t SymbolTables::hash_benchmark_weights() const {
  std::uint64_t sum = 0;
  for (const auto& [time, weights] : benchmark_weights) {
    for (const auto& [symbol, weight] : weights)
      sum += hash_bytes(std::as_bytes(std::span(&weight, 1)),
                        hash_bytes(std::as_bytes(std::span(symbol)), time));
  }
  return sum;
}

}  // namespace lockstep
