#include "symbol_rows.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <map>
#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/import/numbers.hpp"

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

void each_symbol(Table& table, const SymbolIndex& symbols, SkippedRows& skipped,
                 const std::function<void(int)>& use) {
  std::map<int, std::int64_t> lines;
  table.each_row([&] {
    const std::optional<int> symbol = symbols.find(table.text(0));
    if (!symbol) return skipped.add(table, unknown_symbol(table.text(0)));
    if (const auto [first, is_new] = lines.emplace(*symbol, table.line()); !is_new)
      throw InputError(
          fmt::format("{} is a duplicate of line {}", quote(table.text(0)), first->second));
    use(*symbol);
  });
}

std::optional<bool> read_truth(const std::string& text, const char* name) {
  if (is_blank(text)) return std::nullopt;
  const auto is_among = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* word) { return boost::iequals(text, word); });
  };
  if (is_among({"false", "f", "no", "n", "0", "0.0", "0,0"})) return false;
  if (is_among({"true", "t", "yes", "y", "1", "1.0", "1,0"})) return true;
  throw InputError(fmt::format("{} must be true or false, not {}", name, quote(text)));
}

}  // namespace lockstep
