#pragma once

#include <filesystem>

#include "lockstep/core/spool.hpp"
#include "lockstep/eval/ledger.hpp"
#include "lockstep/report/csv_writer.hpp"
#include "lockstep/report/trade_rows.hpp"

namespace lockstep {

/// The CSV files of a run or a backtest, written as the ledger streams by. They appear when they
/// are whole.
class LedgerFiles final : public LedgerListener {
 public:
  struct Contents {
    std::int64_t first_seed = 0;
    bool has_weights = false;
    bool has_predictions = false;
    bool marks_seen = false;  ///< A column marks the bars that were trained on.
    bool has_cash_rate = false;
    bool has_leak = false;  ///< A column of the predictions repeats the doubt `leak`.
  };

  LedgerFiles(const std::filesystem::path& folder, const Dataset& data, Contents contents,
              int threads);

  /// The names of such files in a folder. A user's own file under one of those names is left out.
  static std::vector<const char*> found_in(const std::filesystem::path& folder);

  [[nodiscard]] bool wants_forecasts() const override { return predictions_ != nullptr; }
  void on_forecast(int fold, std::optional<Range> seen, const ForwardReturns& returns,
                   std::span<const double> signals) override;
  void on_block(int fold, std::optional<Range> seen, const AccountsBlock& block) override;
  /// Adds rows that `TradeRows` has made, for a block that comes without its deals.
  void add_trade_rows(std::string_view rows);
  /// Puts all the files on the disk, still under their temporary names.
  void finish();
  /// Gives the finished files their names. Returns those of `found_in` that an earlier job left,
  /// and that it did not replace.
  std::vector<const char*> commit();

 private:
  /// Of the model's equity, and of buy-and-hold's.
  using Logs = std::array<double, 2>;
  struct SymbolState {
    std::string field;
    Logs logs{};
    std::string rows;  ///< That are not yet in the spool.
  };

  void add_whole(std::optional<Range> seen, const AccountsBlock& block);
  void add_symbols(const AccountsBlock& block);
  void add_predictions(std::string& out, std::optional<Range> seen, const ForwardReturns& returns,
                       std::span<const double> signals, std::int64_t time_index) const;
  void stamp(std::string& out, std::int64_t time) const;

  std::filesystem::path folder_;
  const Dataset& data_;
  Contents contents_;
  int threads_;
  CsvWriter equity_;
  CsvWriter trades_;
  TradeRows trade_rows_;
  std::unique_ptr<CsvWriter> predictions_;
  std::unique_ptr<CsvWriter> weights_;
  std::unique_ptr<PendingText> by_symbol_;
  std::unique_ptr<Spool> spool_;
  int fold_ = 0;  ///< In hand, from 1.
  Logs logs_{};
  std::vector<SymbolState> symbols_;
};

}  // namespace lockstep
