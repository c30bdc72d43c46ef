#include "lockstep/eval/ledger.hpp"

#include <algorithm>

#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

/// What one member did on one tape.
struct Record {
  std::vector<Order> orders;
  std::vector<Trade> trades;
  std::array<std::vector<BarResult>, kReference> results;  ///< By Variant, but for buy-and-hold.
};

Rules<double> at_costs(Rules<double> rules, double factor) {
  for (double* cost : {&rules.taker_fee, &rules.maker_fee, &rules.spread, &rules.impact,
                       &rules.borrow, &rules.stop_slippage})
    *cost *= factor;
  return rules;
}

Record trade_all_ways(const Holdout& holdout, const Tape& tape, const Trader& trader) {
  Record record{std::vector<Order>(tape.size() - 1)};
  const auto noted = [&](std::int64_t row, const Account<double>& account) {
    return record.orders[row] = trader(row, account);
  };
  record.results[kModel] =
      backtest(tape.moves, holdout.rules(), holdout.episode_length(), noted, &record.trades);
  const auto again = [&](double costs, int delay) {
    return backtest(tape.moves, at_costs(holdout.rules(), costs), holdout.episode_length(),
                    [&](std::int64_t row, const Account<double>&) {
                      return row < delay ? Order{} : record.orders[row - delay];
                    });
  };
  record.results[kZeroCosts] = again(0, 0);
  record.results[kDoubleCosts] = again(2, 0);
  record.results[kOneBarLate] = again(1, 1);
  return record;
}

/// The records lie by [tape][member].
class Auditor {
 public:
  Auditor(const Holdout& holdout, std::span<const Strategy> members)
      : holdout_(holdout), members_(members.size()), records_(holdout.tapes().size() * members_) {
    parallel_blocks(holdout.backend().device->threads(), std::ssize(records_), [&](int, Range own) {
      for (std::int64_t i = own.begin; i < own.end; ++i) {
        const Tape& tape = holdout.tapes()[i / members_];
        records_[i] = trade_all_ways(holdout, tape, members[i % members_](tape));
      }
    });
  }

  /// By symbol: the mean over some members.
  [[nodiscard]] std::vector<Track> tracks(Variant variant, Range members) const {
    std::vector<BarResult> own;
    for (std::size_t tape = 0; tape < holdout_.tapes().size(); ++tape) {
      std::vector<Track> each;
      for (std::int64_t member = members.begin; member < members.end; ++member) {
        each.push_back(
            {holdout_.times_of(tape), records_[tape * members_ + member].results.at(variant)});
      }
      std::ranges::copy(combine(each).results, std::back_inserter(own));
    }
    return holdout_.gather(std::move(own));
  }

  void list_deals(const Dataset& data, Ledger& ledger) const {
    for (std::size_t tape = 0; tape < holdout_.tapes().size(); ++tape) {
      const SymbolRows& source = holdout_.tapes()[tape].source;
      const std::vector<Bar> bars = data.bars(source.rows);
      for (std::size_t member = 0; member < members_; ++member) {
        const Record& record = records_[tape * members_ + member];
        for (const Order& order : record.orders) ++ledger.orders.at(action_of(order));
        for (Trade trade : record.trades) {
          trade.price *= bars[trade.row].close;
          ledger.deals.push_back(
              {holdout_.times_of(tape)[trade.row], source.symbol, static_cast<int>(member), trade});
        }
      }
    }
    const World& world = holdout_.backend().world;
    world.sum(ledger.orders);
    ledger.deals = world.gather(std::move(ledger.deals));
    std::ranges::stable_sort(ledger.deals, {}, &Deal::time);
  }

 private:
  const Holdout& holdout_;
  std::size_t members_;
  std::vector<Record> records_;
};

}  // namespace

Ledger audit(const Holdout& holdout, const Dataset& data, std::span<const Strategy> members) {
  const Auditor auditor(holdout, members);
  const Range all{0, std::ssize(members)};
  Ledger ledger;
  const std::array by_symbol{auditor.tracks(kModel, all), holdout.gather(holdout.hold())};
  for (const Variant variant : {kModel, kBuyAndHold})
    ledger.whole[variant] = combine(by_symbol.at(variant));
  for (const Variant variant : {kZeroCosts, kDoubleCosts, kOneBarLate})
    ledger.whole[variant] = combine(auditor.tracks(variant, all));
  if (data.has_expected_returns())
    ledger.whole[kReference] = combine(holdout.gather(holdout.trade(holdout.reference(data))));
  const std::vector<SymbolRows> parts = holdout.window().parts();
  for (std::size_t i = 0; i < by_symbol[0].size(); ++i)
    ledger.by_symbol[parts[i].symbol] = {by_symbol[0][i], by_symbol[1][i]};
  for (std::int64_t member = 0; member < all.end && all.end > 1; ++member)
    ledger.by_member.push_back(combine(auditor.tracks(kModel, {member, member + 1})));
  auditor.list_deals(data, ledger);
  ledger.folds.push_back(
      {{0, std::ssize(ledger.whole[kModel].times)}, holdout.window().bars_per_year});
  return ledger;
}

void Ledger::append(const Ledger& later) {
  const std::int64_t before = std::ssize(whole[kModel].times);
  for (const Fold& fold : later.folds)
    folds.push_back({{before + fold.results.begin, before + fold.results.end}, fold.bars_per_year});
  for (int variant = 0; variant < kVariants; ++variant)
    whole.at(variant).append(later.whole.at(variant));
  for (const auto& [symbol, tracks] : later.by_symbol) {
    for (const Variant variant : {kModel, kBuyAndHold})
      by_symbol[symbol].at(variant).append(tracks.at(variant));
  }
  by_member.resize(later.by_member.size());
  for (std::size_t member = 0; member < by_member.size(); ++member)
    by_member[member].append(later.by_member[member]);
  deals.insert(deals.end(), later.deals.begin(), later.deals.end());
  std::ranges::transform(orders, later.orders, orders.begin(), std::plus());
}

double Ledger::bars_per_year() const {
  if (folds.size() == 1) return folds[0].bars_per_year;
  double years = 0;
  for (const Fold& fold : folds)
    years += static_cast<double>(fold.results.size()) / fold.bars_per_year;
  return static_cast<double>(folds.back().results.end) / years;
}

}  // namespace lockstep
