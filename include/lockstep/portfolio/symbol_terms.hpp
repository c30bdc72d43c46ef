#pragma once

#include <map>
#include <span>
#include <vector>
#include "lockstep/data/dataset.hpp"
#include "lockstep/market/settings.hpp"
#include "lockstep/market/step.hpp"
#include "lockstep/portfolio/rebalance.hpp"

namespace lockstep {

/// What the settings and the user's files say of each of a data set's symbols, for one account.
class SymbolTerms {
 public:
  struct Symbol {
    Costs<double> costs;  ///< Its borrowing is that of a whole year.
    bool can_short = true;
    std::int32_t group = 0;
  };

  /// The groups are those of --groups, or else the data set's own. Symbols that have none are one
  /// group.
  SymbolTerms(const Dataset& data, const MarketSettings& market);

  [[nodiscard]] const Symbol& operator[](int symbol) const { return symbols_[symbol]; }
  /// 0 where there are no groups.
  [[nodiscard]] int groups() const { return static_cast<int>(group_names_.size()); }
  /// It is empty for a symbol with no group.
  [[nodiscard]] std::string group_name(int symbol) const {
    return groups() > 0 ? group_names_[symbols_[symbol].group] : "";
  }
  /// The comparison's weights among these symbols, which sum to 1: equal ones, or as
  /// --benchmark-weights has them at that time.
  [[nodiscard]] std::vector<double> comparison(std::int64_t time,
                                               std::span<const int> symbols) const;

  /// What a purchase and a sale cost, by the spread at that row.
  [[nodiscard]] std::array<double, 2> trading_costs(const SymbolSignal& one) const;

 private:
  std::vector<Symbol> symbols_;
  std::vector<std::string> group_names_;
  const Dataset& data_;
  std::shared_ptr<const SymbolTables> tables_;
};

}  // namespace lockstep
