#include "lockstep/import/import.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include <set>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/host.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/import/actions.hpp"
#include "lockstep/import/cleaning.hpp"
#include "lockstep/import/feature_plan.hpp"
#include "lockstep/import/formats.hpp"
#include "lockstep/import/reimport.hpp"
#include "lockstep/import/symbol_files.hpp"
#include "lockstep/import/titles.hpp"
#include "lockstep/import/universe.hpp"
#include "lockstep/import/warnings.hpp"
#include "lockstep/import/zone.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr std::array kExtensions{".csv",     ".tsv", ".txt",     ".gz",
                                 ".parquet", ".pq",  ".feather", ".arrow"};

bool is_dataset(const fs::path& path) {
  return fs::is_regular_file(path) && Hdf5File::is_hdf5(path) && !Frame::is_frame(path);
}

std::vector<fs::path> files_in(const fs::path& folder, std::vector<std::string>& warnings) {
  std::vector<fs::path> files;
  std::set<fs::path> others;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (std::ranges::any_of(kExtensions, [&](const char* known) {
                 return boost::iequals(path.extension().string(), known);
               })) {
      if (!entry->is_directory()) files.push_back(path);
    } else if (!entry->is_directory()) {
      others.insert(path);
    }
  }
  if (files.empty())
    throw InputError(fmt::format("{}: the folder has no file that ends in {}", folder.string(),
                                 fmt::join(kExtensions, ", ")));
  if (!others.empty())
    warnings.push_back(fmt::format("files of other kinds were not read: {} in all, such as {}",
                                   others.size(), quote(others.begin()->string())));
  std::ranges::sort(files);
  return files;
}

bool has_closes_only(const RawMarket& raw) {
  const auto lacks_range = [](const Dialect& dialect) {
    return std::ranges::any_of(dialect.columns,
                               [](const Columns& columns) { return !columns.has(kHigh); });
  };
  const auto first = std::ranges::find_if(raw.dialects, lacks_range);
  if (first == raw.dialects.end()) return false;
  if (std::ranges::all_of(raw.dialects, lacks_range)) return true;
  throw InputError(raw.files[first - raw.dialects.begin()].string() +
                   ": it has closes alone, and other files have whole bars; pass --closes-only");
}

void check_flags(const RawMarket& raw, const ImportSettings& settings,
                 std::vector<std::string>& warnings) {
  std::ranges::copy(raw.warnings, std::back_inserter(warnings));
  if (const std::string title(cell(raw.dialects[0].header, raw.dialects[0].columns[0].of[kTime]));
      !settings.timezone.empty() && raw.has_wall_clocks) {
    if (const std::string named = zone_in_title(title).value_or("");
        !named.empty() && !boost::iequals(named, settings.timezone))
      warnings.push_back(
          fmt::format("--timezone takes the place of the zone in the title {}", quote(title)));
  }
  // A list of all the columns may name a vendor's spread only because it is there.
  if (!raw.spread_fault.empty() && settings.columns.find('=') != std::string::npos)
    throw InputError(raw.spread_fault);
  if (!raw.spread_fault.empty())
    warnings.push_back(raw.spread_fault + ", so that column is not used");
  if (!settings.timezone.empty() && !raw.has_wall_clocks && settings.universe.empty() &&
      settings.joins.empty())
    warnings.emplace_back("--timezone has no effect, as every time is in a zone of its own");
  const auto has_adjusted = [](const Dialect& dialect) {
    return std::ranges::any_of(dialect.titles, [](const std::string& title) {
      return std::ranges::any_of(
          std::array{kAdjusted, kFactor, kAdjFactor, kDividend, kSplit, kContract},
          [&](Role role) { return title_fit(title, role) < kNoFit; });
    });
  };
  if (settings.no_adjust && settings.columns.empty() &&
      std::ranges::none_of(raw.dialects, has_adjusted))
    warnings.emplace_back("--no-adjust has no effect, as there is no adjusted close");
  if (settings.volume_unit && std::ranges::none_of(raw.dialects, [](const Dialect& own) {
        return own.columns[0].has(kVolume);
      }))
    warnings.emplace_back("--volume-unit has no effect, as there is no volume");
}

std::string list_repairs(const RawMarket& raw, const Repairs& repairs,
                         const ImportSettings& settings) {
  std::string text = fmt::format(
      "dropped   rows without a price: {}; exact duplicates: {}; titles, notes and comments: {}\n",
      raw.lacking_price, repairs.duplicates, raw.notes);
  const auto add = [&](std::int64_t count, std::string_view what) {
    if (count > 0) text += fmt::format("{}: {}\n", what, count);
  };
  add(raw.lacking_key, "          rows without a time or a symbol, or with nothing else");
  add(repairs.revised, fmt::format("          different bars of one time, of which the {} is kept",
                                   settings.duplicates));
  add(repairs.widened, "widened   bars whose open or close lay outside their range");
  add(raw.lacking_volume, "filled    blank or negative volumes, with 0");
  add(repairs.filled_extras, "filled    blank extras, with the value before or else 0");
  return text;
}

void warn_of_repairs(const RawMarket& raw, const Repairs& repairs,
                     std::vector<std::string>& warnings) {
  if (20 * raw.lacking_range > raw.bars)
    warnings.push_back(fmt::format(
        "{} rows have a close but lack another price, and are dropped; --closes-only keeps them",
        raw.lacking_range));
  if (repairs.carried_opens > 0)
    warnings.push_back(
        fmt::format("{} opens lie outside their bar's range, and are the close before; such stale "
                    "opens flatter a "
                    "reversal, since orders fill at a price that has gone",
                    repairs.carried_opens));
}

std::string give_account(const RawMarket& raw, const Market& market, const Repairs& repairs,
                         const ImportSettings& settings) {
  std::string text;
  std::set<std::string> described;
  for (std::size_t i = 0; i < raw.files.size(); ++i) {
    const std::string description = raw.dialects[i].describe();
    if (described.insert(description).second)
      text += fmt::format("read      {}\n{}", raw.files[i].string(), description);
  }
  if (raw.files.size() > described.size())
    text += fmt::format("          and {} more files alike\n", raw.files.size() - described.size());
  if (raw.has_wall_clocks) {
    std::set<std::string> zones;
    for (const Dialect& dialect : raw.dialects)
      zones.insert(dialect.zone.empty() ? "UTC" : dialect.zone);
    text += fmt::format("zone      times without one are taken as {}{}\n", fmt::join(zones, " or "),
                        settings.timezone.empty() ? "; --timezone names another" : "");
  }
  if (std::ranges::any_of(
          raw.dialects, [](const Dialect& dialect) { return dialect.columns[0].has(kAdjusted); })) {
    text += "prices    scaled to the adjusted close; --no-adjust leaves them\n";
  }
  std::set<std::int64_t> lengths;
  for (const Series& series : market.series) {
    std::vector<std::int64_t> times(series.bars.size());
    std::ranges::transform(series.bars, times.begin(), &Bar::time);
    if (const auto length = bar_length(std::move(times))) lengths.insert(*length);
  }
  if (!lengths.empty()) {
    text += fmt::format(
        "bar       {}{}\n", format_duration(static_cast<double>(*lengths.begin())),
        lengths.size() > 1 ? " to " + format_duration(static_cast<double>(*lengths.rbegin())) : "");
  }
  return text + list_repairs(raw, repairs, settings);
}

RawMarket read_files(std::span<const fs::path> paths, const ImportSettings& settings,
                     const FeaturePlan& plan, std::vector<std::string>& warnings) {
  RawMarket raw;
  for (const fs::path& path : paths) {
    if (is_dataset(path))
      throw InputError(path.string() +
                       ": a data set is imported alone, and not beside other files");
    for (const fs::path& file :
         fs::is_directory(path) ? files_in(path, warnings) : std::vector{path})
      raw.read(file, settings, [&](const Fields& titles) { plan.check_titles(titles); });
  }
  for (const auto& [role, error] : raw.dialects[0].columns[0].lacking) {
    if (!raw.reads(role)) blame_file(raw.files[0], InputError(error));
  }
  if (!raw.by_symbol.empty()) return raw;
  throw InputError(
      fmt::format("{}: every row lacks a price, or has 0 for one; {}", paths[0].string(),
                  raw.lacking_range > 0 ? "--closes-only reads the closes, which are there"
                                        : "see --columns and --no-adjust"));
}

/// Of those that any symbol has. The others' are NaN.
void name_columns(Market& market, std::span<const KeptColumn> kept) {
  for (std::size_t i = kept.size(); i-- > 0;) {
    const auto has_it = [&](const Series& series) { return !series.columns[i].empty(); };
    const bool is_kept = std::ranges::any_of(market.series, has_it);
    if (is_kept) market.column_names.insert(market.column_names.begin(), kept[i].name);
    for (Series& series : market.series) {
      if (is_kept) series.columns[i].resize(series.bars.size(), NAN);
      if (!is_kept) series.columns.erase(series.columns.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }
}

}  // namespace

std::map<std::string, std::string> ImportSettings::reading_flags() const {
  const auto text_of = [](bool is_on) { return is_on ? "true" : ""; };
  std::map<std::string, std::string> flags{
      {"columns", columns},
      {"extra", extra},
      {"symbol", symbol},
      {"time-format", time_format},
      {"timezone", timezone},
      {"decimal-comma", text_of(decimal_comma)},
      {"decimal-point", text_of(decimal_point)},
      {"no-adjust", text_of(no_adjust)},
      {"closes-only", text_of(closes_only)},
      {"wide", text_of(wide)},
      {"encoding", encoding},
      {"duplicates", duplicates},
      {"universe-end", universe_end},
      {"delist-after", delist_after},
      {"negative-prices", negative_prices},
      {"volume-unit", volume_unit ? fmt::to_string(*volume_unit) : ""}};
  std::erase_if(flags, [](const auto& flag) { return flag.second.empty(); });
  return flags;
}

std::int64_t ImportSettings::longest_halt() const {
  if (delist_after.empty()) return kAllTimes.end;
  const std::int64_t length = parse_duration(delist_after).value_or(0);
  if (length > 0) return length;
  throw InputError(
      fmt::format("--delist-after must be a time such as 90d or 12w, not {}", quote(delist_after)));
}

void finish_import(const FeaturePlan& plan, const ImportSettings& settings, Imported& imported) {
  Market& market = imported.market;
  if (!settings.universe.empty())
    imported.account += add_universe({settings.universe, settings.universe_end, settings.formats()},
                                     market, imported.warnings);
  if (!settings.groups.empty())
    imported.account += add_groups(settings.groups, settings.formats(), market, imported.warnings);
  imported.account += plan.finish(market, imported.warnings);
  if (!settings.join_lags.empty() && settings.joins.empty())
    imported.warnings.emplace_back("--join-lag has no effect, as there is no --join");
  if (!settings.universe_end.empty() && settings.universe.empty() && !settings.recipe)
    imported.warnings.emplace_back("--universe-end has no effect, as there is no --universe");
  std::size_t delistings = 0;
  for (const Series& series : market.series) delistings += series.delistings.size();
  if (delistings > 0)
    imported.account +=
        fmt::format("delisted  by a long gap, or with a return of their own: {}\n", delistings);
  // With a model's recipe, the commands have their own words for symbols that are all warm-up.
  std::ranges::copy(find_warnings(market, settings.recipe ? 0 : plan.warmup() + market.warmup),
                    std::back_inserter(imported.warnings));
}

Imported import_bars(std::span<const fs::path> paths, const ImportSettings& given) {
  // A wrong flag is not the fault of the first file.
  check_formats(given.formats());
  const std::int64_t longest_halt = given.longest_halt();
  if (paths.size() == 1 && is_dataset(paths[0])) return import_dataset(paths[0], given);
  const FeaturePlan plan(given);
  ImportSettings settings = given;
  settings.extra = plan.own_extras();
  settings.kept = plan.own_columns();
  Imported imported;
  RawMarket raw = read_files(paths, settings, plan, imported.warnings);
  check_flags(raw, settings, imported.warnings);
  Market& market = imported.market;
  market.closes_only = has_closes_only(raw);
  for (const int column : raw.dialects[0].columns[0].extras) {
    const std::string& title = raw.dialects[0].titles[column];
    market.extra_names.push_back(title.empty() ? fmt::format("column_{}", column + 1) : title);
  }
  Repairs repairs;
  for (auto& [symbol, actions] : raw.actions) sort_actions(raw, settings, actions);
  for (auto& [symbol, series] : raw.by_symbol) {
    market.series.push_back(clean_series(raw, symbol, std::move(series), settings, repairs));
    mark_long_gaps(market.series.back(), longest_halt);
  }
  market.has_adjusted_volumes = raw.reads(kFactor);
  add_delisting_returns(raw, market);
  check_actions(raw, market, settings, imported.warnings);
  name_columns(market, settings.kept);
  warn_of_repairs(raw, repairs, imported.warnings);
  imported.account = give_account(raw, market, repairs, settings);
  finish_import(plan, settings, imported);
  return imported;
}

Dataset open_dataset(const fs::path& path, Missing missing, const ImportSettings& reading,
                     const FormatSettings& formats) {
  Dataset data(path, missing);
  if (reading.universe.empty()) return data;
  Warnings warnings;
  set_universe(data,
               read_universe({reading.universe, reading.universe_end, formats}, data, warnings),
               available_threads());
  warn(warnings);
  return data;
}

}  // namespace lockstep
