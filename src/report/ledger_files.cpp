#include "lockstep/report/ledger_files.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <cmath>
#include <fstream>

#include "csv_fields.hpp"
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

constexpr std::string_view kPredictionColumns = "time,symbol,fold,signal,outcome";
constexpr std::string_view kWeightColumns = "time,symbol,weight\n";
/// Of predictions, for the threads to format at once.
constexpr std::size_t kRowsInABatch = 1 << 16;

/// Users keep `predict`'s output beside a run, often under such a name.
bool is_users_own(const std::filesystem::path& folder, std::string_view name) {
  if (name != RunFolder::kPredictions && name != RunFolder::kWeights) return false;
  const std::string_view ours = name == RunFolder::kWeights ? kWeightColumns : kPredictionColumns;
  std::string start(ours.size(), ' ');
  std::ifstream(folder / name).read(start.data(), std::ssize(start));
  return start != ours && exists(folder / name);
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
                         Contents contents, int threads)
    : folder_(folder),
      data_(data),
      contents_(contents),
      threads_(threads),
      equity_(
          folder / RunFolder::kEquity,
          fmt::format(
              "time,fold,{},zero_costs_return,double_costs_return,one_bar_late_return{}{}{}\n",
              kBarColumns, contents.has_weights ? ",long_return,short_return,gross_exposure" : "",
              contents.has_cash_rate ? ",cash_return" : "",
              contents.marks_seen ? ",trained_on" : ""),
          threads),
      trades_(folder / RunFolder::kTrades, TradeRows::kTitles, threads),
      trade_rows_(data, contents.first_seed) {
  for (const Symbol& symbol : data.symbols()) symbols_.push_back({csv_field(symbol.name)});
  if (contents.has_predictions)
    predictions_ = std::make_unique<CsvWriter>(
        folder / RunFolder::kPredictions,
        fmt::format("{}{}{}\n", kPredictionColumns, contents.marks_seen ? ",seen" : "",
                    contents.has_leak ? ",leak" : ""),
        threads);
  if (contents.has_weights)
    weights_ = std::make_unique<CsvWriter>(folder / RunFolder::kWeights, kWeightColumns, threads);
  if (symbols_.size() == 1 || contents.has_weights) return;
  by_symbol_ = std::make_unique<PendingText>(folder / RunFolder::kEquityBySymbol);
  by_symbol_->write(fmt::format("symbol,time,fold,{}\n", kBarColumns));
  spool_ = std::make_unique<Spool>(folder / RunFolder::kEquityBySymbol);
}

std::vector<const char*> LedgerFiles::found_in(const std::filesystem::path& folder) {
  std::vector names{RunFolder::kEquity, RunFolder::kTrades, RunFolder::kEquityBySymbol,
                    RunFolder::kPredictions, RunFolder::kWeights};
  std::erase_if(names, [&](const char* name) {
    return !exists(folder / name) || is_users_own(folder, name);
  });
  return names;
}

void LedgerFiles::stamp(std::string& out, std::int64_t time) const {
  append(out, FMT_COMPILE("{},{},"), time_field(data_, time), fold_);
}

/// A row has its bar's own stamp, so that the file joins the user's bars.
void LedgerFiles::add_predictions(std::string& out, std::optional<Range> seen,
                                  const ForwardReturns& returns, std::span<const double> signals,
                                  std::int64_t time_index) const {
  const CrossSections& sections = returns.sections();
  const bool is_staggered = data_.calendar().is_staggered();
  std::string time = time_field(data_, sections.timeline().times()[time_index]);
  for (const Timeline::Entry entry : sections.timeline().at(time_index)) {
    if (!returns.decides(time_index, entry)) continue;
    if (const std::int64_t index = sections.index_of(entry); is_staggered)
      time = time_field(data_, data_.times({index, index + 1})[0]);
    append(out, FMT_COMPILE("{},{},{},{},"), time,
           symbols_[sections.market_data().parts[entry.symbol_index].symbol].field, fold_,
           signals[entry.row]);
    if (const double outcome = returns.outcome(entry, returns.horizon()); !std::isnan(outcome))
      append(out, FMT_COMPILE("{}"), outcome);
    if (contents_.marks_seen)
      out +=
          seen && seen->contains(sections.timeline().times()[time_index]) ? ",trained" : ",unseen";
    out += contents_.has_leak ? ",true\n" : "\n";
  }
}

void LedgerFiles::on_forecast(int fold, std::optional<Range> seen, const ForwardReturns& returns,
                              std::span<const double> signals) {
  fold_ = fold + 1;
  const Timeline& timeline = returns.sections().timeline();
  for (Range places; predictions_ && places.end < timeline.size(); places.begin = places.end) {
    for (std::size_t rows = 0; rows < kRowsInABatch && places.end < timeline.size();)
      rows += timeline.at(places.end++).size();
    predictions_->write(places.size(), [&](std::string& out, std::size_t i) {
      add_predictions(out, seen, returns, signals, places.begin + static_cast<std::int64_t>(i));
    });
  }
}

void LedgerFiles::add_whole(std::optional<Range> seen, const AccountsBlock& block) {
  const auto& whole = block.whole;
  std::vector<Logs> logs(block.times.size());
  for (std::size_t i = 0; i < logs.size(); ++i)
    logs[i] = grow(logs_, whole[kModel][i], whole[kBuyAndHold][i]);
  equity_.write(logs.size(), [&](std::string& out, std::size_t i) {
    stamp(out, block.times[i]);
    add_bar_fields(out, whole[kModel][i], whole[kBuyAndHold][i], logs[i]);
    append(out, FMT_COMPILE(",{},{},{}"), whole[kZeroCosts][i].growth - 1,
           whole[kDoubleCosts][i].growth - 1, whole[kOneBarLate][i].growth - 1);
    if (weights_) {
      const auto& [returns, gross_exposure, interest] = block.sides[i];
      append(out, FMT_COMPILE(",{},{},{}"), returns[0], returns[1], gross_exposure);
    }
    if (contents_.has_cash_rate) append(out, FMT_COMPILE(",{}"), whole[kModel][i].riskless);
    if (contents_.marks_seen) out += seen && seen->contains(block.times[i]) ? ",1" : ",0";
    out += '\n';
  });
}

void LedgerFiles::add_symbols(const AccountsBlock& block) {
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
    const AccountsBlock::Symbol& own = block.by_symbol[part];
    std::string text;
    for (std::int64_t i = pieces[piece].rows.begin; i < pieces[piece].rows.end; ++i) {
      (text += symbols_[own.symbol].field) += ',';
      stamp(text, block.times[own.places[i]]);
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

void LedgerFiles::add_trade_rows(std::string_view rows) {
  trades_.write(1, [rows](std::string& out, std::size_t) { out += rows; });
}

void LedgerFiles::on_block(int fold, std::optional<Range> seen, const AccountsBlock& block) {
  fold_ = fold + 1;
  add_whole(seen, block);
  trades_.write(block.deals.size(), [&](std::string& out, std::size_t i) {
    trade_rows_.add(out, fold, block.deals[i]);
  });
  if (by_symbol_) add_symbols(block);
  if (!weights_) return;
  weights_->write(block.targets.size(), [&](std::string& out, std::size_t i) {
    const auto& [time, symbol, weight] = block.targets[i];
    append(out, FMT_COMPILE("{},{},{}\n"), time_field(data_, time), symbols_[symbol].field, weight);
  });
}

void LedgerFiles::finish() {
  if (by_symbol_) {
    for (int symbol = 0; symbol < std::ssize(symbols_); ++symbol)
      spool_->add(symbol, symbols_[symbol].rows);
    spool_->write_to(*by_symbol_);
    by_symbol_->finish();
  }
  for (CsvWriter* file : {predictions_.get(), weights_.get(), &trades_, &equity_}) {
    if (file != nullptr) file->finish();
  }
}

std::vector<const char*> LedgerFiles::commit() {
  std::vector<const char*> left = found_in(folder_);
  const auto commit_as = [&](auto& file, std::string_view name) {
    if (is_users_own(folder_, name)) keep_under_new_name(folder_ / name, "a run's own file");
    file.commit();
    std::erase(left, name);
  };
  if (by_symbol_) commit_as(*by_symbol_, RunFolder::kEquityBySymbol);
  if (predictions_) commit_as(*predictions_, RunFolder::kPredictions);
  if (weights_) commit_as(*weights_, RunFolder::kWeights);
  commit_as(trades_, RunFolder::kTrades);
  commit_as(equity_, RunFolder::kEquity);
  return left;
}

}  // namespace lockstep
