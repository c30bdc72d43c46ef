#include "lockstep/import/symbol_files.hpp"

#include <fmt/ranges.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include <ranges>
#include <set>
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/import/cash_rates.hpp"
#include "lockstep/import/table.hpp"
#include "lockstep/import/weight_files.hpp"
#include "symbol_rows.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

}  // namespace

SymbolTables::Costs read_costs(const fs::path& path, const Dataset& data,
                               const FormatSettings& formats, Warnings& warnings) {
  Table table(path,
              {symbol_column(),
               {{"fee", "takerfee", "fees", "commission"}, TableColumn::kNumbers, false},
               {{"maker_fee", "makerfee"}, TableColumn::kNumbers, false},
               {{"spread"}, TableColumn::kNumbers, false},
               {{"borrow_rate", "borrowrate", "borrow", "borrowfee"}, TableColumn::kNumbers, false},
               {{"shortable"}, TableColumn::kWords, false},
               {{"sell_fee", "sellfee"}, TableColumn::kNumbers, false},
               {{"margined"}, TableColumn::kWords, false}},
              data.symbol_index(), formats);
  if (std::ranges::none_of(std::views::iota(1, 8), [&](int column) { return table.has(column); }))
    throw InputError(path.string() +
                     ": it has none of the columns fee, maker_fee, sell_fee, spread, borrow_rate, "
                     "shortable and margined");
  const auto within = [&](std::size_t column, const char* name, double least, double most) {
    const std::optional<double> value = table.fraction(column);
    if (!value || (*value >= least && *value <= most)) return value;
    throw InputError(fmt::format("the {} is {}; it must be a fraction from {} to {}", name, *value,
                                 least, most));
  };
  SymbolTables::Costs costs;
  SkippedRows unknown;
  each_symbol(table, data.symbol_index(), unknown, [&](int symbol) {
    costs[data.symbols()[symbol].name] = {within(1, "fee", 0, 0.1),
                                          within(2, "maker_fee", -0.1, 0.1),
                                          within(3, "spread", 0, 0.1),
                                          within(4, "borrow_rate", 0, 10),
                                          read_truth(table.text(5), "shortable").value_or(true),
                                          within(6, "sell_fee", 0, 0.1),
                                          read_truth(table.text(7), "margined")};
  });
  if (costs.empty())
    throw InputError(path.string() + ": it has the costs of none of the data's symbols, such as " +
                     quote(data.symbols()[0].name));
  unknown.tell(path, warnings);
  table.tell_of_unused(warnings);
  return costs;
}

SymbolTables::Groups read_groups(const fs::path& path, std::span<const std::string> names,
                                 const FormatSettings& formats, Warnings& warnings) {
  SymbolIndex symbols;
  for (const std::string& name : names) symbols.add(name);
  Table table(
      path, {symbol_column(), {{"group", "sector", "gicssector", "industry"}, TableColumn::kWords}},
      symbols, {.encoding = formats.encoding});
  SymbolTables::Groups groups;
  SkippedRows unknown;
  each_symbol(table, symbols, unknown, [&](int symbol) {
    if (!table.text(1).empty()) groups[names[symbol]] = boost::to_lower_copy(table.text(1));
  });
  unknown.tell(path, warnings);
  table.tell_of_unused(warnings);
  if (groups.empty()) throw InputError(path.string() + ": it gives none of the symbols a group");
  if (groups.size() < names.size()) {
    const auto first = std::ranges::find_if(
        names, [&](const std::string& name) { return !groups.contains(name); });
    warnings.push_back(
        fmt::format("{}: symbols that it gives no group, such as {}, form one together: {} in all",
                    path.string(), quote(*first), names.size() - groups.size()));
  }
  std::map<std::string, int> sizes;
  for (const auto& [symbol, group] : groups) ++sizes[group];
  std::vector<std::string> lone;
  for (const auto& [group, size] : sizes) {
    if (size == 1) lone.push_back(quote(group));
  }
  if (!lone.empty())
    warnings.push_back(fmt::format(
        "{}: these groups have one symbol, which is thus compared with itself alone: {}",
        path.string(), first_few(lone)));
  return groups;
}

std::string add_groups(const fs::path& path, const FormatSettings& formats, Market& market,
                       Warnings& warnings) {
  std::vector<std::string> names;
  for (const Series& series : market.series) names.push_back(series.symbol);
  SymbolTables::Groups groups = read_groups(path, names, formats, warnings);
  std::set<std::string> distinct;
  for (Series& series : market.series) distinct.insert(series.group.emplace(groups[series.symbol]));
  return fmt::format("groups    {}, of {} symbols\n", distinct.size(), names.size());
}

SymbolTables add_symbol_files(SymbolTables tables, const SymbolFiles& files, const Dataset& data,
                              const FormatSettings& formats, Warnings& warnings) {
  std::vector<std::string> names;
  for (const Symbol& symbol : data.symbols()) names.push_back(symbol.name);
  if (!files.costs.empty() && tables.costs.empty())
    tables.costs = read_costs(files.costs, data, formats, warnings);
  if (!files.bounds.empty() && tables.bounds.empty())
    tables.bounds = read_bounds(files.bounds, data, formats, warnings);
  if (!files.benchmark_weights.empty() && tables.benchmark_weights.empty())
    tables.benchmark_weights =
        read_benchmark_weights(files.benchmark_weights, data, formats, warnings);
  if (!files.cash_rate.empty() && tables.cash_rates.empty())
    tables.cash_rates = read_cash_rates(files.cash_rate, data, formats, warnings);
  for (const std::string& file : files.groups) {
    if (!file.empty() && !tables.groups.contains(file))
      tables.groups[file] = read_groups(file, names, formats, warnings);
  }
  return tables;
}

}  // namespace lockstep
