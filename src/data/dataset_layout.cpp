// Opens a data set, and checks all of it but the values of its rows.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "lockstep/core/text.hpp"
#include "lockstep/data/dataset.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kMaxFeatures = 100'000;

}  // namespace

Dataset::Dataset(const std::filesystem::path& path, Missing missing)
    : Dataset(Hdf5File::open(path), missing) {
  stamp_.emplace(path);
}

Dataset::Dataset(Hdf5File file, Missing missing) : file_(std::move(file)), missing_(missing) {
  if (const auto version = file_.attribute("format_version"); version > kDatasetVersion) {
    refuse(fmt::format("a later Lockstep wrote it, in format {}", version.value_or(0)));
  }
  if (!file_.has("features")) refuse("there is no /features array");
  const Extents shape = file_.extents("features");
  if (shape.size() != 2 || shape[0] == 0 || shape[1] == 0) {
    refuse(fmt::format("/features has shape {}, and must be [rows, features]", shape));
  }
  if (shape[0] > kMaxRows || shape[1] > kMaxFeatures) {
    refuse(fmt::format("/features has shape {}, past the limit of [{}, {}]", shape, kMaxRows,
                       kMaxFeatures));
  }
  rows_ = shape[0];
  feature_count_ = static_cast<int>(shape[1]);
  warmup_ = file_.attribute("warmup").value_or(0);
  if (warmup_ < 0 || warmup_ > kMaxRows) refuse("the attribute warmup must be a count of rows");
  if (file_.has("targets")) prices_ = Prices::kCloses;
  if (file_.has("ohlcv")) prices_ = Prices::kBars;
  find_arrays();
  read_recipe();
  read_symbols();
  derived_->by_symbol = std::vector<Derived::FirstRows>(symbols_.size());
  read_delistings();
  has_adjusted_volumes_ = file_.attribute("adjusted_volumes") > 0;
  for (const Symbol& symbol : symbols_) symbol_index_.add(symbol.name);
  if (has_time() && !file_.has("recipe")) check_time_unit();
}

/// Seconds, milliseconds and microseconds, read as nanoseconds, all lie within weeks of 1970's
/// start. So may times that are made up, but those count rows or whole seconds from near that
/// start.
void Dataset::check_time_unit() const {
  constexpr std::int64_t kStepsTried = 100;
  const Range rows = std::ranges::max_element(symbols_, {}, [](const Symbol& one) {
                       return one.rows.size();
                     })->rows;
  const auto first = file_.read<std::int64_t>(
      times_.name, {rows.begin, std::min(rows.begin + kStepsTried, rows.end)});
  const std::int64_t last = file_.read<std::int64_t>(times_.name, {rows.end - 1, rows.end})[0];
  const std::int64_t step = bar_length(first).value_or(0);
  const bool is_made_up = (step == 1 || step % kSecond == 0) && first[0] <= last / 2;
  if (is_made_up || first[0] < -100 * kDay || last > 100 * kDay || step <= 0) return;
  const double size =
      std::max(std::abs(static_cast<double>(first[0])), std::abs(static_cast<double>(last)));
  refuse(fmt::format("/time runs from {} to {}; it must be in nanoseconds, and seems to be in {}",
                     format_time(first[0]), format_time(last),
                     size < 1e8    ? "a larger unit"
                     : size < 1e10 ? "seconds"
                     : size < 1e13 ? "milliseconds"
                                   : "microseconds"));
}

void Dataset::find_arrays() {
  const auto has = [&](const char* array, const Extents& wanted) {
    if (!file_.has(array)) return false;
    if (file_.extents(array) == wanted) return true;
    refuse(fmt::format("/{} has shape {}, and must be {} to match /features", array,
                       file_.extents(array), wanted));
  };
  const auto find = [&](auto& array, int width) {
    array.width = has(array.name, width > 1 ? Extents{rows_, width} : Extents{rows_}) ? width : 0;
  };
  features_.width = feature_count_;
  find(times_, 1);
  find(ohlcv_, kOhlcvColumns);
  find(labels_, 1);
  find(weights_, 1);
  find(targets_, kTargetColumns);
  find(eligible_, 1);
  for (Array<double>* array :
       {&expected_returns_, &volumes_, &spreads_, &funding_, &adjustments_, &utc_offsets_})
    find(*array, 1);
  if (has("feature_names", {feature_count_})) feature_names_ = file_.read_strings("feature_names");
  if (has_time() && !file_.holds_integers("time")) refuse("/time must hold int64 UTC nanoseconds");
}

void Dataset::read_recipe() {
  all_feature_names_ = feature_names_;
  label_reach_ = file_.attribute("label_reach").value_or(0);
  if (label_reach_ < 0 || label_reach_ >= kMaxRows)
    refuse("the attribute label_reach must be a count of rows");
  if (file_.has("column_names")) {
    column_names_ = file_.read_strings("column_names");
    columns_.width = static_cast<int>(column_names_.size());
    if (file_.extents("columns") != Extents{rows_, columns_.width})
      refuse("/columns must have a row for each bar, and a column for each of /column_names");
  }
  if (!file_.has("recipe")) return;
  Recipe recipe = Recipe::from(fmt::to_string(fmt::join(file_.read_strings("recipe"), "\n")));
  if (recipe.has_expressions()) missing_ = Missing::kAllowed;
  if (recipe.fits(feature_names_)) recipe_ = std::move(recipe);
}

void Dataset::read_symbols() {
  if (!file_.has("symbols")) {
    symbols_ = {{std::filesystem::path(name()).stem(), {0, rows_}}};
    return;
  }
  const std::vector<std::string> names = file_.read_strings("symbols/names");
  if (const Extents shape = file_.extents("symbols/rows"); shape != Extents{std::ssize(names), 2}) {
    refuse(fmt::format("/symbols/rows has shape {}, and must be [{}, 2]", shape, names.size()));
  }
  const auto bounds = file_.read<std::int64_t>("symbols/rows");
  std::int64_t next = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Range rows{bounds[2 * i], bounds[2 * i + 1]};
    if (rows.begin != next || rows.empty()) {
      refuse(fmt::format("/symbols/rows: {} must begin at row {} and end after it", quote(names[i]),
                         next));
    }
    symbols_.push_back({names[i], rows});
    next = rows.end;
  }
  if (next != rows_) refuse(fmt::format("/symbols/rows covers {} rows of {}", next, rows_));
  if (!file_.has("symbols/groups")) return;
  groups_ = file_.read_strings("symbols/groups");
  if (groups_.size() != names.size())
    refuse(fmt::format("/symbols/groups has {} entries, for {} symbols", groups_.size(),
                       names.size()));
}

void Dataset::read_delistings() {
  if (!file_.has("delistings")) return;
  const auto rows = file_.read<std::int64_t>("delistings/rows");
  const auto returns = file_.read<double>("delistings/returns");
  std::vector<Delisting> all;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (returns.size() != rows.size() || rows[i] <= (i > 0 ? rows[i - 1] : -1) ||
        rows[i] >= rows_ || returns[i] < -1 || std::isinf(returns[i]))
      refuse("/delistings must have rows in order, and for each a return of -1 or more, or NaN");
    all.push_back({rows[i], returns[i]});
  }
  delistings_ = std::move(all);
}

}  // namespace lockstep
