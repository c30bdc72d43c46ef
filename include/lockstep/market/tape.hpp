#pragma once

#include <cstdint>
#include <vector>

#include "lockstep/data/dataset.hpp"
#include "lockstep/data/episodes.hpp"
#include "lockstep/market/settings.hpp"
#include "lockstep/market/step.hpp"

namespace lockstep {

/// Returns over this many bars give the volatility that barriers may follow.
inline constexpr int kBarrierWindow = 20;

/// Consecutive rows of one symbol, ready to trade.
struct Tape {
  SymbolRows source;
  SharedArray<float> features;  ///< The rows' features, row by row as in the file.
  /// The move from each row's close through the next bar. The last is flat, as no more is read.
  std::vector<Move<double>> moves;
  /// The data or a file gives terms that the flags alone do not, so a digest must cover them.
  bool has_own_terms = false;

  [[nodiscard]] std::int64_t size() const { return std::ssize(moves); }
  [[nodiscard]] std::span<const float> features_at(std::int64_t row) const {
    const std::size_t columns = features.size() / moves.size();
    return features.subspan(row * columns, columns);
  }
  /// A hash of the first `count` rows, to which the hashes of other rows can be added.
  [[nodiscard]] std::uint64_t digest(std::int64_t count) const;
};

/// Whether a row is marked as a delisting, or is its symbol's last while the data set goes on.
bool is_delisted(const Dataset& data, int symbol, std::int64_t row);

/// Whether a bar shows a halt: it has no volume and no range, in a symbol that has had volume.
bool is_empty_bar(const Dataset& data, int symbol, std::int64_t row);

/// The share of the time from one close to the next that passes before an order fills.
double paused_share(FillTime fill, double elapsed, double bar_length);

/// A symbol's terms, in a bar whose prices stand still. Its borrowing and margin are those of a
/// whole year.
Move<double> flat_move(const std::string& symbol, const MarketSettings& market);

/// A tape's moves, without its features.
std::vector<Move<double>> read_moves(const Dataset& data, const SymbolRows& source,
                                     const MarketSettings& market);

Tape read_tape(const Dataset& data, const SymbolRows& source, const MarketSettings& market);

/// How many rows make a task that is worth a thread's while, and takes little memory.
std::int64_t rows_in_a_block(const Dataset& data);

/// One block of a longer tape. Unless it ends that tape, its last move is the true one.
Tape read_tape_block(const Dataset& data, const RowBlock& block, const MarketSettings& market);

/// The move as agents train on it. Each of so many accounts has its share of the capital, and so
/// that much more room in a bar.
Move<float> narrowed(const Move<double>& move, double accounts);

}  // namespace lockstep
