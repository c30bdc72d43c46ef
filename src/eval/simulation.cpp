#include "lockstep/eval/simulation.hpp"

#include <algorithm>

#include "lockstep/data/splits.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

/// A block has about this many results of all tracks, within bounds on its times.
constexpr std::int64_t kResultsInABlock = 1 << 17;
constexpr std::int64_t kFewestTimes = 8;
constexpr std::int64_t kMostTimes = 1 << 15;
/// How many bars a file is read ahead of short blocks, over all parts together.
constexpr std::int64_t kBarsReadAhead = 1 << 18;

/// An open this near the close before is a copy of it, but for the rounding of an adjustment.
constexpr double kCopiedWithin = 1e-6;
constexpr double kOpensRemembered = 32;
constexpr double kLeastShareCopied = 0.25;

bool is_suspected_split(const Dataset& data, int symbol, std::int64_t row) {
  return suspected_split(
             data.bars({row - 1, std::min(row + kBarsAfterSplit, data.symbols()[symbol].rows.end)}),
             1)
      .has_value();
}

}  // namespace

Book buy_and_hold(Terms terms) {
  terms.rules.barrier_exits = false;
  terms.rules.min_trade = 0;
  terms.ruin = 0;
  return {terms, [](std::int64_t, std::int64_t, const Account<double>& account) {
            return account.exposure == 0 ? market_order(1) : Order{};
          }};
}

Simulation::Simulation(const MarketData& market_data, std::vector<Book> books, int threads)
    : market_data_(market_data),
      books_(std::move(books)),
      threads_(threads),
      times_(market_data.result_times()),
      block_times_(
          std::min(std::ssize(times_),
                   std::clamp(kResultsInABlock / (std::max<std::int64_t>(std::ssize(books_), 1) *
                                                  std::ssize(market_data.parts)),
                              kFewestTimes, kMostTimes))),
      cursors_(market_data.parts.size()),
      results_(books_.size() * cursors_.size() * block_times_),
      by_time_(market_data.clock() == Clock::kShared ? cursors_.size() * block_times_ : 0),
      part_of_(market_data.data.symbols().size()) {
  for (std::int32_t i = 0; const SymbolRows& part : market_data.parts) {
    for (const Book& book : books_) tracks_.push_back({{book.terms, part.rows.size() - 1}});
    Cursor& cursor = cursors_[i];
    cursor.first_time = cursor.latest_time =
        market_data.times(part, {part.rows.begin, part.rows.begin + 1})[0];
    cursor.is_delisted = is_delisted(market_data.data, part.symbol, part.rows.begin);
    first_time_ = std::min(first_time_, cursor.first_time);
    const std::int64_t last_time = market_data.times(part, {part.rows.end - 1, part.rows.end})[0];
    cursor.open = {std::ranges::lower_bound(times_, cursor.first_time) - times_.begin(),
                   std::ranges::upper_bound(times_, last_time) - times_.begin()};
    unlisted_.push_back(i);
    part_of_[part.symbol] = i++;
  }
  std::ranges::sort(unlisted_, std::greater(), [&](int part) { return cursors_[part].open.begin; });
}

double Simulation::interest(std::int64_t from, std::int64_t to) const {
  const MarketSettings& market = market_data_.settings;
  if (market_data_.data.has_time()) return market.interest(from, to);
  return market.interest(0, std::llround(kYear / market.bars_per_year.value_or(HUGE_VAL) *
                                         static_cast<double>(to - from)));
}

Simulation::Step Simulation::step(int time_index) const {
  const std::int64_t before = time_before(time_index);
  const std::int64_t time = times()[time_index];
  const auto elapsed = static_cast<double>(time - before);
  return {before, interest(before, time), market_data_.settings.margin_rate * elapsed / kYear,
          paused_share(market_data_.terms.rules.fill, elapsed,
                       static_cast<double>(market_data_.data.calendar().bar_length()))};
}

double Simulation::idle_interest(const Cursor& cursor, std::int64_t time_index) const {
  const std::int64_t until = std::min(times()[time_index], cursor.first_time);
  return until > time_before(time_index) ? interest(time_before(time_index), until) : 0;
}

// One account may hold a symbol past its last bar here, unless it is delisted.
void Simulation::update_listed() {
  std::erase_if(listed_, [&](int part) {
    const Cursor& cursor = cursors_[part];
    if (cursor.open.end > block_.begin || (!by_time_.empty() && !cursor.is_delisted)) return false;
    for (std::size_t place = part; place < by_time_.size(); place += cursors_.size())
      by_time_[place] = {};
    return true;
  });
  const auto known = std::ssize(listed_);
  for (; !unlisted_.empty() && cursors_[unlisted_.back()].open.begin < block_.end;
       unlisted_.pop_back())
    listed_.push_back(unlisted_.back());
  if (std::ssize(listed_) > known) std::ranges::sort(listed_);
}

bool Simulation::advance(std::int64_t end) {
  block_ = {block_.end, std::clamp(std::ranges::lower_bound(times_, end) - times_.begin(),
                                   block_.end, block_.end + block_times_)};
  if (block_.empty()) return false;
  update_listed();
  parallel_blocks(threads_, std::ssize(listed_), [&](int, Range own) {
    for (std::int64_t i = own.begin; i < own.end; ++i) move_cursor(listed_[i]);
  });
  parallel_blocks(threads_, std::ssize(listed_) * std::ssize(books_), [&](int, Range own) {
    for (std::int64_t track = own.begin; track < own.end; ++track)
      trade(track % books_.size(), listed_[track / books_.size()]);
  });
  return true;
}

// Whether opens are stale is settled before this one is seen. Among true opens, those that happen
// to equal the close before are followed by a reversal too, which nobody could have picked out.
StaleBar Simulation::Cursor::staleness_of(const Move<double>& move, FillTime fill) {
  if (fill == FillTime::kClose) return {};
  const double quote = fill == FillTime::kOpen ? move.open : 1;
  const double against = last_change == 0 ? 0 : -std::copysign(1.0, last_change);
  const bool is_stale = copied_opens > kLeastShareCopied;
  if (move.close != 1) {
    last_change = move.close - 1;
    const double is_copy = std::abs(quote - 1) < kCopiedWithin ? 1 : 0;
    copied_opens += (is_copy - copied_opens) / kOpensRemembered;
  }
  return {is_stale ? against : 0, move.close - quote};
}

void Simulation::read_ahead(std::size_t part) {
  Cursor& cursor = cursors_[part];
  const SymbolRows& source = market_data_.parts[part];
  const std::int64_t all = source.rows.size() - 1;
  const std::int64_t first = cursor.bars.end;
  if (cursor.read.end >= std::min(first + block_.size(), all)) return;
  cursor.read = {first,
                 std::min(first + block_times_ + kBarsReadAhead / (std::ssize(cursors_) + 8), all)};
  const Range rows{source.rows.begin + first, source.rows.begin + cursor.read.end + 1};
  cursor.moves = read_moves(market_data_.data, {source.symbol, rows}, market_data_.settings);
  cursor.times = market_data_.times(source, {rows.begin + 1, rows.end});
  cursor.closes.assign(rows.size(), 0);
  if (!by_time_.empty() || std::ranges::any_of(books_, &Book::keeps_trades))
    std::ranges::transform(market_data_.data.bars(rows), cursor.closes.begin(), &Bar::close);
}

void Simulation::move_cursor(std::size_t part) {
  read_ahead(part);
  Cursor& cursor = cursors_[part];
  const auto& [symbol, rows] = market_data_.parts[part];
  cursor.bars.begin = cursor.bars.end;
  cursor.at_place.assign(block_.size(), kNoBar);
  cursor.stale.resize(block_.size());
  cursor.is_suspected_split.assign(block_.size(), false);
  for (int time_index = 0; time_index < block_.size(); ++time_index) {
    const bool has_more = cursor.bars.end < rows.size() - 1;
    const bool took_orders = cursor.latest_time == time_before(time_index) && !cursor.is_delisted;
    const auto at = static_cast<std::int32_t>(cursor.bars.end - cursor.read.begin);
    const bool has_bar = has_more && cursor.times[at] == times()[time_index];
    if (has_bar) {
      const Move<double>& move = cursor.moves[at];
      cursor.latest_time = cursor.times[at];
      cursor.is_delisted = move.delists;
      cursor.at_place[time_index] = at;
      cursor.stale[time_index] = cursor.staleness_of(move, market_data_.terms.rules.fill);
      cursor.stale[time_index].is_carried =
          move.high == 1 && move.low == 1 && market_data_.data.first_volume(symbol) >= rows.end;
      ++cursor.bars.end;
      cursor.is_suspected_split[time_index] =
          could_be_split(move.close) &&
          is_suspected_split(market_data_.data, symbol, rows.begin + cursor.bars.end);
    }
    if (by_time_.empty()) continue;
    by_time_[time_index * cursors_.size() + part] =
        has_bar ? PartBar{cursor.moves[at], cursor.closes[at], cursor.stale[time_index],
                          cursor.is_suspected_split[time_index], took_orders}
                : PartBar{.took_orders = took_orders};
  }
}

void Simulation::trade(std::size_t book, std::size_t part) {
  const Cursor& cursor = cursors_[part];
  // A copy, since its neighbours in memory are other threads'.
  Track track = std::move(tracks_[track_of(book, part)]);
  BarResult* results = &results_[track_of(book, part) * block_times_];
  track.deals.clear();
  const bool earns_interest = !market_data_.settings.tables->cash_rates.empty();
  for (std::int64_t time_index = 0; time_index < block_.size(); ++time_index) {
    const std::int32_t at = cursor.at_place[time_index];
    const double idle = earns_interest ? idle_interest(cursor, time_index) : 0;
    if (at == kNoBar) {
      results[time_index] = {.growth = 1 + idle,
                             .exposure = track.exposure,
                             .gross_exposure = std::abs(track.exposure),
                             .riskless = idle};
      continue;
    }
    const std::int64_t bar = cursor.read.begin + at;
    const Order order =
        books_[book].order(market_data_.starts[part] + bar, bar, track.trajectory.account());
    double ordered = 0;
    results[time_index] = track.trajectory.step(cursor.moves[at], order, [&](Trade trade) {
      ordered += trade.kind == FillKind::kOrder ? trade.value : 0;
      if (!books_[book].keeps_trades) return;
      trade.price *= cursor.closes[at];
      track.deals.push_back(
          {cursor.times[at], market_data_.parts[part].symbol, static_cast<int>(book), trade});
    });
    cursor.stale[time_index].count(ordered, results[time_index]);
    if (cursor.is_suspected_split[time_index])
      results[time_index].split_gain = results[time_index].excess_growth() - 1;
    if (idle != 0) results[time_index] = BarResult::in_cash(idle).followed_by(results[time_index]);
    track.exposure =
        track.trajectory.has_ended() || cursor.moves[at].delists ? 0 : results[time_index].exposure;
  }
  tracks_[track_of(book, part)] = std::move(track);
}

Simulation::Group Simulation::whole(Range books) const {
  Group group{books, AccountSum(market_data_.is_funded, books.size())};
  group.sum.set_aside();
  return group;
}

Simulation::Group Simulation::one_part(Range books) {
  return {books, AccountSum(std::vector<double>(books.size(), 1))};
}

void Simulation::add_accounts(Group& group, int part, int time_index,
                              std::size_t first_account) const {
  for (std::int64_t book = group.books.begin; book < group.books.end; ++book)
    group.sum.add(first_account++, results_[track_of(book, part) * block_times_ + time_index]);
}

BarResult Simulation::result(Group& group, int part, int time_index) const {
  add_accounts(group, part, time_index, 0);
  return group.sum.close();
}

// Accounts open and retire by the time, and not by the block, so no bit depends on where blocks
// end.
std::vector<BarResult> Simulation::results(Group& group) const {
  // A copy, since its neighbours in memory are other threads'.
  Group own = std::move(group);
  const std::int64_t books = own.books.size();
  const bool earns_interest = !market_data_.settings.tables->cash_rates.empty();
  std::vector<BarResult> all(block_.size());
  for (int time_index = 0; time_index < block_.size(); ++time_index) {
    const std::int64_t now = block_.begin + time_index;
    for (const int part : listed_) {
      for (std::int64_t i = 0; now == cursors_[part].open.begin && i < books; ++i)
        own.sum.open(part * books + i);
    }
    own.sum.add_idle(earns_interest ? interest(time_before(time_index), times()[time_index]) : 0);
    for (const int part : listed_) {
      const Range open = cursors_[part].open;
      if (open.contains(now)) add_accounts(own, part, time_index, part * books);
      for (std::int64_t i = 0; now + 1 == open.end && i < books; ++i)
        own.sum.retire(part * books + i);
    }
    all[time_index] = own.sum.close();
  }
  group = std::move(own);
  return all;
}

std::vector<Deal> Simulation::deals() const {
  std::vector<Deal> all;
  for (const int part : listed_) {
    for (const Track& track : std::span(tracks_).subspan(track_of(0, part), books_.size()))
      all.insert(all.end(), track.deals.begin(), track.deals.end());
  }
  if (!std::ranges::is_sorted(all, {}, &Deal::time)) std::ranges::stable_sort(all, {}, &Deal::time);
  return all;
}

}  // namespace lockstep
