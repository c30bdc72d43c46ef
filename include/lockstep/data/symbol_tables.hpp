#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace lockstep {

/// One row of a --costs file. What it leaves out is as the flags have it.
struct SymbolCosts {
  std::optional<double> fee;
  std::optional<double> maker_fee;
  std::optional<double> spread;
  std::optional<double> borrow_rate;
  bool shortable = true;
  std::optional<double> sell_fee = {};
  std::optional<bool> margined = {};
};

/// What the user's files say of symbols, by name, and of cash.
struct SymbolTables {
  using Costs = std::map<std::string, SymbolCosts>;
  using Groups = std::map<std::string, std::string>;
  /// Yearly rates, by the time from which each holds. The first also holds before its time.
  using CashRates = std::map<std::int64_t, double>;

  Costs costs;
  std::map<std::string, Groups> groups;  ///< By file, since trials may differ in it.
  CashRates cash_rates = {};             ///< Empty where no rate is given.
};

}  // namespace lockstep
