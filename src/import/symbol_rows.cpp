#include "symbol_rows.hpp"

#include <fmt/format.h>
#include <map>
#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"

namespace lockstep {

void SkippedRows::add(const Table& table, const std::string& cause) {
  if (count_++ == 0) first_ = fmt::format("line {}: {}", table.line(), cause);
}

void SkippedRows::tell(const std::filesystem::path& path,
                       std::vector<std::string>& warnings) const {
  if (count_ > 0)
    warnings.push_back(
        fmt::format("{}, {}{}", path.string(), first_,
                    count_ > 1 ? fmt::format(" (and likewise in {} more rows)", count_ - 1) : ""));
}

std::string unknown_symbol(const std::string& name) {
  return fmt::format("the data has no symbol {}", quote(name));
}

void each_symbol(Table& table, const SymbolIndex& symbols, SkippedRows* skipped,
                 const std::function<void(int)>& use) {
  std::map<int, std::int64_t> lines;
  table.each_row([&] {
    const std::optional<int> symbol = symbols.find(table.text(0));
    if (!symbol && skipped == nullptr)
      throw InputError(unknown_symbol(table.text(0)) + ", and so no price for it");
    if (!symbol) return skipped->add(table, unknown_symbol(table.text(0)));
    if (const auto [first, is_new] = lines.emplace(*symbol, table.line()); !is_new)
      throw InputError(
          fmt::format("{} is a duplicate of line {}", quote(table.text(0)), first->second));
    use(*symbol);
  });
}

}  // namespace lockstep
