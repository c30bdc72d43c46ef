#pragma once

#include <filesystem>

#include "lockstep/eval/ledger.hpp"

namespace lockstep {

struct LedgerNotes {
  std::int64_t first_seed = 1;
  std::vector<Range> seen;  ///< By fold. With them, a column marks the bars that were trained on.
};

/// equity.csv and trades.csv, and with several symbols equity_by_symbol.csv.
void write_ledger(const std::filesystem::path& folder, const Ledger& ledger, const Dataset& data,
                  const LedgerNotes& notes);

}  // namespace lockstep
