#include "lockstep/import/holdings.hpp"

#include <fmt/format.h>
#include <cmath>
#include <map>
#include <regex>
#include "lockstep/core/text.hpp"
#include "lockstep/import/numbers.hpp"
#include "lockstep/import/titles.hpp"
#include "symbol_rows.hpp"

namespace lockstep {
namespace {

enum HoldingColumn : std::size_t { kHeldSymbol, kShares, kSide };

/// Whether a column of this title holds numbers of shares. pandas titles one that has no name 0.
bool counts_shares(const std::string& title) {
  static const std::regex count(
      "0?|(net|current|total|no|num|number)?(of)?(shares?|quantity|qty|units|contracts|positions?|"
      "holdings?)(held|owned|size)?|size|held");
  return std::regex_match(plain_title(title), count) && !has_currency(title) &&
         title.find('%') == std::string::npos;
}

/// The shares of the row in hand, below 0 for a short position.
double signed_shares(const Table& table) {
  const std::optional<double> held = table.number(kShares);
  if (!held)
    throw InputError(fmt::format("the shares of {} are blank", quote(table.text(kHeldSymbol))));
  if (has_currency(table.text(kShares)) || table.text(kShares).ends_with('%'))
    throw InputError(
        fmt::format("{} is a value or a weight, and the holdings must be numbers of shares",
                    quote(table.text(kShares))));
  const std::string& side = table.text(kSide);
  if (is_blank(side) || *held == 0) return *held;
  if (is_word(side, "short") || is_word(side, "s")) return -std::abs(*held);
  if (!is_word(side, "long") && !is_word(side, "l"))
    throw InputError(fmt::format("the side must be long or short, not {}", quote(side)));
  if (*held < 0)
    throw InputError(fmt::format("the side of {} is long, and its shares are negative",
                                 quote(table.text(kHeldSymbol))));
  return *held;
}

}  // namespace

std::vector<double> read_holdings(const std::filesystem::path& path, const Dataset& data,
                                  const FormatSettings& formats,
                                  std::vector<std::string>& warnings) {
  Table table(path,
              {symbol_column(),
               {{"shares", "quantity", "qty", "position", "units"}},
               {{"side", "direction", "longshort", "positionside"}, TableColumn::kWords, false}},
              data.symbol_index(), formats);
  if (!table.has(kHeldSymbol))
    throw InputError(path.string() +
                     ": the file is empty, as a failed export leaves it; for no holdings, give its "
                     "header alone, or only --cash");
  if (!counts_shares(table.title(kShares)))
    throw InputError(
        fmt::format("{}: its column {} does not look like a number of shares, and values or "
                    "weights would give wrong orders; if it is one, title it shares",
                    path.string(), quote(table.title(kShares))));
  std::vector<double> shares(data.symbols().size());
  std::map<std::pair<int, Fields>, std::int64_t> lines;
  table.each_row([&] {
    const std::string& name = table.text(kHeldSymbol);
    const std::optional<int> symbol = data.symbol_index().find(name);
    if (!symbol && table.number(kShares).value_or(0) == 0) return table.take_for_note();
    if (!symbol) throw InputError(unknown_symbol(name) + ", and so no price for it");
    // Lots of one symbol differ in some other column.
    Fields others = table.fields();
    std::erase(others, name);
    if (const auto [first, is_new] = lines.try_emplace({*symbol, others}, table.line()); !is_new)
      throw InputError(fmt::format("{} is a duplicate of line {}", quote(name), first->second));
    shares[*symbol] += signed_shares(table);
  });
  table.tell_of_unused(warnings);
  return shares;
}

}  // namespace lockstep
