#include "lockstep/import/cash_rates.hpp"

#include <fmt/format.h>
#include <cmath>
#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/import/numbers.hpp"
#include "lockstep/import/table.hpp"
#include "lockstep/import/titles.hpp"

namespace lockstep {
namespace {

constexpr double kLowestRate = -0.1;
/// A higher rate that is not marked as a percentage is more likely one than a fraction.
constexpr double kHighestPlainRate = 0.25;
constexpr double kHighestRate = 10;

void check_rate(double rate, bool is_percent, const std::string& text) {
  if (rate >= kLowestRate && rate <= (is_percent ? kHighestRate : kHighestPlainRate)) return;
  throw InputError(
      fmt::format("the cash rate is {}; it must be a yearly fraction from {} to {}, or a "
                  "percentage with % after it or in its title",
                  quote(text), kLowestRate, kHighestPlainRate));
}

}  // namespace

std::optional<double> fixed_cash_rate(const std::string& given) { return parse_number(given, '.'); }

SymbolTables::CashRates read_cash_rates(const std::string& given, const Dataset& data,
                                        const FormatSettings& formats,
                                        std::vector<std::string>& warnings) {
  if (const std::optional<double> rate = fixed_cash_rate(given)) {
    check_rate(*rate, given.ends_with('%'), given);
    return {{0, *rate}};
  }
  if (!std::filesystem::exists(given))
    throw InputError(
        fmt::format("--cash-rate must be a yearly rate such as 0.04, or a file, and {} is neither",
                    quote(given)));
  if (!data.has_time())
    throw InputError(data.name() + ": a file of cash rates needs /time, and it has none");
  Table table(given, {{{"time"}, TableColumn::kTimes}, {{"rate", "cashrate", "yield", "interest"}}},
              data.symbol_index(), formats);
  const bool has_unit = table.has(1) && parts_in_one(table.title(1)) > 1;
  SymbolTables::CashRates rates;
  table.each_row([&] {
    const double rate = table.fraction(1).value_or(NAN);
    if (std::isnan(rate)) return;
    check_rate(rate, has_unit || table.text(1).ends_with('%'), table.text(1));
    const std::int64_t time = table.time(0).value_or(TableTime()).time;
    if (rates.emplace(time, rate).first->second != rate)
      throw InputError("there are two different rates for " + format_time(time));
  });
  if (rates.empty()) throw InputError(given + ": it has no rates");
  table.tell_of_unused(warnings);
  std::int64_t first = kAllTimes.end;
  for (const Symbol& symbol : data.symbols())
    first = std::min(first, data.times({symbol.rows.begin, symbol.rows.begin + 1})[0]);
  if (rates.begin()->first > first + kWeek)
    warnings.push_back(
        fmt::format("{}: it begins at {}, and the bars from {} on get its first rate", given,
                    format_time(rates.begin()->first), format_time(first)));
  return rates;
}

}  // namespace lockstep
