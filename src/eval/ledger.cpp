#include "lockstep/eval/ledger.hpp"

#include <algorithm>

#include "lockstep/device/threads.hpp"
#include "lockstep/eval/thresholds.hpp"

namespace lockstep {
namespace {

/// A chart shows a total loss as a fall to this share.
constexpr double kLeastDrawnGrowth = 1e-4;

/// The books lie variant after variant. Those of the model's orders have one for each member.
Range books_of(int variant, std::int64_t members) {
  std::int64_t first = 0;
  const auto count = [&](int one) { return one == kBuyAndHold || one == kReference ? 1 : members; };
  for (int before = 0; before < variant; ++before) first += count(before);
  return {first, first + count(variant)};
}

Terms at_costs(Terms terms, double factor) {
  Rules<double>& rules = terms.rules;
  for (double* cost : {&rules.taker_fee, &rules.maker_fee, &rules.spread, &rules.impact,
                       &rules.borrow, &rules.stop_slippage})
    *cost *= factor;
  return terms;
}

/// `truth` is a generated market's expected return, which the reference trades with the best
/// threshold for it here.
std::vector<Book> open_books(const Ledger::Test& test, const Signals& truth, int threads) {
  const Venue& venue = test.venue;
  const auto starts = std::make_shared<std::vector<std::int64_t>>(1);
  for (const SymbolRows& part : venue.parts)
    starts->push_back(starts->back() + part.rows.size() - 1);
  std::vector<Book> books;
  const auto add_members = [&](double costs, int delay) {
    for (const std::vector<OrderCode>& orders : test.orders) {
      books.push_back({at_costs(venue.terms, costs),
                       [&orders, starts, delay](std::size_t part, std::int64_t bar) {
                         return bar < delay ? Order{}
                                            : order_coded(orders[(*starts)[part] + bar - delay]);
                       }});
    }
  };
  add_members(1, 0);
  for (Book& book : books) book.keeps_trades = true;
  books.push_back(buy_and_hold(venue.terms));
  add_members(0, 0);
  add_members(2, 0);
  add_members(1, 1);
  if (!truth.empty())
    books.push_back(
        following(truth, choose_threshold(venue, truth, 0, {}, threads).threshold, venue.terms));
  return books;
}

}  // namespace

void Comparison::add(const BarResult& bar, const BarResult& holding) {
  own.add(bar, holding.growth);
  held.add(holding, holding.growth);
  growths.push_back({bar.growth, holding.growth});
}

void EquityCurves::add(std::int64_t time, double growth) {
  log_equity += std::log(std::max(growth, kLeastDrawnGrowth));
  peak = std::max(peak, log_equity);
  equity.add({static_cast<double>(time), log_equity});
  drawdown.add({static_cast<double>(time), log_equity - peak});
}

void Ledger::add_fold(const Test& test, const OnBlock& on_block, int threads) {
  const Venue& venue = test.venue;
  const std::int64_t members = std::ssize(test.orders);
  Signals truth;
  for (const SymbolRows& part : venue.parts) {
    if (venue.data.has_expected_returns()) truth.push_back(venue.data.expected_returns(part.rows));
    if (venue.data.symbols().size() > 1) by_symbol.try_emplace(part.symbol);
  }
  for (const std::vector<OrderCode>& own : test.orders) {
    for (const OrderCode order : own) ++orders.at(order);
  }
  by_member.resize(members > 1 ? members : 0);
  member_curves.resize(std::min(by_member.size(), kMostMemberCurves));
  Fold& fold = folds.emplace_back(Fold{.bars_per_year = venue.window.bars_per_year});
  for (Simulation simulation(venue, open_books(test, truth, threads), threads);
       simulation.advance();) {
    LedgerBlock block{static_cast<int>(folds.size()) - 1, test.seen, simulation.times()};
    parallel_items(threads, truth.empty() ? kReference : kVariants, [&](std::int64_t variant) {
      block.whole.at(variant) = simulation.of_whole(books_of(static_cast<int>(variant), members));
    });
    block.deals = simulation.deals();
    if (!by_symbol.empty()) add_symbols(simulation, test, block, threads);
    add_whole(simulation, test, block, threads);
    if (fold.bars == 0) fold.first_time = block.times.front();
    fold.bars += std::ssize(block.times);
    last_time = block.times.back();
    on_block(block);
  }
}

void Ledger::add_symbols(const Simulation& simulation, const Test& test, LedgerBlock& block,
                         int threads) {
  const std::int64_t members = std::ssize(test.orders);
  block.by_symbol.resize(test.venue.parts.size());
  parallel_items(threads, std::ssize(block.by_symbol), [&](std::int64_t part) {
    LedgerBlock::Symbol& own = block.by_symbol[part];
    own.symbol = test.venue.parts[part].symbol;
    SymbolRecord& record = by_symbol.at(own.symbol);
    for (const int place : simulation.places(part)) {
      own.times.push_back(block.times[place]);
      own.results.push_back({simulation.of_part(books_of(kModel, members), part, place),
                             simulation.of_part(books_of(kBuyAndHold, members), part, place)});
      record.comparison.add(own.results.back()[0], own.results.back()[1]);
      if (record.span.empty()) record.span.begin = whole.own.bars() + place;
      record.span.end = whole.own.bars() + place + 1;
    }
  });
}

// Each running sum takes its bars in order, and the threads share out the sums.
void Ledger::add_whole(const Simulation& simulation, const Test& test, const LedgerBlock& block,
                       int threads) {
  const std::vector<BarResult>& own = block.whole[kModel];
  const std::vector<BarResult>& held = block.whole[kBuyAndHold];
  std::vector<std::function<void()>> tasks;
  const auto for_each_bar = [&](auto use) {
    tasks.emplace_back([&own, use] {
      for (std::size_t i = 0; i < own.size(); ++i) use(i);
    });
  };
  const auto measure = [&](RunningMeasures& sums, const std::vector<BarResult>& results) {
    // A copy, since its neighbours in memory are other threads'.
    RunningMeasures running = sums;
    for (std::size_t i = 0; i < results.size(); ++i) running.add(results[i], held[i].growth);
    sums = running;
  };
  for_each_bar([&](std::size_t i) { whole.add(own[i], held[i]); });
  if (test.alone != nullptr) for_each_bar([&](std::size_t i) { test.alone->add(own[i], held[i]); });
  if (test.seen) {
    for_each_bar([&, seen = *test.seen](std::size_t i) {
      by_seen.at(seen.contains(block.times[i]) ? 1 : 0).add(own[i], held[i]);
    });
  }
  for_each_bar([&](std::size_t i) {
    curves[kModel].add(block.times[i], own[i].growth);
    curves[kBuyAndHold].add(block.times[i], held[i].growth);
    exposure.add({static_cast<double>(block.times[i]), own[i].exposure});
  });
  for (int variant = kZeroCosts; variant < kVariants; ++variant)
    tasks.emplace_back([&, variant] { measure(variants.at(variant), block.whole.at(variant)); });
  for (std::int64_t member = 0; member < std::ssize(by_member); ++member) {
    tasks.emplace_back([&, member] {
      const std::vector<BarResult> results = simulation.of_whole({member, member + 1});
      measure(by_member[member], results);
      for (std::size_t i = 0; i < results.size() && member < std::ssize(member_curves); ++i)
        member_curves[member].add(block.times[i], results[i].growth);
    });
  }
  parallel_items(threads, std::ssize(tasks), [&](std::int64_t i) { tasks[i](); });
}

double Ledger::bars_per_year() const {
  if (folds.size() == 1) return folds[0].bars_per_year;
  double years = 0;
  for (const Fold& fold : folds) years += static_cast<double>(fold.bars) / fold.bars_per_year;
  return static_cast<double>(whole.own.bars()) / years;
}

}  // namespace lockstep
