#include "lockstep/data/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <optional>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/csv_records.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

using Fields = std::span<const std::string>;

struct Columns {
  std::size_t count = 0;
  std::size_t time = 0;
  std::array<std::size_t, 4> prices{};
  std::optional<std::size_t> volume;
  std::optional<std::size_t> symbol;
};

struct SourcedBar {
  Bar bar;
  const std::filesystem::path* file = nullptr;
  std::int64_t line = 0;
};

/// The column with the first of `names` that the header has, in any letter case.
std::optional<std::size_t> find_column(Fields header,
                                       std::initializer_list<std::string_view> names) {
  const auto same_letter = [](unsigned char a, unsigned char b) { return std::tolower(a) == b; };
  for (const std::string_view name : names) {
    const auto found = std::ranges::find_if(header, [&](const std::string& title) {
      return std::ranges::equal(title, name, same_letter);
    });
    if (found != header.end()) return found - header.begin();
  }
  return std::nullopt;
}

Columns read_header(Fields header) {
  const auto require = [&](std::initializer_list<std::string_view> names) {
    if (const auto column = find_column(header, names)) return *column;
    throw InputError(fmt::format("no column is named {} in the comma-separated header {}",
                                 fmt::join(names, " or "),
                                 quote(fmt::to_string(fmt::join(header, ",")))));
  };
  return {header.size(),
          require({"timestamp", "timestamp_utc", "datetime", "unix", "date", "time"}),
          {require({"open"}), require({"high"}), require({"low"}), require({"close"})},
          find_column(header, {"volume"}),
          find_column(header, {"symbol", "ticker", "tic"})};
}

Bar read_bar(Fields fields, const Columns& columns) {
  if (fields.size() != columns.count) {
    throw InputError(fmt::format("{} fields where the header has {}{}", fields.size(),
                                 columns.count,
                                 fields.size() < columns.count ? "; is the file cut off?" : ""));
  }
  const auto number = [&](std::size_t column, const char* what) {
    if (const auto value = parse_real(fields[column])) return *value;
    throw InputError(fmt::format("the {} is {}, not a finite number", what, quote(fields[column])));
  };
  const auto time = parse_time(fields[columns.time]);
  if (!time) {
    throw InputError(
        fmt::format("the time {} is neither ISO 8601 nor epoch time", quote(fields[columns.time])));
  }
  const Bar bar{*time,
                number(columns.prices[0], "open"),
                number(columns.prices[1], "high"),
                number(columns.prices[2], "low"),
                number(columns.prices[3], "close"),
                columns.volume ? number(*columns.volume, "volume") : 0};
  if (const auto fault = price_fault(bar)) throw InputError(std::string(*fault));
  if (bar.volume < 0 || bar.volume > 1e30) throw InputError("the volume is outside 0 to 1e30");
  return bar;
}

void read_file(const std::filesystem::path& file,
               std::map<std::string, std::vector<SourcedBar>>& by_symbol) {
  const std::string stem = file.stem();
  std::optional<Columns> columns;
  bool has_bars = false;
  read_csv_records(file, [&](std::int64_t line, Fields fields) {
    try {
      if (!columns) {
        columns = read_header(fields);
        return;
      }
      const Bar bar = read_bar(fields, *columns);
      by_symbol[columns->symbol ? fields[*columns->symbol] : stem].push_back({bar, &file, line});
      has_bars = true;
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}, line {}: {}", file.string(), line, error.what()));
    }
  });
  if (!has_bars) {
    throw InputError(file.string() + (columns ? ": a header and no bars" : ": the file is empty"));
  }
}

Series in_time_order(const std::string& symbol, std::vector<SourcedBar> rows) {
  const auto time_of = [](const SourcedBar& row) { return row.bar.time; };
  std::ranges::stable_sort(rows, {}, time_of);
  if (const auto twin = std::ranges::adjacent_find(rows, {}, time_of); twin != rows.end()) {
    throw InputError(fmt::format("{}, line {} and {}, line {}: two bars of {} at {}",
                                 twin[0].file->string(), twin[0].line, twin[1].file->string(),
                                 twin[1].line, quote(symbol), format_time(twin->bar.time)));
  }
  Series series{symbol, std::vector<Bar>(rows.size())};
  std::ranges::transform(rows, series.bars.begin(), &SourcedBar::bar);
  return series;
}

}  // namespace

std::vector<Series> import_bars(std::span<const std::filesystem::path> files) {
  std::map<std::string, std::vector<SourcedBar>> by_symbol;
  for (const std::filesystem::path& file : files) read_file(file, by_symbol);
  std::vector<Series> all;
  all.reserve(by_symbol.size());
  for (auto& [symbol, rows] : by_symbol) all.push_back(in_time_order(symbol, std::move(rows)));
  return all;
}

}  // namespace lockstep
