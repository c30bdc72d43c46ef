// From orders to results. Many accounts go through a window together, a block of time at a time, so
// that memory does not grow with the window.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "lockstep/eval/measures.hpp"
#include "lockstep/eval/trajectory.hpp"
#include "lockstep/market/market_data.hpp"

namespace lockstep {

/// One way to trade a window: an account for each symbol.
struct Book {
  Terms terms;
  /// Gives the order at the close of the window's row `position`, which has `bar` rows of its
  /// symbol before it. Several threads may call it at once.
  std::function<Order(std::int64_t position, std::int64_t bar, const Account<double>&)> order;
  bool keeps_trades = false;
};

/// The book that buys a symbol whenever it is eligible and not held, and sits out any fall.
Book buy_and_hold(Terms terms);

/// A trade, at the data set's own price.
struct Deal {
  std::int64_t time = 0;
  std::int32_t symbol = 0;
  std::int32_t book = 0;
  Trade trade;
};

/// Whether there are so many symbols that prices are better loaded first: a simulation would read
/// the file in pieces much smaller than its chunks.
inline bool has_many_symbols(const Dataset& data) { return data.symbols().size() > 32; }

class Simulation {
 public:
  /// Some books' accounts, as one. It must be given each time in turn.
  struct Group {
    Range books;
    AccountSum sum;
  };

  /// What one symbol does at one time.
  struct PartBar {
    /// None where the symbol has no bar at this time, or its first.
    std::optional<Move<double>> move;
    double close_before = 0;
    StaleBar stale = {};
    bool is_suspected_split = false;
    /// The symbol had a bar at the time before, and was not delisted there.
    bool took_orders = false;
  };

  /// The stretch from the time before to one of a block's.
  struct Step {
    std::int64_t time_before = 0;
    double interest = 0;  ///< The return of cash over the step.
    double margin = 0;    ///< The margin interest that cash below 0 pays beside `interest`.
    double paused = 0;    ///< The share of the step that passes before an order fills.
  };

  /// `market_data` must outlive the simulation.
  Simulation(const MarketData& market_data, std::vector<Book> books, int threads);

  [[nodiscard]] const MarketData& market_data() const { return market_data_; }
  [[nodiscard]] std::int64_t last_time() const {
    return times_.empty() ? first_time_ : times_.back();
  }

  /// Trades the next block of the times before `end`. False where there is none.
  bool advance(std::int64_t end = kAllTimes.end);

  // The methods below describe the latest block. A `time_index`, or place, counts its times.
  [[nodiscard]] std::span<const std::int64_t> times() const {
    return times_.subspan(block_.begin, block_.size());
  }
  [[nodiscard]] Step step(int time_index) const;
  /// In order: the parts that may have a bar, an order or a position. Only those cost any work.
  [[nodiscard]] std::span<const int> listed() const { return listed_; }
  /// Whether a part has a bar at this time. `part` must be among `listed()`.
  [[nodiscard]] bool has_bar(std::size_t part, int time_index) const {
    return cursors_[part].at_place[time_index] != kNoBar;
  }
  /// A symbol's bar at this time, only for one account. `symbol` is the data set's number of one of
  /// the parts.
  [[nodiscard]] const PartBar& bar(int time_index, int symbol) const {
    return by_time_[time_index * cursors_.size() + part_of_[symbol]];
  }

  /// The group of these books' accounts in all parts. The books share each part's money equally.
  [[nodiscard]] Group whole(Range books) const;
  /// The group of these books' accounts in a single part.
  [[nodiscard]] static Group one_part(Range books);
  [[nodiscard]] BarResult result(Group& group, int part, int time_index) const;
  /// The results of a group that `whole` made, at each of the block's times.
  [[nodiscard]] std::vector<BarResult> results(Group& group) const;
  /// The block's trades, sorted by time, then symbol, then book.
  [[nodiscard]] std::vector<Deal> deals() const;

 private:
  static constexpr std::int32_t kNoBar = -1;

  /// Where the reading of one part stands. Bars count from its first.
  struct Cursor {
    Range read;  ///< The bars that `moves`, `closes` and `times` hold.
    std::vector<Move<double>> moves;
    std::vector<double> closes;  ///< The close before each move, where trades are kept.
    SharedArray<std::int64_t> times;
    Range bars;                            ///< The part's bars in the current block.
    std::vector<std::int32_t> at_place;    ///< The index of each place's move, or kNoBar.
    std::vector<StaleBar> stale;           ///< By time index in the block.
    std::vector<bool> is_suspected_split;  ///< By time index in the block.
    std::int64_t first_time = 0;
    Range open;  ///< The indices, among all times, from its first bar's to its last one's.
    std::int64_t latest_time = 0;  ///< The time of the part's latest bar so far.
    bool is_delisted = false;      ///< The symbol was delisted at the close of its latest bar.
    double last_change = 0;
    double copied_opens = 0;  ///< The share of recent opens that copy the close before.

    StaleBar staleness_of(const Move<double>& move, FillTime fill);
  };
  /// One book's account of one part.
  struct Track {
    Trajectory trajectory;
    double exposure = 0;
    std::vector<Deal> deals = {};
  };

  void read_ahead(std::size_t part);
  void move_cursor(std::size_t part);
  /// What cash earns between two of the market data's times.
  [[nodiscard]] double interest(std::int64_t from, std::int64_t to) const;
  [[nodiscard]] std::int64_t time_before(std::int64_t time_index) const {
    return block_.begin + time_index > 0 ? times_[block_.begin + time_index - 1] : first_time_;
  }
  /// What an account earns on its cash, at one place, before its symbol's first bar.
  [[nodiscard]] double idle_interest(const Cursor& cursor, std::int64_t time_index) const;
  void update_listed();
  void add_accounts(Group& group, int part, int time_index, std::size_t first_account) const;
  void trade(std::size_t book, std::size_t part);
  [[nodiscard]] std::size_t track_of(std::size_t book, std::size_t part) const {
    return part * books_.size() + book;
  }

  const MarketData& market_data_;
  std::vector<Book> books_;
  int threads_;
  SharedArray<std::int64_t> times_;
  std::int64_t first_time_ = kAllTimes.end;  ///< The earliest time of any bar, which has no result.
  std::int64_t block_times_;
  Range block_;
  std::vector<Cursor> cursors_;
  std::vector<int> unlisted_;  ///< The parts whose bars are still to come, the earliest last.
  std::vector<int> listed_;
  std::vector<Track> tracks_;
  std::vector<BarResult> results_;     ///< By [track][place].
  std::vector<PartBar> by_time_;       ///< By [place][part].
  std::vector<std::int32_t> part_of_;  ///< By symbol of the data set.
};

}  // namespace lockstep
