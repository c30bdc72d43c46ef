#include "lockstep/report/ledger_files.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <cmath>

#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {
namespace {

/// A double holds e to this power.
constexpr double kLargestLog = 709;

/// A symbol's rows go to the spool in pieces of at least this size.
constexpr std::size_t kLeastSpooled = 16 << 10;
/// Of one symbol, for one thread to format.
constexpr std::int64_t kRowsInAPiece = 512;
constexpr const char* kBarColumns =
    "equity,return,exposure,turnover,costs,trades,buy_and_hold,buy_and_hold_return";

template <class Format, class... Values>
void append(std::string& out, const Format& format, const Values&... values) {
  fmt::memory_buffer text;
  fmt::format_to(fmt::appender(text), format, values...);
  out.append(text.data(), text.size());
}

std::array<double, 2> grow(std::array<double, 2>& logs, const BarResult& own,
                           const BarResult& held) {
  return logs = {logs[0] + std::log(own.growth), logs[1] + std::log(held.growth)};
}

void add_bar_fields(std::string& out, const BarResult& own, const BarResult& held,
                    const std::array<double, 2>& logs) {
  append(out, FMT_COMPILE("{},{},{},{},{},{},{},{}"), std::exp(std::min(logs[0], kLargestLog)),
         own.growth - 1, own.exposure, own.turnover, own.costs, own.fills,
         std::exp(std::min(logs[1], kLargestLog)), held.growth - 1);
}

}  // namespace

LedgerFiles::LedgerFiles(const std::filesystem::path& folder, const Dataset& data,
                         std::int64_t first_seed, bool marks_seen, int threads)
    : has_time_(data.has_time()),
      first_seed_(first_seed),
      threads_(threads),
      equity_(
          folder / RunFolder::kEquity,
          fmt::format("time,fold,{},zero_costs_return,double_costs_return,one_bar_late_return{}\n",
                      kBarColumns, marks_seen ? ",trained_on" : ""),
          threads),
      trades_(folder / RunFolder::kTrades, "time,fold,symbol,seed,kind,value,price,fee\n",
              threads) {
  for (const Symbol& symbol : data.symbols()) symbols_.push_back({csv_field(symbol.name)});
  if (symbols_.size() == 1) return;
  by_symbol_ = std::make_unique<PendingText>(folder / RunFolder::kEquityBySymbol);
  by_symbol_->write(fmt::format("symbol,time,fold,{}\n", kBarColumns));
  spool_ = std::make_unique<Spool>(folder / RunFolder::kEquityBySymbol);
}

void LedgerFiles::stamp(std::string& out, std::int64_t time, int fold) const {
  append(out, FMT_COMPILE("{},{},"), has_time_ ? format_time(time) : fmt::to_string(time),
         fold + 1);
}

void LedgerFiles::add_whole(const LedgerBlock& block) {
  const auto& whole = block.whole;
  std::vector<Logs> logs(block.times.size());
  for (std::size_t i = 0; i < logs.size(); ++i)
    logs[i] = grow(logs_, whole[kModel][i], whole[kBuyAndHold][i]);
  equity_.write(logs.size(), [&](std::string& out, std::size_t i) {
    stamp(out, block.times[i], block.fold);
    add_bar_fields(out, whole[kModel][i], whole[kBuyAndHold][i], logs[i]);
    append(out, FMT_COMPILE(",{},{},{}"), whole[kZeroCosts][i].growth - 1,
           whole[kDoubleCosts][i].growth - 1, whole[kOneBarLate][i].growth - 1);
    if (block.seen) out += block.seen->contains(block.times[i]) ? ",1" : ",0";
    out += '\n';
  });
}

void LedgerFiles::add_symbols(const LedgerBlock& block) {
  const std::int64_t parts = std::ssize(block.by_symbol);
  std::vector<std::vector<Logs>> logs(parts);
  parallel_items(threads_, parts, [&](std::int64_t part) {
    Logs latest = symbols_[block.by_symbol[part].symbol].logs;
    for (const auto& [model, held] : block.by_symbol[part].results)
      logs[part].push_back(grow(latest, model, held));
    symbols_[block.by_symbol[part].symbol].logs = latest;
  });
  std::vector<SymbolRows> rows;
  for (int part = 0; part < parts; ++part) rows.push_back({part, {0, std::ssize(logs[part])}});
  const std::vector<RowBlock> pieces = cut_into_blocks(rows, kRowsInAPiece);
  std::vector<std::string> texts(pieces.size());
  parallel_items(threads_, std::ssize(pieces), [&](std::int64_t piece) {
    const int part = pieces[piece].symbol;
    const LedgerBlock::Symbol& own = block.by_symbol[part];
    std::string text;
    for (std::int64_t i = pieces[piece].rows.begin; i < pieces[piece].rows.end; ++i) {
      (text += symbols_[own.symbol].field) += ',';
      stamp(text, own.times[i], block.fold);
      add_bar_fields(text, own.results[i][kModel], own.results[i][kBuyAndHold], logs[part][i]);
      text += '\n';
    }
    texts[piece] = std::move(text);
  });
  for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
    const int symbol = block.by_symbol[pieces[piece].symbol].symbol;
    std::string& waiting = symbols_[symbol].rows;
    waiting += texts[piece];
    if (waiting.size() < kLeastSpooled) continue;
    spool_->add(symbol, waiting);
    waiting.clear();
  }
}

void LedgerFiles::add_trades(const LedgerBlock& block) {
  constexpr std::array kKinds{"order", "stop", "profit", "holding_limit", "close_out"};
  trades_.write(block.deals.size(), [&](std::string& out, std::size_t i) {
    const auto& [time, symbol, member, trade] = block.deals[i];
    stamp(out, time, block.fold);
    append(out, FMT_COMPILE("{},{},{},{},{},{}\n"), symbols_[symbol].field, first_seed_ + member,
           kKinds.at(static_cast<int>(trade.kind)), trade.value, trade.price, trade.fee);
  });
}

void LedgerFiles::add(const LedgerBlock& block) {
  add_whole(block);
  add_trades(block);
  if (by_symbol_) add_symbols(block);
}

void LedgerFiles::commit() {
  if (by_symbol_) {
    for (int symbol = 0; symbol < std::ssize(symbols_); ++symbol)
      spool_->add(symbol, symbols_[symbol].rows);
    spool_->write_to(*by_symbol_);
    by_symbol_->commit();
  }
  trades_.commit();
  equity_.commit();
}

}  // namespace lockstep
