// What the readers of tables with a row for each symbol share.
#pragma once

#include <filesystem>
#include <functional>
#include "lockstep/import/table.hpp"

namespace lockstep {

inline TableColumn symbol_column() { return {{"symbol"}, TableColumn::kSymbols}; }

/// Rows that are of no use and no harm, as those of a broker's other symbols are.
class SkippedRows {
 public:
  void add(const Table& table, const std::string& cause);
  void tell(const std::filesystem::path& path, std::vector<std::string>& warnings) const;

 private:
  std::int64_t count_ = 0;
  std::string first_;
};

std::string unknown_symbol(const std::string& name);

/// Calls `use` with each row's symbol, of which none may come twice. A row of another symbol goes
/// to `skipped`.
void each_symbol(Table& table, const SymbolIndex& symbols, SkippedRows& skipped,
                 const std::function<void(int)>& use);

/// None for a blank. `name` is for a refusal.
std::optional<bool> read_truth(const std::string& text, const char* name);

}  // namespace lockstep
