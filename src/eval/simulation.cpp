#include "lockstep/eval/simulation.hpp"

#include <algorithm>

#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

/// A block has about this many results of all tracks, within bounds on its times.
constexpr std::int64_t kResultsInABlock = 1 << 17;
constexpr std::int64_t kFewestTimes = 8;
constexpr std::int64_t kMostTimes = 1 << 15;
/// Of all parts together. Reading a file goes ahead of short blocks by this many bars.
constexpr std::int64_t kBarsReadAhead = 1 << 18;

}  // namespace

SharedArray<std::int64_t> result_times(const Venue& venue) {
  SharedArray<std::int64_t> all;
  for (const SymbolRows& part : venue.parts) {
    const SharedArray<std::int64_t> own = venue.times(part, {part.rows.begin + 1, part.rows.end});
    if (all.empty()) all = own;
    if (std::ranges::includes(all, own)) continue;
    std::vector<std::int64_t> merged;
    std::ranges::set_union(all, own, std::back_inserter(merged));
    all = std::move(merged);
  }
  return all;
}

Book buy_and_hold(Terms terms) {
  terms.rules.barrier_exits = false;
  terms.rules.min_trade = 0;
  terms.ruin = 0;
  return {terms,
          [](std::size_t, std::int64_t bar) { return bar == 0 ? market_order(1) : Order{}; }};
}

Simulation::Simulation(const Venue& venue, std::vector<Book> books, int threads)
    : venue_(venue),
      books_(std::move(books)),
      threads_(threads),
      times_(result_times(venue)),
      block_times_(
          std::min(std::ssize(times_),
                   std::clamp(kResultsInABlock / (std::ssize(books_) * std::ssize(venue.parts)),
                              kFewestTimes, kMostTimes))),
      cursors_(venue.parts.size()),
      results_(books_.size() * cursors_.size() * block_times_) {
  for (const SymbolRows& part : venue.parts) {
    for (const Book& book : books_) tracks_.push_back({{book.terms, part.rows.size() - 1}});
  }
}

bool Simulation::advance() {
  block_ = {block_.end, std::min(block_.end + block_times_, std::ssize(times_))};
  if (block_.empty()) return false;
  parallel_items(threads_, std::ssize(cursors_), [&](std::int64_t part) { move_cursor(part); });
  parallel_blocks(threads_, std::ssize(tracks_), [&](int, Range own) {
    for (std::int64_t track = own.begin; track < own.end; ++track)
      trade(track % books_.size(), track / books_.size());
  });
  return true;
}

void Simulation::move_cursor(std::size_t part) {
  Cursor& cursor = cursors_[part];
  const SymbolRows& source = venue_.parts[part];
  const std::int64_t all = source.rows.size() - 1;
  const std::int64_t first = cursor.bars.end;
  if (cursor.read.end < std::min(first + block_.size(), all)) {
    cursor.read = {
        first, std::min(first + block_times_ + kBarsReadAhead / (std::ssize(cursors_) + 8), all)};
    const Range rows{source.rows.begin + first, source.rows.begin + cursor.read.end + 1};
    cursor.moves = read_moves(venue_.data, {source.symbol, rows}, venue_.market);
    cursor.times = venue_.times(source, {rows.begin + 1, rows.end});
    if (std::ranges::any_of(books_, &Book::keeps_trades)) cursor.before = venue_.data.bars(rows);
  }
  cursor.bars = {first, first};
  cursor.places.clear();
  for (int place = 0; place < block_.size() && cursor.bars.end < all; ++place) {
    if (cursor.times[cursor.bars.end - cursor.read.begin] != times_[block_.begin + place]) continue;
    cursor.places.push_back(place);
    ++cursor.bars.end;
  }
  cursor.listed = {0, cursor.places.empty() ? 0 : cursor.places.back() + 1};
  if (cursor.bars.end > 0 && cursor.bars.end < all) cursor.listed.end = block_.size();
  if (first == 0 && !cursor.places.empty()) cursor.listed.begin = cursor.places.front();
}

void Simulation::trade(std::size_t book, std::size_t part) {
  const Cursor& cursor = cursors_[part];
  // A copy, since its neighbours in memory are other threads'.
  Track track = std::move(tracks_[track_of(book, part)]);
  BarResult* results = &results_[track_of(book, part) * block_times_];
  track.deals.clear();
  std::int64_t bar = cursor.bars.begin;
  for (std::int64_t place = cursor.listed.begin; place < cursor.listed.end; ++place) {
    if (bar == cursor.bars.end || cursor.places[bar - cursor.bars.begin] != place) {
      results[place] = {.exposure = track.exposure};
      continue;
    }
    const std::int64_t at = bar - cursor.read.begin;
    results[place] =
        track.trajectory.step(cursor.moves[at], books_[book].order(part, bar++), [&](Trade trade) {
          if (!books_[book].keeps_trades) return;
          trade.price *= cursor.before[at].close;
          track.deals.push_back(
              {cursor.times[at], venue_.parts[part].symbol, static_cast<int>(book), trade});
        });
    track.exposure = results[place].exposure;
  }
  tracks_[track_of(book, part)] = std::move(track);
}

BarResult Simulation::of_part(Range books, std::size_t part, int place) const {
  if (books.size() == 1) return results_[track_of(books.begin, part) * block_times_ + place];
  EqualWeights shares;
  for (std::int64_t book = books.begin; book < books.end; ++book)
    shares.add(results_[track_of(book, part) * block_times_ + place]);
  return shares.result();
}

std::vector<BarResult> Simulation::of_whole(Range books) const {
  std::vector<BarResult> whole(block_.size());
  if (cursors_.size() == 1) {
    for (int place = 0; place < block_.size(); ++place) whole[place] = of_part(books, 0, place);
    return whole;
  }
  std::vector<EqualWeights> sums(whole.size());
  for (std::size_t part = 0; part < cursors_.size(); ++part) {
    const Range listed = cursors_[part].listed;
    for (auto place = static_cast<int>(listed.begin); place < listed.end; ++place)
      sums[place].add(of_part(books, part, place));
  }
  std::ranges::transform(sums, whole.begin(), &EqualWeights::result);
  return whole;
}

std::vector<Deal> Simulation::deals() const {
  std::vector<Deal> all;
  for (const Track& track : tracks_) all.insert(all.end(), track.deals.begin(), track.deals.end());
  if (!std::ranges::is_sorted(all, {}, &Deal::time)) std::ranges::stable_sort(all, {}, &Deal::time);
  return all;
}

}  // namespace lockstep
