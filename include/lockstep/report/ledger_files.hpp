#pragma once

#include <filesystem>

#include "lockstep/core/spool.hpp"
#include "lockstep/eval/ledger.hpp"
#include "lockstep/report/csv_writer.hpp"

namespace lockstep {

/// equity.csv and trades.csv, and with several symbols equity_by_symbol.csv, written as the ledger
/// streams by. They appear when they are whole.
class LedgerFiles {
 public:
  /// With `marks_seen`, a column marks the bars that were trained on.
  LedgerFiles(const std::filesystem::path& folder, const Dataset& data, std::int64_t first_seed,
              bool marks_seen, int threads);

  void add(const LedgerBlock& block);
  void commit();

 private:
  /// Of the model's equity, and of buy-and-hold's.
  using Logs = std::array<double, 2>;
  struct SymbolState {
    std::string field;
    Logs logs{};
    std::string rows;  ///< That are not yet in the spool.
  };

  void add_whole(const LedgerBlock& block);
  void add_symbols(const LedgerBlock& block);
  void add_trades(const LedgerBlock& block);
  void stamp(std::string& out, std::int64_t time, int fold) const;

  bool has_time_;
  std::int64_t first_seed_;
  int threads_;
  CsvWriter equity_;
  CsvWriter trades_;
  std::unique_ptr<PendingText> by_symbol_;
  std::unique_ptr<Spool> spool_;
  Logs logs_{};
  std::vector<SymbolState> symbols_;
};

}  // namespace lockstep
