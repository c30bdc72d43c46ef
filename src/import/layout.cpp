#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <utility>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/import/dialect.hpp"
#include "lockstep/import/headerless.hpp"
#include "lockstep/import/numbers.hpp"
#include "lockstep/import/time_columns.hpp"
#include "lockstep/import/time_survey.hpp"
#include "lockstep/import/titles.hpp"

namespace lockstep {
namespace {

/// As "Date" does before or after a column for each symbol, whose names may be numbers.
bool has_date_title_at_an_end(const Fields& line) {
  const auto is_date = [](const std::string& field) {
    return field.size() > 3 && title_fit(field, kTime) < kLooseFit;
  };
  const std::size_t width = filled_width(line);
  return width > 2 && (is_date(line[0]) || is_date(line[width - 1]));
}

/// As pandas writes an index with no name, before a column for each of some numeric codes.
bool is_untitled_before_codes(const Fields& line) {
  const auto is_code = [](const std::string& field) {
    return is_digits(field) || (!field.empty() && !looks_like_number(field));
  };
  return line.size() > 1 && line[0].empty() && std::ranges::any_of(line, is_digits) &&
         std::all_of(line.begin() + 1, line.end(), is_code);
}

/// The top of a file, as one separator would part it.
struct Reading {
  char separator = ',';
  std::vector<Fields> rows;
  std::vector<bool> has_bar;  ///< A time, and beside it a number or a blank.
  int header = -1;
  int header_titles = 1;

  Reading(std::span<const Line> top, char tried, const std::string& time_format)
      : separator(tried), rows(top.size()) {
    TimeSurvey any(time_format);
    for (int i = 0; i < std::ssize(top); ++i) {
      if (!split_line(top[i].text, separator, rows[i])) rows[i].clear();
      if (rows[i].size() > kMaxColumns)
        refuse_line(top[i].number, fmt::format("more than the limit of {} columns", kMaxColumns));
      const auto first =
          std::span(rows[i]).first(std::min<std::size_t>(rows[i].size(), kFieldsTried));
      const auto time =
          std::ranges::find_if(first, [&](const std::string& field) { return any.fits(field); });
      const bool is_dated =
          (has_date_title_at_an_end(rows[i]) && (time == first.end() || is_digits(*time))) ||
          (header < 0 && std::ranges::count(has_bar, true) == 0 &&
           is_untitled_before_codes(rows[i]));
      has_bar.push_back(time != first.end() && !is_dated &&
                        std::ranges::any_of(first, [&](const std::string& field) {
                          return &field != &*time &&
                                 (looks_like_number(field) || (header >= 0 && is_blank(field)));
                        }));
      // The header has the most titles, and of equals the first, unless a title above it is
      // narrower.
      const int titles = has_bar[i] || std::ranges::count(has_bar, true) > 2
                             ? 0
                             : std::max(count_titles(rows[i]), is_dated ? 2 : 0);
      const bool is_wider = header >= 0 && titles == header_titles &&
                            filled_width(rows[i]) > filled_width(rows[header]);
      if (titles > header_titles || is_wider)
        std::tie(header, header_titles) = std::pair(i, titles);
    }
  }

  [[nodiscard]] auto merit() const {
    return std::tuple(header_titles, std::ranges::count(has_bar, true), rows.back().size());
  }

  /// Under a header, the first row with a number or a time. Otherwise the first of the usual width.
  [[nodiscard]] int first_row() const {
    std::vector<std::size_t> widths;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (has_bar[i]) widths.push_back(filled_width(rows[i]));
    }
    std::ranges::sort(widths);
    for (int i = header + 1; i < std::ssize(rows); ++i) {
      const bool is_bar =
          header >= 0
              ? has_bar[i] || (!names_symbols(i) && std::ranges::any_of(rows[i], looks_like_number))
              : has_bar[i] && 2 * filled_width(rows[i]) > widths[widths.size() / 2];
      if (is_bar) return i;
    }
    return -1;
  }

  /// As the row above or below the titles does in yfinance's files.
  [[nodiscard]] bool names_symbols(int i) const {
    if (i < 0 || i >= std::ssize(rows) || has_bar[i] ||
        filled_width(rows[i]) != filled_width(rows[header]))
      return false;
    const std::string title = plain_title(rows[i][0]);
    const bool is_full = std::count(rows[i].begin() + 1, rows[i].end(), "") == 0;
    return title == "ticker" || title == "symbol" || title == "symbols" ||
           (rows[i][0].empty() && rows[header][0].empty() && is_full);
  }
};

Reading best_reading(std::span<const Line> top, const std::string& time_format) {
  Reading best(top, ',', time_format);
  for (const char separator : {';', '\t', '|'}) {
    Reading other(top, separator, time_format);
    if (other.merit() > best.merit()) best = std::move(other);
  }
  return best;
}

/// pandas flattens a header of two rows to titles such as ('Close', 'AAPL'), or the other way
/// round.
void split_pairs(Header& header) {
  static const std::regex pair(R"(\(['"](.*)['"], ['"](.*)['"]\))");
  Header split{header.titles, Fields(header.titles.size())};
  for (std::size_t i = 0; i < header.titles.size(); ++i) {
    std::smatch parts;
    if (header.titles[i].size() <= 2 * kMaxSymbolBytes &&
        std::regex_match(header.titles[i], parts, pair))
      std::tie(split.titles[i], split.symbols[i]) = std::pair(parts.str(1), parts.str(2));
  }
  if (filled_width(split.symbols) == 0) return;
  const auto prices_in = [](const Fields& row) {
    return std::ranges::count_if(row, [](const std::string& title) {
      return title.size() > 4 && title_fit(title, kClose) < kNoFit;
    });
  };
  const bool is_turned = prices_in(split.symbols) > prices_in(split.titles);
  for (std::size_t i = 0; i < split.titles.size() && is_turned; ++i) {
    if (!split.symbols[i].empty()) std::swap(split.titles[i], split.symbols[i]);
  }
  header = std::move(split);
}

/// The title of each column of numbers is a symbol, and those are its closes.
Header wide_header(Fields titles, std::span<const Fields> rows, const ImportSettings& settings) {
  if (titles.empty() || !settings.columns.empty() || !settings.symbol.empty())
    throw InputError(
        "--wide takes the symbols from the header, so it needs one, and neither --columns nor "
        "--symbol");
  TimeColumns top(rows, settings.time_format);
  Header header{titles, Fields(titles.size())};
  // A symbol may look like a title, and a close like a time.
  const auto is_time = [&](int column) {
    return top.holds_times(column) &&
           (column == 0 || titles[column].empty() || title_fit(titles[column], kTime) < kNoFit);
  };
  int time = 0;
  while (time < std::ssize(titles) && !is_time(time)) ++time;
  for (int i = 0; i < std::ssize(titles); ++i) {
    const bool is_clock =
        i == time + 1 && title_fit(titles[i], kClock) < kNoFit && top.holds_clocks(i);
    const auto has_number = [&](const Fields& row) { return looks_like_number(cell(row, i)); };
    const bool is_text = !is_blank(cell(rows[0], i)) && std::ranges::none_of(rows, has_number);
    header.titles[i] = i == time                      ? "date"
                       : is_clock                     ? "clock"
                       : is_text || titles[i].empty() ? "-"
                                                      : "close";
    if (header.titles[i] == "close") header.symbols[i] = titles[i];
  }
  return header;
}

Header header_of(const Reading& reading, int first) {
  Header header;
  if (reading.header >= 0) header.titles = reading.rows[reading.header];
  for (const int i : {reading.header - 1, reading.header + 1}) {
    if (reading.header >= 0 && i < first && reading.names_symbols(i))
      header.symbols = reading.rows[i];
  }
  if (!header.symbols.empty()) header.symbols[0].clear();
  if (header.symbols.empty()) split_pairs(header);
  // A column that was added later has no symbol above it, whatever stands there.
  Fields traded;
  for (std::size_t i = 0; i < std::min(header.symbols.size(), header.titles.size()); ++i) {
    if (title_fit(header.titles[i], kClose) < kNoFit ||
        title_fit(header.titles[i], kAdjusted) < kNoFit)
      traded.push_back(header.symbols[i]);
  }
  std::ranges::replace_if(
      header.symbols,
      [&](const std::string& symbol) {
        return !traded.empty() && std::ranges::count(traded, symbol) == 0;
      },
      "");
  return header;
}

}  // namespace

Dialect find_layout(const TextFile& file, const ImportSettings& settings) {
  const std::vector<Line> top = read_top(file);
  if (top.empty()) throw InputError("the file is empty");
  Reading reading = best_reading(top, settings.time_format);
  const int first = reading.first_row();
  if (first < 0 && reading.header >= 0) throw InputError("it has a header and no bars");
  if (first < 0) {
    refuse_line(top.back().number,
                fmt::format("no line up to {} has a time and a price between commas, semicolons or "
                            "tabs; --time-format reads other times",
                            quote(top.back().text)));
  }
  // Titles in an unknown language still stand right above the bars.
  if (reading.header < 0 && first > 0 &&
      filled_width(reading.rows[first - 1]) >= filled_width(reading.rows[first]) &&
      std::ranges::none_of(reading.rows[first - 1], looks_like_number)) {
    reading.header = first - 1;
  }
  const auto rows = std::span(reading.rows).subspan(first);
  Header header = header_of(reading, first);
  const bool has_header = reading.header >= 0;
  const bool is_listed =
      !settings.columns.empty() && settings.columns.find('=') == std::string::npos;
  if (settings.wide) {
    header = wide_header(header.titles, rows, settings);
  } else if (is_listed) {
    header = {split_list(settings.columns)};
    header.titles.resize(std::max(header.titles.size(), rows[0].size()), "-");
  } else if (!has_header) {
    header.titles = settings.columns.empty() ? usual_titles(rows, settings.time_format)
                                             : Fields(rows[0].size());
  }
  if (has_header) drop_empty_columns(header.titles, rows);
  const int above =
      first - (has_header ? 1 : 0) - (header.symbols.empty() ? 0 : first - reading.header - 1);
  return {.separator = reading.separator,
          .first_line = top[first].number,
          .has_header = has_header,
          .is_quoted = top[first].text.find('"') != std::string::npos,
          .titles = header.titles,
          .columns = find_columns(header, rows, settings),
          .time_format = settings.time_format,
          .header = has_header ? Fields(reading.rows[reading.header].begin(),
                                        reading.rows[reading.header].begin() +
                                            filled_width(reading.rows[reading.header]))
                               : Fields(),
          .has_titled_prices = has_header && !is_listed,
          .lines_above = above};
}

}  // namespace lockstep
