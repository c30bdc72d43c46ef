#include "lockstep/report/ledger_files.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <cmath>

#include "lockstep/core/pending_file.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {
namespace {

/// A double holds e to this power.
constexpr double kLargestLog = 709;

class LedgerWriter {
 public:
  LedgerWriter(const Ledger& ledger, const Dataset& data, const LedgerNotes& notes)
      : ledger_(ledger), data_(data), has_time_(data.has_time()), notes_(notes) {}

  void write_whole(std::ostream& out) const {
    out << "time,fold," << kBarColumns
        << ",zero_costs_return,double_costs_return,one_bar_late_return"
        << (notes_.seen.empty() ? "\n" : ",trained_on\n");
    std::array<double, 2> logs{};
    const auto& whole = ledger_.whole;
    for (std::size_t i = 0; i < whole[kModel].times.size(); ++i) {
      const std::int64_t time = whole[kModel].times[i];
      out << stamp(time)
          << bar_fields(whole[kModel].results[i], whole[kBuyAndHold].results[i], logs)
          << fmt::format(FMT_COMPILE(",{},{},{}"), whole[kZeroCosts].results[i].growth - 1,
                         whole[kDoubleCosts].results[i].growth - 1,
                         whole[kOneBarLate].results[i].growth - 1);
      if (!notes_.seen.empty()) out << (notes_.seen[fold_of(time)].contains(time) ? ",1" : ",0");
      out << '\n';
    }
  }

  void write_symbols(std::ostream& out) const {
    out << "symbol,time,fold," << kBarColumns << '\n';
    for (const auto& [symbol, tracks] : ledger_.by_symbol) {
      const std::string name = csv_field(data_.symbols()[symbol].name);
      std::array<double, 2> logs{};
      for (std::size_t i = 0; i < tracks[kModel].times.size(); ++i) {
        out << name << ',' << stamp(tracks[kModel].times[i])
            << bar_fields(tracks[kModel].results[i], tracks[kBuyAndHold].results[i], logs) << '\n';
      }
    }
  }

  void write_trades(std::ostream& out) const {
    constexpr std::array kKinds{"order", "stop", "profit", "holding_limit", "close_out"};
    out << "time,fold,symbol,seed,kind,value,price,fee\n";
    for (const auto& [time, symbol, member, trade] : ledger_.deals) {
      out << stamp(time) << csv_field(data_.symbols()[symbol].name)
          << fmt::format(FMT_COMPILE(",{},{},{},{},{}\n"), notes_.first_seed + member,
                         kKinds.at(static_cast<int>(trade.kind)), trade.value, trade.price,
                         trade.fee);
    }
  }

 private:
  static constexpr const char* kBarColumns =
      "equity,return,exposure,turnover,costs,trades,buy_and_hold,buy_and_hold_return";

  [[nodiscard]] std::size_t fold_of(std::int64_t time) const {
    const auto is_before = [&](const Ledger::Fold& fold) {
      return ledger_.whole[kModel].times[fold.results.end - 1] < time;
    };
    return std::ranges::partition_point(ledger_.folds, is_before) - ledger_.folds.begin();
  }

  /// The time and its fold.
  [[nodiscard]] std::string stamp(std::int64_t time) const {
    return fmt::format(FMT_COMPILE("{},{},"), has_time_ ? format_time(time) : fmt::to_string(time),
                       fold_of(time) + 1);
  }

  static std::string bar_fields(const BarResult& own, const BarResult& held,
                                std::array<double, 2>& logs) {
    const auto equity = [&](int i, const BarResult& bar) {
      return std::exp(std::min(logs.at(i) += std::log(bar.growth), kLargestLog));
    };
    return fmt::format(FMT_COMPILE("{},{},{},{},{},{},{},{}"), equity(0, own), own.growth - 1,
                       own.exposure, own.turnover, own.costs, own.fills, equity(1, held),
                       held.growth - 1);
  }

  const Ledger& ledger_;
  const Dataset& data_;
  bool has_time_;
  const LedgerNotes& notes_;
};

}  // namespace

void write_ledger(const std::filesystem::path& folder, const Ledger& ledger, const Dataset& data,
                  const LedgerNotes& notes) {
  const LedgerWriter writer(ledger, data, notes);
  write_file(folder / RunFolder::kEquity, [&](std::ostream& out) { writer.write_whole(out); });
  write_file(folder / RunFolder::kTrades, [&](std::ostream& out) { writer.write_trades(out); });
  if (data.symbols().size() > 1)
    write_file(folder / RunFolder::kEquityBySymbol,
               [&](std::ostream& out) { writer.write_symbols(out); });
}

}  // namespace lockstep
