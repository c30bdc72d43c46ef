// From orders to results. Many accounts go through a window together, a block of time at a time, so
// that memory does not grow with the window.
#pragma once

#include <functional>
#include <vector>

#include "lockstep/eval/measures.hpp"
#include "lockstep/eval/strategy.hpp"

namespace lockstep {

/// The times at which any symbol has a result, in order.
SharedArray<std::int64_t> result_times(const Venue& venue);

/// One way to trade a window: an account for each symbol.
struct Book {
  Terms terms;
  /// `bar` counts from the part's first. Several threads may call it at once.
  std::function<Order(std::size_t part, std::int64_t bar)> order;
  bool keeps_trades = false;
};

/// Buys at the first open, and sits out any fall.
Book buy_and_hold(Terms terms);

/// A trade, at the data set's own price.
struct Deal {
  std::int64_t time = 0;
  std::int32_t symbol = 0;
  std::int32_t book = 0;
  Trade trade;
};

class Simulation {
 public:
  /// It refers to the venue.
  Simulation(const Venue& venue, std::vector<Book> books, int threads);

  /// Trades the next block. False where there is none.
  bool advance();

  // The rest is about that block. A place counts its times.
  [[nodiscard]] std::span<const std::int64_t> times() const {
    return times_.subspan(block_.begin, block_.size());
  }
  /// Where a part has bars.
  [[nodiscard]] std::span<const int> places(std::size_t part) const {
    return cursors_[part].places;
  }
  /// One part's account, as some books trade equal shares of it.
  [[nodiscard]] BarResult of_part(Range books, std::size_t part, int place) const;
  /// By place, the parts at equal weights. A part has weight from its first bar to its last, and
  /// earns nothing at a time between them where it has no bar.
  [[nodiscard]] std::vector<BarResult> of_whole(Range books) const;
  /// By time, then symbol, then book.
  [[nodiscard]] std::vector<Deal> deals() const;

 private:
  /// Where the reading of one part stands. Bars count from its first.
  struct Cursor {
    Range read;  ///< The bars that the next three hold.
    std::vector<Move<double>> moves;
    std::vector<Bar> before;  ///< The bar before each, where trades are kept.
    SharedArray<std::int64_t> times;
    Range bars;  ///< In the block.
    std::vector<int> places;
    Range listed;  ///< The places from its first bar to its last.
  };
  /// One book's account of one part.
  struct Track {
    Trajectory trajectory;
    double exposure = 0;
    std::vector<Deal> deals = {};
  };

  void move_cursor(std::size_t part);
  void trade(std::size_t book, std::size_t part);
  [[nodiscard]] std::size_t track_of(std::size_t book, std::size_t part) const {
    return part * books_.size() + book;
  }

  const Venue& venue_;
  std::vector<Book> books_;
  int threads_;
  SharedArray<std::int64_t> times_;
  std::int64_t block_times_;
  Range block_;
  std::vector<Cursor> cursors_;
  std::vector<Track> tracks_;
  std::vector<BarResult> results_;  ///< By [track][place].
};

}  // namespace lockstep
