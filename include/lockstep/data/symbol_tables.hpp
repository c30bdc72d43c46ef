#pragma once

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
};

/// What the user's files say of symbols, by name.
struct SymbolTables {
  using Costs = std::map<std::string, SymbolCosts>;
  using Groups = std::map<std::string, std::string>;

  Costs costs;
  std::map<std::string, Groups> groups;  ///< By file, since trials may differ in it.
};

}  // namespace lockstep
