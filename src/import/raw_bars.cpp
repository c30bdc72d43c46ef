#include "lockstep/import/raw_bars.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include <regex>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/import/formats.hpp"
#include "lockstep/import/numbers.hpp"
#include "lockstep/import/time_reader.hpp"
#include "lockstep/import/zone.hpp"

namespace lockstep {
namespace {

constexpr double kLargestAmount = 1e30;

/// Turns the rows of one file into bars.
class RowReader {
 public:
  RowReader(RawMarket& market, const ImportSettings& settings)
      : market_(market),
        dialect_(market.dialects.back()),
        settings_(settings),
        times_(dialect_.time_format),
        zone_(settings.timezone),
        own_symbol_(symbol_of(market.files.back())) {}

  void read(std::int64_t line, const Fields& fields) {
    const Columns& first = dialect_.columns[0];
    const auto stamp = times_.read(fields[first.of[kTime]], dialect_.clock_in(fields));
    if (!stamp) refuse_time(line, fields, dialect_, first.of[kTime]);
    market_.has_wall_clocks |= !stamp->is_utc;
    try {
      const ZonedTime time = stamp->is_utc ? ZonedTime{stamp->time} : zone_.to_utc(stamp->time);
      for (const Columns& columns : dialect_.columns) add(fields, columns, time, line);
    } catch (const InputError& error) {
      refuse_line(line, error.what());
    }
  }

 private:
  void add(const Fields& fields, const Columns& columns, const ZonedTime& time, std::int64_t line) {
    const auto text = [&](Role role) -> const std::string& {
      return fields[columns.of[columns.has(role) ? role : kClose]];
    };
    if (std::ranges::any_of(std::array{kOpen, kHigh, kLow, kClose, kAdjusted},
                            [&](Role role) { return is_blank(text(role)); })) {
      ++market_.lacking_price;
      return;
    }
    const auto price = [&](Role role) {
      const double value =
          dialect_.number(text(role), columns.has(role) ? kRoleNames[role] : "close");
      if (const auto fault = price_fault({0, value, value, value, value}))
        throw InputError(std::string(*fault));
      return value;
    };
    const double volume = columns.has(kVolume) && !is_blank(text(kVolume))
                              ? dialect_.number(text(kVolume), "volume")
                              : 0;
    if (volume < 0 || volume > kLargestAmount) throw InputError("the volume is outside 0 to 1e30");
    RawSeries& series =
        series_of(columns.has(kSymbol) ? text(kSymbol) : columns.symbol, columns.has(kSymbol));
    series.bars.push_back(
        {{time.time, price(kOpen), price(kHigh), price(kLow), price(kClose), volume},
         price(kAdjusted),
         static_cast<std::uint32_t>(market_.files.size() - 1),
         static_cast<std::uint32_t>(line),
         static_cast<std::uint32_t>(series.bars.size()),
         time.repeat_seconds});
    for (const int column : columns.extras)
      series.extras.push_back(extra(fields[column], dialect_.titles[column]));
    if (columns.has(kSpread) || columns.has(kFunding)) add_costs(fields, columns, series);
    add_kept(fields, columns, series);
  }

  void add_kept(const Fields& fields, const Columns& columns, RawSeries& series) const {
    series.kept.resize(columns.kept.size());
    for (std::size_t i = 0; i < columns.kept.size(); ++i) {
      const int column = columns.kept[i];
      if (column == Columns::kAbsent) continue;
      series.kept[i].resize(series.bars.size(), NAN);
      series.kept[i].back() = settings_.kept[i].is_needed
                                  ? dialect_.value(fields[column], dialect_.titles[column])
                                  : parse_number(fields[column], dialect_.decimal).value_or(NAN);
    }
  }

  void add_costs(const Fields& fields, const Columns& columns, RawSeries& series) {
    const auto value = [&](Role role) -> double {
      const std::string text(cell(fields, columns.of[role]));
      return is_blank(text) || is_word(text, "nan") ? NAN : dialect_.number(text, kRoleNames[role]);
    };
    series.costs.resize(series.bars.size(), {NAN, NAN});
    const auto [spread, funding] = series.costs.back() = {value(kSpread), value(kFunding)};
    if (std::abs(funding) > kHighestFunding)
      throw InputError(
          fmt::format("the funding is {}; it must be a yearly rate, such as 0.1 for 10%", funding));
    if ((spread < 0 || spread > kWidestSpread) && market_.spread_fault.empty()) {
      market_.spread_fault =
          fmt::format("{}: the spread is {}; it must be a fraction of the price, from 0 to {}",
                      market_.place_of(series.bars.back()), spread, kWidestSpread);
    }
  }

  [[nodiscard]] float extra(const std::string& text, const std::string& title) const {
    if (is_blank(text) || is_word(text, "nan")) return NAN;
    if (is_word(text, "true") || is_word(text, "false")) return text.size() == 4 ? 1 : 0;
    const double value = dialect_.number(text, "column " + quote(title));
    if (std::abs(value) > kLargestAmount)
      throw InputError(fmt::format("the column {} is past 1e30", quote(title)));
    return static_cast<float>(value);
  }

  RawSeries& series_of(const std::string& in_file, bool is_required) {
    if (is_required && in_file.empty() && settings_.symbol.empty())
      throw InputError("the symbol is empty; --symbol gives all rows one");
    const std::string& given = settings_.symbol.empty() ? in_file : settings_.symbol;
    const std::string& symbol = given.empty() ? own_symbol_ : given;
    if (symbol.size() > kMaxSymbolBytes)
      throw InputError(
          fmt::format("the symbol is longer than the limit of {} bytes", kMaxSymbolBytes));
    RawSeries& series = market_.by_symbol[symbol];
    if (market_.by_symbol.size() > kMaxSymbols)
      throw InputError(fmt::format("more than the limit of {} symbols", kMaxSymbols));
    return series;
  }

  RawMarket& market_;
  const Dialect& dialect_;
  const ImportSettings& settings_;
  TimeReader times_;
  Zone zone_;
  std::string own_symbol_;
};

}  // namespace

std::string symbol_of(const std::filesystem::path& file) {
  static const std::regex period(
      R"(([-_ .]+(19|20)\d\d([-_.]?\d\d){0,5})+$|^(19|20)\d\d([-_.]?\d\d){1,2}$)");
  const std::filesystem::path unpacked =
      boost::iequals(file.extension().string(), ".gz") ? file.stem() : file;
  const std::string symbol = std::regex_replace(unpacked.stem().string(), period, "");
  return symbol.empty()
             ? std::filesystem::absolute(file).lexically_normal().parent_path().filename().string()
             : symbol;
}

void RawMarket::read(const std::filesystem::path& path, const ImportSettings& settings,
                     const std::function<void(const Fields&)>& check_titles) {
  files.push_back(path);
  try {
    const TextFile file(path);
    Dialect& dialect = dialects.emplace_back(find_layout(file, settings));
    check_titles(dialect.titles);
    choose_formats(file, settings.formats(), dialect);
    RowReader reader(*this, settings);
    notes += dialect.each_row(file, [&](std::int64_t line, const Fields& fields) {
      reader.read(line, fields);
      return true;
    });
  } catch (const InputError& error) {
    blame_file(path, error);
  }
}

std::string RawMarket::place_of(const RawBar& bar) const {
  return fmt::format("{}, line {}", files[bar.file].string(), bar.line);
}

}  // namespace lockstep
