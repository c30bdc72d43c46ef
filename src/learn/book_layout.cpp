#include "lockstep/learn/book_layout.hpp"

#include <bit>
#include <queue>
#include "lockstep/data/split.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/portfolio/schedule.hpp"

namespace lockstep {
namespace {

/// The most of a purchase, or with a `side` of -1 a sale, that the bar fills.
double most_filled(const Rules<double>& rules, const Move<double>& move, double side) {
  return tradable(rules, move, side, move.quote(rules.fill), 0.0, 0.0) != 0 ? move.capacity : 0;
}

/// Gives a cell the gains and costs of a bar, as PortfolioAccount has them. They are beyond what
/// cash earns.
void add_bar(BookCell& cell, const Move<double>& move, const Terms& terms) {
  const Costs<double>& costs = move.costs;
  const double quote = move.quote(terms.rules.fill);
  const double paused = move.is_too_early ? 1 : move.paused;
  const double slip = costs.spread / 2;
  const double buying = slip + (1 + slip) * costs.taker_fee;
  const double selling = slip + (1 - slip) * (costs.taker_fee + costs.sell_fee);
  const double carry = move.close * costs.funding + (move.is_margined ? 0 : move.interest);
  // A delisting closes the position at the close.
  const double long_quote = closing_quote(1, move, terms.delisting_loss);
  const double short_quote = closing_quote(-1, move, terms.delisting_loss);
  const double long_end = move.delists ? move.close * (1 - long_quote * (1 - selling)) : 0;
  const double short_end = move.delists ? move.close * (short_quote - 1 + short_quote * buying) : 0;
  const auto set = [](float& field, double value) { field = static_cast<float>(value); };
  set(cell.buying, quote * buying);
  set(cell.selling, quote * selling);
  set(cell.impact, quote * terms.rules.impact);
  set(cell.gain_before, quote - 1 - paused * carry);
  set(cell.gain_after, move.close - quote - (1 - paused) * carry - long_end);
  set(cell.borrowing_before, paused * move.close * costs.borrow);
  set(cell.borrowing_after, (1 - paused) * move.close * costs.borrow + long_end + short_end);
  set(cell.carried, move.delists ? 0 : move.close);
}

}  // namespace

BookLayout::BookLayout(const Dataset& data, const Window& window, const MarketSettings& market,
                       int threads)
    : market_data_(data, window, market),
      sections_(market_data_),
      threads_(threads),
      stays_(market_data_.parts.size()) {
  const SharedArray<std::int64_t> all = distinct_times(data);
  const std::span own = sections_.timeline().times();
  first_ = std::ranges::lower_bound(
               own, all[std::min<std::size_t>(RiskModel::kFewestReturns, all.size() - 1)]) -
           own.begin();
  parallel_items(threads, std::ssize(stays_),
                 [&](std::int64_t i) { stays_[i] = find_stays(static_cast<int>(i)); });
  assign_columns();
}

std::vector<std::int64_t> BookLayout::time_indices(int symbol_index) const {
  const SymbolRows& part = market_data_.parts[symbol_index];
  const std::span all = sections_.timeline().times();
  std::vector<std::int64_t> indices;
  for (const std::int64_t time : market_data_.times(part, part.rows))
    indices.push_back(std::ranges::lower_bound(all, time) - all.begin());
  return indices;
}

bool BookLayout::is_eligible(int symbol_index, std::int64_t bar) const {
  return sections_.is_eligible(
      {symbol_index, static_cast<std::int32_t>(market_data_.starts[symbol_index] + bar)});
}

std::vector<BookLayout::Stay> BookLayout::find_stays(int symbol_index) const {
  const SymbolRows& part = market_data_.parts[symbol_index];
  const std::vector<std::int64_t> indices = time_indices(symbol_index);
  const std::vector<Move<double>> moves =
      read_moves(market_data_.data, part, market_data_.settings);
  const Rules<double>& rules = market_data_.terms.rules;
  std::vector<Stay> stays;
  bool may_be_held = false;
  for (std::int64_t bar = 0; bar < std::ssize(indices); ++bar) {
    const bool is_in = is_eligible(symbol_index, bar);
    if (is_in && !may_be_held) stays.push_back({symbol_index, {indices[bar], 0}});
    if (!is_in && !may_be_held) continue;
    stays.back().times.end = indices[bar] + 1;
    const bool has_next = bar + 1 < std::ssize(indices) && indices[bar + 1] == indices[bar] + 1;
    may_be_held = is_in || !has_next || most_filled(rules, moves[bar], 1) == 0 ||
                  most_filled(rules, moves[bar], -1) == 0;
  }
  // A symbol that is halted as the window ends keeps its column.
  if (may_be_held && part.rows.end < market_data_.data.symbols()[part.symbol].rows.end)
    stays.back().times.end = sections_.timeline().size();
  return stays;
}

void BookLayout::assign_columns() {
  std::vector<Stay*> all;
  for (std::vector<Stay>& own : stays_) {
    for (Stay& stay : own) all.push_back(&stay);
  }
  std::ranges::stable_sort(all, {}, [](const Stay* stay) { return stay->times.begin; });
  using Vacancy = std::pair<std::int64_t, int>;  // From when a column is free.
  std::priority_queue<Vacancy, std::vector<Vacancy>, std::greater<>> vacancies;
  for (Stay* stay : all) {
    const bool has_room = !vacancies.empty() && vacancies.top().first <= stay->times.begin;
    stay->column = has_room ? vacancies.top().second : columns_++;
    if (has_room) vacancies.pop();
    vacancies.emplace(stay->times.end, stay->column);
  }
}

// An order fills only in a bar of the very next time. The account would keep one for a halted
// symbol waiting.
void BookLayout::add_moves(int symbol_index, Range indices, const BookLimits& limits,
                           Part& part) const {
  const SymbolRows& source = market_data_.parts[symbol_index];
  const std::vector<std::int64_t> own = time_indices(symbol_index);
  const std::vector<Move<double>> moves =
      read_moves(market_data_.data, source, market_data_.settings);
  const Terms& terms = market_data_.terms;
  for (const Stay& stay : stays_[symbol_index]) {
    for (std::int64_t now = std::max(stay.times.begin, indices.begin);
         now < std::min(stay.times.end, indices.end); ++now) {
      const std::int64_t bar = std::ranges::upper_bound(own, now) - own.begin() - 1;
      const bool trades = own[bar] == now &&
                          !is_empty_bar(market_data_.data, source.symbol, source.rows.begin + bar);
      const auto [low, high] = !trades                          ? std::array{1.0, -1.0}
                               : is_eligible(symbol_index, bar) ? limits.bounds(source.symbol)
                                                                : std::array{0.0, 0.0};
      BookCell& cell = part.cells[(now - indices.begin) * columns_ + stay.column];
      cell = {.low = static_cast<float>(low), .high = static_cast<float>(high), .carried = 1};
      if (bar + 1 < std::ssize(own) && own[bar + 1] == now + 1) {
        add_bar(cell, moves[bar], terms);
        cell.most_bought = static_cast<float>(most_filled(terms.rules, moves[bar], 1));
        cell.most_sold = static_cast<float>(most_filled(terms.rules, moves[bar], -1));
      }
      if (now + 1 == stay.times.end) cell.carried = 0;
    }
  }
}

void BookLayout::add_targets(std::int64_t time_index, std::int64_t place,
                             const AllocationRule& rule, Part& part) const {
  std::vector<SymbolSignal> candidates;
  std::vector<int> columns;
  for (const Timeline::Entry entry : sections_.timeline().at(time_index)) {
    if (!sections_.is_eligible(entry)) continue;
    candidates.push_back({0, market_data_.parts[entry.symbol_index].symbol,
                          static_cast<std::int32_t>(sections_.index_of(entry))});
    columns.push_back(std::ranges::find_if(stays_[entry.symbol_index], [&](const Stay& stay) {
                        return stay.times.contains(time_index);
                      })->column);
  }
  const TargetMap map = rule.map({sections_.timeline().times()[time_index], candidates});
  double comparison = 0;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    BookCell& cell = part.cells[place * columns_ + columns[i]];
    cell.size = static_cast<float>(map.sizes[i]);
    cell.base = static_cast<float>(map.bases[i]);
    cell.band = static_cast<float>(map.bands[i]);
    comparison += map.bases[i] * (cell.gain_before + cell.gain_after);
    for (std::size_t k = 0; k * columns.size() < map.directions.size(); ++k)
      part.directions[(place * part.shape.all_directions + k) * columns_ + columns[i]] =
          static_cast<float>(map.directions[k * columns.size() + i]);
  }
  if (market_data_.settings.is_relative()) part.comparison[place] = static_cast<float>(comparison);
}

BookLayout::Part BookLayout::lay_out(Range times) const {
  const Range indices{first_ + times.begin, first_ + times.end};
  const std::span all = sections_.timeline().times();
  const MarketSettings& market = market_data_.settings;
  const SymbolTerms terms(market_data_.data, market);
  const RiskModel risk(market_data_.data, market, {all[indices.begin], all[indices.end - 1] + 1},
                       threads_);
  const AllocationRule rule(market_data_.data, market, terms, risk);
  const int neutral = rule.map({all[indices.begin]}).neutral;
  Part part{{.columns = columns_,
             .neutral = neutral,
             .all_directions = neutral + market.portfolio.risk_factors,
             .rebalance = static_cast<int>(
                 bars_between(market.portfolio.rebalance, market_data_.window.bars_per_year)),
             .has_net = rule.net().has_value(),
             .net = static_cast<float>(rule.net().value_or(0))}};
  part.cells.resize(times.size() * columns_);
  part.directions.resize(part.cells.size() * part.shape.all_directions);
  part.comparison.resize(times.size());
  parallel_items(threads_, std::ssize(stays_), [&](std::int64_t i) {
    add_moves(static_cast<int>(i), indices, rule.limits(), part);
  });
  parallel_items(threads_, times.size(),
                 [&](std::int64_t i) { add_targets(indices.begin + i, i, rule, part); });
  return part;
}

void BookLayout::each_run_of_rows(Range times, const OnRows& use) const {
  parallel_items(threads_, std::ssize(stays_), [&](std::int64_t i) {
    const std::vector<std::int64_t> own = time_indices(static_cast<int>(i));
    for (const Stay& stay : stays_[i]) {
      const auto first =
          std::ranges::lower_bound(own, std::max(stay.times.begin, first_ + times.begin));
      std::vector<std::int64_t> cells;
      for (auto now = first;
           now != own.end() && *now < std::min(stay.times.end, first_ + times.end); ++now)
        cells.push_back((*now - first_ - times.begin) * columns_ + stay.column);
      if (!cells.empty()) use(market_data_.parts[i].rows.begin + (first - own.begin()), cells);
    }
  });
}

std::vector<CellPiece> in_pieces(std::span<const BookCell> cells, int columns) {
  using Pieces = std::array<CellPiece, CellPiece::kInACell>;
  std::vector<CellPiece> all(cells.size() * CellPiece::kInACell);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    for (std::size_t row = i / columns * CellPiece::kInACell;
         const CellPiece piece : std::bit_cast<Pieces>(cells[i]))
      all[row++ * columns + i % columns] = piece;
  }
  return all;
}

}  // namespace lockstep
