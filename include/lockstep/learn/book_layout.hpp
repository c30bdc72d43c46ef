#pragma once

#include "lockstep/learn/book_panel.hpp"
#include "lockstep/portfolio/allocation_rule.hpp"
#include "lockstep/portfolio/cross_sections.hpp"

namespace lockstep {

/// Lays out a training window as a BookPanel. Every rank finds the same columns, and fills only its
/// own times.
class BookLayout {
 public:
  /// Some times of the panel, on the host.
  struct Part {
    BookPanel shape;  ///< The panel's sizes and settings, without its pointers.
    std::vector<BookCell> cells;
    std::vector<float> directions;
    std::vector<float> comparison;
  };

  /// Rows of one symbol that follow each other in the data set, and the cells that they are scored
  /// in.
  using OnRows = std::function<void(std::int64_t first_row, std::span<const std::int64_t> cells)>;

  /// `data` must outlive the layout.
  BookLayout(const Dataset& data, const Window& window, const MarketSettings& market, int threads);

  /// The times that can be traded: those that have a risk model, and another after them.
  [[nodiscard]] std::int64_t times() const {
    return std::max<std::int64_t>(sections_.timeline().size() - 1 - first_, 0);
  }
  [[nodiscard]] int columns() const { return columns_; }

  [[nodiscard]] Part lay_out(Range times) const;
  /// Calls `use`, from several threads, for each run of rows in these times.
  void each_run_of_rows(Range times, const OnRows& use) const;

 private:
  /// The time indices for which a symbol has a column: from when it is eligible until it can have
  /// been sold.
  struct Stay {
    int symbol_index = 0;
    Range times;
    int column = 0;
  };

  /// The time index of each of a symbol's rows.
  [[nodiscard]] std::vector<std::int64_t> time_indices(int symbol_index) const;
  [[nodiscard]] bool is_eligible(int symbol_index, std::int64_t bar) const;
  [[nodiscard]] std::vector<Stay> find_stays(int symbol_index) const;
  void assign_columns();
  void add_moves(int symbol_index, Range indices, const BookLimits& limits, Part& part) const;
  void add_targets(std::int64_t time_index, std::int64_t place, const AllocationRule& rule,
                   Part& part) const;

  MarketData market_data_;
  CrossSections sections_;
  int threads_;
  std::int64_t first_;                    ///< The time index of the panel's first time.
  std::vector<std::vector<Stay>> stays_;  ///< By symbol index.
  int columns_ = 0;
};

}  // namespace lockstep
