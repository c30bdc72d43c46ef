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
  /// At the close of the row with this position, of which `bar` come before it in its part. Several
  /// threads may call it at once.
  std::function<Order(std::int64_t position, std::int64_t bar, const Account<double>&)> order;
  bool keeps_trades = false;
};

/// Buys whenever it is eligible and holds nothing, and sits out any fall.
Book buy_and_hold(Terms terms);

/// A trade, at the data set's own price.
struct Deal {
  std::int64_t time = 0;
  std::int32_t symbol = 0;
  std::int32_t book = 0;
  Trade trade;
};

/// A simulation would then read the file in pieces much smaller than its chunks, so the prices are
/// better loaded first.
inline bool has_many_symbols(const Dataset& data) { return data.symbols().size() > 32; }

class Simulation {
 public:
  /// Some books' accounts, as one. It must be given each time in turn.
  struct Group {
    Range books;
    AccountSum sum;
  };

  /// What a part does at one time.
  struct PartBar {
    std::optional<Move<double>> move;  ///< None where it has no bar, or its first.
    double close_before = 0;
    StaleBar stale = {};
    bool is_suspected_split = false;
    bool took_orders = false;  ///< It had a bar at the time before, and was not delisted there.
  };

  /// The stretch from the time before to one of a block's.
  struct Step {
    std::int64_t time_before = 0;
    double interest = 0;  ///< What cash earns.
    double margin = 0;    ///< What cash below 0 pays beside that.
    double paused = 0;    ///< As in Move.
  };

  /// It refers to the market data.
  Simulation(const MarketData& market_data, std::vector<Book> books, int threads);

  [[nodiscard]] const MarketData& market_data() const { return market_data_; }
  [[nodiscard]] std::int64_t last_time() const {
    return times_.empty() ? first_time_ : times_.back();
  }

  /// Trades the next block of the times before `end`. False where there is none.
  bool advance(std::int64_t end = kAllTimes.end);

  // The rest is about that block. A place counts its times.
  [[nodiscard]] std::span<const std::int64_t> times() const {
    return times_.subspan(block_.begin, block_.size());
  }
  [[nodiscard]] Step step(int time_index) const;
  /// In order: the parts that may have a bar, an order or a position. Only those cost any work.
  [[nodiscard]] std::span<const int> listed() const { return listed_; }
  /// `part` must be listed.
  [[nodiscard]] bool has_bar(std::size_t part, int time_index) const {
    return cursors_[part].at_place[time_index] != kNoBar;
  }
  /// Only for one account. `symbol` is the data set's number of one of the parts.
  [[nodiscard]] const PartBar& bar(int time_index, int symbol) const {
    return by_time_[time_index * cursors_.size() + part_of_[symbol]];
  }

  /// The books share each part's money equally.
  [[nodiscard]] Group whole(Range books) const;
  /// For the books' accounts of one part.
  [[nodiscard]] static Group one_part(Range books);
  [[nodiscard]] BarResult result(Group& group, int part, int time_index) const;
  /// Of a whole group, by place.
  [[nodiscard]] std::vector<BarResult> results(Group& group) const;
  /// By time, then symbol, then book.
  [[nodiscard]] std::vector<Deal> deals() const;

 private:
  static constexpr std::int32_t kNoBar = -1;

  /// Where the reading of one part stands. Bars count from its first.
  struct Cursor {
    Range read;  ///< The bars that the next three hold.
    std::vector<Move<double>> moves;
    std::vector<double> closes;  ///< Of the bar before each, where trades are kept.
    SharedArray<std::int64_t> times;
    Range bars;                            ///< In the block.
    std::vector<std::int32_t> at_place;    ///< The index of each place's move, or kNoBar.
    std::vector<StaleBar> stale;           ///< By place.
    std::vector<bool> is_suspected_split;  ///< By place.
    std::int64_t first_time = 0;
    Range open;  ///< The indices, among all times, from its first bar's to its last one's.
    std::int64_t latest_time = 0;  ///< Of its latest bar so far.
    bool is_delisted = false;      ///< It was delisted at the close of its latest bar.
    double last_change = 0;
    double copied_opens = 0;  ///< Their share among the latest.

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
  std::int64_t first_time_ = kAllTimes.end;  ///< Of any bar. It has no result.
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
