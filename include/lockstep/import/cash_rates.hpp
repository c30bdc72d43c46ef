#pragma once

#include <string>
#include <vector>
#include "lockstep/data/dataset.hpp"
#include "lockstep/data/symbol_tables.hpp"
#include "lockstep/import/settings.hpp"

namespace lockstep {

/// The value of --cash-rate: a yearly rate such as 0.04 or 4%, or else a file of time and rate.
SymbolTables::CashRates read_cash_rates(const std::string& given, const Dataset& data,
                                        const FormatSettings& formats,
                                        std::vector<std::string>& warnings);

/// The rate that --cash-rate gives, or none where it names a file.
std::optional<double> fixed_cash_rate(const std::string& given);

}  // namespace lockstep
