// The user's files of weights: each symbol's bounds, and those of the benchmark.
#pragma once

#include <filesystem>
#include "lockstep/data/dataset.hpp"
#include "lockstep/data/symbol_tables.hpp"
#include "lockstep/import/settings.hpp"

namespace lockstep {

/// Reads `symbol,min,max`. A blank is no bound.
SymbolTables::Bounds read_bounds(const std::filesystem::path& path, const Dataset& data,
                                 const FormatSettings& formats, std::vector<std::string>& warnings);

/// Reads `symbol,weight`, perhaps with `time`. The weights may have any scale.
SymbolTables::BenchmarkWeights read_benchmark_weights(const std::filesystem::path& path,
                                                      const Dataset& data,
                                                      const FormatSettings& formats,
                                                      std::vector<std::string>& warnings);

}  // namespace lockstep
