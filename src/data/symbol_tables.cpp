#include "lockstep/data/symbol_tables.hpp"

#include "lockstep/core/hash.hpp"

namespace lockstep {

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
