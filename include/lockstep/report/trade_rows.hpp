#pragma once

#include <string>
#include <vector>

#include "lockstep/eval/simulation.hpp"

namespace lockstep {

/// Makes the rows of trades.csv, on whichever rank has traded.
class TradeRows {
 public:
  static constexpr std::string_view kTitles = "time,fold,symbol,seed,kind,value,price,fee\n";

  TradeRows(const Dataset& data, std::int64_t first_seed);

  /// Appends the row of a trade in a fold, which counts from 0.
  void add(std::string& out, int fold, const Deal& deal) const;

 private:
  const Dataset& data_;
  std::int64_t first_seed_;
  std::vector<std::string> symbols_;
};

}  // namespace lockstep
