#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "lockstep/eval/holdout.hpp"

namespace lockstep {

/// What a result is shown beside. The three after buy-and-hold repeat the model's own orders.
enum Variant : int {
  kModel,
  kBuyAndHold,
  kZeroCosts,
  kDoubleCosts,
  kOneBarLate,
  kReference,
  kVariants
};

struct Deal {
  std::int64_t time = 0;
  std::int32_t symbol = 0;
  std::int32_t member = 0;
  Trade trade;  ///< At the data set's own price.
};

/// All that some models did on held-out bars. Each member of an ensemble trades an equal part of a
/// symbol's account, so the account holds their average position.
struct Ledger {
  struct Fold {
    Range results;  ///< Of the whole.
    double bars_per_year = 0;
  };

  std::array<Track, kVariants> whole;             ///< Only a generated market has a reference.
  std::map<int, std::array<Track, 2>> by_symbol;  ///< The model, and buy-and-hold.
  std::vector<Track> by_member;
  std::vector<Deal> deals;
  std::array<std::int64_t, kActions + 1> orders{};  ///< By action, and last those that stay.
  std::vector<Fold> folds;

  void append(const Ledger& later);
  [[nodiscard]] double bars_per_year() const;
};

/// Collective, and complete on the root.
Ledger audit(const Holdout& holdout, const Dataset& data, std::span<const Strategy> members);

}  // namespace lockstep
