#include "lockstep/market/settings.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>
#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

/// The words of a --neutral list. In a sweep, + takes the comma's place.
std::vector<std::string> neutral_words(std::string list) {
  std::ranges::replace(list, '+', ',');
  std::vector<std::string> words = split_list(list);
  std::erase(words, "");
  return words;
}

}  // namespace

FillTime MarketSettings::fill_in(const Dataset& data) const {
  const bool closes_only = data.prices() == Prices::kCloses;
  if (fill == "auto") return closes_only ? FillTime::kClose : FillTime::kOpen;
  if (fill == "open" && closes_only)
    throw InputError(
        data.name() +
        ": --fill open needs opens, and it has closes alone; --fill close takes the next close");
  return static_cast<FillTime>(std::ranges::find(kFillNames, fill) - kFillNames.begin());
}

double MarketSettings::move_at_limit() const {
  constexpr double kShareOfLimit = 0.95;
  constexpr double kRounding = 1e-12;
  return price_limit ? kShareOfLimit * *price_limit - kRounding : HUGE_VAL;
}

double MarketSettings::interest(std::int64_t from, std::int64_t to) const {
  const SymbolTables::CashRates& rates = tables->cash_rates;
  if (rates.empty()) return 0;
  double sum = 0;
  for (auto next = rates.upper_bound(from); from < to; ++next) {
    const double rate = (next == rates.begin() ? next : std::prev(next))->second;
    const std::int64_t until = next == rates.end() ? to : std::min(to, next->first);
    sum += rate * static_cast<double>(until - from);
    from = until;
    if (next == rates.end()) break;
  }
  return sum / kYear;
}

std::optional<SideSize> SideSize::parse(const std::string& text) {
  constexpr double kLeastShare = 1e-9;
  constexpr double kMostSymbols = 1e9;
  const bool is_percent = text.ends_with('%');
  const double value =
      parse_real(boost::trim_copy(text.substr(0, text.size() - (is_percent ? 1 : 0)))).value_or(0) /
      (is_percent ? 100 : 1);
  const SideSize size{value, is_percent || value < 1};
  const bool fits = size.is_share ? value >= kLeastShare && value <= 1
                                  : value <= kMostSymbols && value == std::floor(value);
  return fits ? std::optional(size) : std::nullopt;
}

std::string SideSize::text() const {
  return is_share && value == 1 ? "100%" : fmt::to_string(value);
}

double SideSize::among(double eligible) const {
  // So that 0.29 of 100 is 29, as it is on paper.
  constexpr double kRounding = 1e-9;
  return is_share ? std::floor(value * eligible + kRounding) : value;
}

std::optional<double> OptimiserSettings::net_exposure(bool long_only) const {
  return net == "auto" ? std::optional(long_only ? 1.0 : 0.0) : parse_real(net);
}

bool OptimiserSettings::is_neutral_to(std::string_view word) const {
  return std::ranges::any_of(neutral_words(neutral),
                             [&](const std::string& one) { return is_word(one, word); });
}

std::vector<std::string> OptimiserSettings::neutral_features() const {
  std::vector<std::string> words = neutral_words(neutral);
  std::erase_if(words, [](const std::string& one) {
    return is_word(one, "beta") || is_word(one, "groups") || is_word(one, "none");
  });
  return words;
}

}  // namespace lockstep
