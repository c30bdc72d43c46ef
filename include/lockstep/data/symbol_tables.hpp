#pragma once

#include <array>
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

  /// The least and the most weight of each symbol that has any.
  using Bounds = std::map<std::string, std::array<double, 2>>;
  /// The symbols' weights in the benchmark, by the time from which they hold.
  using BenchmarkWeights = std::map<std::int64_t, std::map<std::string, double>>;

  Costs costs;
  /// The symbols' groups by file, since trials may use different files.
  std::map<std::string, Groups> groups;
  CashRates cash_rates = {};  ///< Empty where no rate is given.
  Bounds bounds = {};
  BenchmarkWeights benchmark_weights = {};

  // Each of these hashes is 0 where its table is empty.
  /// `margined` is the flag's value, for symbols that have none of their own.
  [[nodiscard]] std::uint64_t hash_costs(bool margined) const;
  [[nodiscard]] std::uint64_t hash_groups(const std::string& file) const;
  [[nodiscard]] std::uint64_t hash_cash_rates() const;
  [[nodiscard]] std::uint64_t hash_bounds() const;
  [[nodiscard]] std::uint64_t hash_benchmark_weights() const;
};

}  // namespace lockstep
