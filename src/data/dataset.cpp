#include "lockstep/data/dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "lockstep/core/error.hpp"
#include "lockstep/core/hash.hpp"
#include "lockstep/core/portable.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/device_features.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

/// Loading and hashing go by blocks of about this size.
constexpr std::int64_t kBlockBytes = 4 << 20;
constexpr int kRawClose = 2;
constexpr int kRawNextClose = 3;

/// Whether `value` is infinite. NaN counts as `nan_as`.
bool is_infinite(float value, float nan_as) {
  return std::abs(std::isnan(value) ? nan_as : value) > std::numeric_limits<float>::max();
}

/// Whether any value is infinite, with NaN counted as `nan_as`. Unlike a search, this vectorises.
LOCKSTEP_VECTORISED bool has_infinity(std::span<const float> values, float nan_as) {
  int found = 0;
  for (const float value : values) found |= is_infinite(value, nan_as) ? 1 : 0;
  return found != 0;
}

Bar flat_bar(double price) { return {0, price, price, price, price, 0}; }

}  // namespace

Dataset Dataset::with_features(std::vector<int> columns) const {
  Dataset view = *this;
  view.feature_count_ = static_cast<int>(columns.size());
  view.feature_names_.clear();
  for (const int column : columns)
    view.feature_names_.push_back(all_feature_names_.empty() ? fmt::format("f{}", column)
                                                             : all_feature_names_[column]);
  view.selected_ = std::move(columns);
  return view;
}

Dataset Dataset::with_prices(SharedArray<double> prices, SharedArray<double> columns) const {
  Dataset other = *this;
  (prices_ == Prices::kBars ? other.ohlcv_ : other.targets_).loaded = std::move(prices);
  other.columns_.loaded = std::move(columns);
  other.expected_returns_ = {expected_returns_.name};
  other.results_ = nullptr;
  return other;
}

std::shared_ptr<const void> Dataset::find_result(const std::string& key) const {
  if (!results_) return nullptr;
  const std::scoped_lock lock(results_->mutex);
  return results_->by_key[key];
}

void Dataset::keep_result(const std::string& key, const std::shared_ptr<const void>& result) const {
  if (!results_) return;
  const std::scoped_lock lock(results_->mutex);
  results_->by_key[key] = result;
}

void Dataset::set_labels(SharedArray<float> values, std::int64_t reach) {
  labels_ = {labels_.name, 1, std::move(values)};
  label_reach_ = reach;
}

std::string Dataset::feature_name(int feature) const {
  return feature_names_.empty() ? fmt::format("f{}", feature) : feature_names_[feature];
}

std::vector<SymbolRows> Dataset::parts() const {
  std::vector<SymbolRows> all;
  for (const Symbol& symbol : symbols_) all.push_back({static_cast<int>(all.size()), symbol.rows});
  return all;
}

void Dataset::refuse(const std::string& cause) const {
  throw InputError(fmt::format("{}: {}", name(), cause));
}

template <class Self, class Use>
void Dataset::each_array(Self& self, Use use) {
  const auto use_present = [&](auto&... arrays) {
    ((arrays.width > 0 ? use(arrays) : void()), ...);
  };
  use_present(self.features_, self.times_, self.ohlcv_, self.targets_, self.labels_, self.weights_,
              self.expected_returns_, self.volumes_, self.eligible_, self.spreads_, self.funding_,
              self.adjustments_);
}

template <class T>
void Dataset::read_file(const Array<T>& array, Range rows, T* to) const {
  const auto check_unchanged = [&] {
    if (stamp_ && stamp_->is_changed())
      refuse(
          "it has been written to while it was in use; a run whose rows are still the same goes on "
          "with --resume");
  };
  try {
    // Wide tables are often kept as bytes, which HDF5 itself is several times slower to widen.
    if (sizeof(T) > 1 && file_.holds_bytes(array.name)) {
      std::ranges::transform(file_.read<std::byte>(array.name, rows), to, [](std::byte value) {
        return static_cast<T>(std::to_integer<std::uint8_t>(value));
      });
    } else {
      file_.read(array.name, rows, to);
    }
  } catch (const InputError&) {
    check_unchanged();
    throw;
  }
  check_unchanged();
}

template <class T>
SharedArray<T> Dataset::read(const Array<T>& array, Range rows) const {
  const std::size_t count = rows.size() * array.width;
  if (count == 0) return {};
  if (!array.loaded.empty()) return array.loaded.slice(rows.begin * array.width, count);
  return SharedArray<T>::make(count, [&](std::span<T> to) { read_file(array, rows, to.data()); });
}

std::size_t Dataset::bytes() const {
  std::size_t total = 0;
  each_array(*this,
             [&]<class T>(const Array<T>& array) { total += rows_ * array.width * sizeof(T); });
  return total;
}

template <class T>
void Dataset::load(Array<T>& array, int threads) {
  if (!array.loaded.empty()) return;
  const auto block = divide_up<std::int64_t>(kBlockBytes, array.width * sizeof(T));
  array.loaded = SharedArray<T>::make(rows_ * array.width, [&](std::span<T> to) {
    parallel_items(threads, divide_up(rows_, block), [&](std::int64_t i) {
      read_file(array, {i * block, std::min((i + 1) * block, rows_)}, &to[i * block * array.width]);
    });
  });
}

void Dataset::load(int threads) {
  each_array(*this, [&](auto& array) { load(array, threads); });
}

void Dataset::load_prices(int threads) {
  each_array(*this, [&](auto& array) {
    if (array.name != features_.name) load(array, threads);
  });
}

const Calendar& Dataset::calendar() const {
  if (derived_->has_calendar) return *derived_->calendar;
  const std::scoped_lock lock(derived_->making_calendar);
  if (!derived_->calendar) derived_->calendar = std::make_unique<Calendar>(*this);
  derived_->has_calendar = true;
  return *derived_->calendar;
}

std::int64_t Dataset::first_bar(int symbol, bool (*test)(const Bar&),
                                std::atomic<std::int64_t>& known) const {
  constexpr std::int64_t kMostRowsRead = 1 << 16;
  if (known != Derived::kUnknown) return known;
  const Range rows = symbols_[symbol].rows;
  std::int64_t row = rows.begin;
  for (std::int64_t count = 1; row < rows.end; count = std::min(2 * count, kMostRowsRead)) {
    const std::vector<Bar> some = bars({row, std::min(row + count, rows.end)});
    const auto first = std::ranges::find_if(some, test);
    row += first - some.begin();
    if (first != some.end()) break;
  }
  return known = row;
}

std::int64_t Dataset::first_volume(int symbol) const {
  if (prices_ != Prices::kBars && volumes_.width == 0) return symbols_[symbol].rows.end;
  return first_bar(
      symbol, [](const Bar& bar) { return bar.volume > 0; },
      derived_->by_symbol[symbol].with_volume);
}

std::int64_t Dataset::first_range(int symbol) const {
  if (prices_ != Prices::kBars) return symbols_[symbol].rows.end;
  return first_bar(
      symbol, [](const Bar& bar) { return bar.high > bar.low; },
      derived_->by_symbol[symbol].with_range);
}

std::uint64_t Dataset::hash(int parts, int part, int threads) const {
  std::atomic<std::uint64_t> sum = 0;
  each_array(*this, [&]<class T>(const Array<T>& array) {
    const auto block = divide_up<std::int64_t>(kBlockBytes, array.width * sizeof(T));
    const Range own = shard(divide_up(rows_, block), parts, part);
    const std::uint64_t seed =
        hash_bytes(std::as_bytes(std::span(std::string_view(array.name))), 0);
    parallel_items(threads, own.size(), [&](std::int64_t i) {
      const std::int64_t first = (own.begin + i) * block;
      sum += hash_bytes(std::as_bytes(read(array, {first, std::min(first + block, rows_)})),
                        seed + first);
    });
  });
  for (std::size_t i = 0; i < symbols_.size() && part == 0; ++i)
    sum += hash_bytes(std::as_bytes(std::span(&symbols_[i].rows, 1)), warmup_);
  for (std::size_t i = 0; i < groups_.size() && part == 0; ++i)
    sum += hash_bytes(std::as_bytes(std::span(groups_[i])), i);
  if (!delistings_.empty() && part == 0)
    sum += hash_bytes(std::as_bytes(delistings({0, rows_})), 0);
  return sum;
}

std::span<const Delisting> Dataset::delistings(Range rows) const {
  return {std::ranges::lower_bound(delistings_, rows.begin, {}, &Delisting::row),
          std::ranges::lower_bound(delistings_, rows.end, {}, &Delisting::row)};
}

SharedArray<double> Dataset::columns(Range rows) const { return read(columns_, rows); }

SharedArray<float> Dataset::unchecked_features(Range rows) const {
  SharedArray<float> all = on_device_ ? on_device_->read(rows) : read(features_, rows);
  if (selected_.empty()) return all;
  return SharedArray<float>::make(rows.size() * feature_count_, [&](std::span<float> to) {
    auto next = to.begin();
    for (std::size_t first = 0; first < all.size(); first += features_.width)
      next = std::ranges::transform(selected_, next, [&](int column) {
               return all[first + column];
             }).out;
  });
}

SharedArray<float> Dataset::features(Range rows) const {
  SharedArray<float> values = unchecked_features(rows);
  const float nan_as = missing_ == Missing::kAllowed ? 0 : HUGE_VALF;
  if (!has_infinity(values, nan_as)) return values;
  const auto is_bad = [&](float value) { return is_infinite(value, nan_as); };
  const auto index = std::ranges::find_if(values, is_bad) - values.begin();
  refuse(fmt::format("/features row {}, column {} is {}", rows.begin + index / feature_count_,
                     column_of(static_cast<int>(index % feature_count_)),
                     std::isnan(values[index]) ? "NaN" : "infinite"));
}

SharedArray<float> Dataset::labels(Range rows) const {
  SharedArray<float> values = read(labels_, rows);
  const auto bad = std::ranges::find_if(values, [](float value) { return std::isinf(value); });
  if (bad == values.end()) return values;
  refuse(fmt::format("/labels row {} is infinite", rows.begin + (bad - values.begin())));
}

SharedArray<float> Dataset::weights(Range rows) const {
  SharedArray<float> values = read(weights_, rows);
  const auto bad =
      std::ranges::find_if(values, [](float value) { return !std::isfinite(value) || value < 0; });
  if (bad == values.end()) return values;
  refuse(fmt::format("/weights row {} is {}; a weight must be finite and not negative",
                     rows.begin + (bad - values.begin()), *bad));
}

SharedArray<std::int64_t> Dataset::times(Range rows) const {
  SharedArray<std::int64_t> values = read(times_, rows);
  const auto bad = std::ranges::adjacent_find(values, std::greater_equal());
  if (bad != values.end()) {
    refuse(
        fmt::format("/time row {} is not later than the row before; several symbols need "
                    "/symbols",
                    rows.begin + (bad - values.begin()) + 1));
  }
  return values;
}

SharedArray<double> Dataset::targets(Range rows) const {
  SharedArray<double> values = read(targets_, rows);
  for (std::int64_t i = 0; i < rows.size(); ++i) {
    for (const int column : {kRawClose, kRawNextClose}) {
      if (const auto fault = price_fault(flat_bar(values[i * kTargetColumns + column]))) {
        refuse(fmt::format("/targets row {}, column {}: {}", rows.begin + i, column, *fault));
      }
    }
  }
  return values;
}

std::vector<Bar> Dataset::bars(Range rows) const {
  std::vector<Bar> bars(rows.size());
  if (prices_ == Prices::kCloses) {
    const SharedArray<double> values = targets(rows);
    const SharedArray<double> volumes = read(volumes_, rows);
    for (std::size_t i = 0; i < bars.size(); ++i) {
      bars[i] = flat_bar(values[i * kTargetColumns + kRawClose]);
      if (!volumes.empty()) bars[i].volume = volumes[i];
    }
    return bars;
  }
  const SharedArray<double> values = read(ohlcv_, rows);
  for (std::int64_t i = 0; i < rows.size(); ++i) {
    const auto row = values.subspan(i * kOhlcvColumns);
    bars[i] = {0, row[0], row[1], row[2], row[3], row[4]};
    if (!has_sound_prices(bars[i]))
      refuse(fmt::format("/ohlcv row {}: {}", rows.begin + i, price_fault(bars[i]).value_or("")));
  }
  return bars;
}

double Dataset::volume(std::int64_t row) const {
  const SharedArray<double> values =
      read(prices_ == Prices::kBars ? ohlcv_ : volumes_, {row, row + 1});
  return values.empty() ? 0 : values.back();
}

std::uint64_t Dataset::checksum() const {
  constexpr std::int64_t kRowsSampled = 256;
  const std::optional<std::int64_t> stored = file_.attribute("checksum");
  const std::array<std::int64_t, 3> about{rows_, feature_count_, stored.value_or(0)};
  std::uint64_t hash = hash_bytes(std::as_bytes(std::span(about)), 0);
  for (std::int64_t i = 0; i < kRowsSampled && !stored; ++i) {
    const std::int64_t row = (rows_ - 1) * i / (kRowsSampled - 1);
    hash = hash_bytes(std::as_bytes(read(features_, {row, row + 1})), hash);
  }
  return hash;
}

std::array<double, 2> Dataset::source_closes(int symbol) const {
  if (file_.has("symbols") && file_.has("symbols/closes")) {
    const std::vector<double> closes = file_.read<double>("symbols/closes", {symbol, symbol + 1});
    if (closes.size() == 2) return {closes[0], closes[1]};
  }
  const Range rows = symbols_[symbol].rows;
  return {bars({rows.begin, rows.begin + 1})[0].close, bars({rows.end - 1, rows.end})[0].close};
}

std::vector<double> Dataset::close_ratios(Range rows) const {
  const SharedArray<double> values = targets(rows);
  std::vector<double> ratios(rows.size());
  for (std::size_t i = 0; i < ratios.size(); ++i) {
    ratios[i] = values[i * kTargetColumns + kRawNextClose] / values[i * kTargetColumns + kRawClose];
  }
  return ratios;
}

SharedArray<double> Dataset::expected_returns(Range rows) const {
  return read(expected_returns_, rows);
}

SharedArray<std::byte> Dataset::eligible(Range rows) const { return read(eligible_, rows); }

template <class IsValid>
SharedArray<double> Dataset::read_valid(const Array<double>& array, Range rows, IsValid is_valid,
                                        const char* rule) const {
  SharedArray<double> values = read(array, rows);
  const auto bad = std::ranges::find_if_not(values, is_valid);
  if (bad == values.end()) return values;
  refuse(fmt::format("/{} row {} is {}; {}", array.name, rows.begin + (bad - values.begin()), *bad,
                     rule));
}

SharedArray<double> Dataset::spreads(Range rows) const {
  return read_valid(
      spreads_, rows, [](double spread) { return !(spread < 0 || spread > kWidestSpread); },
      "a spread is a fraction of the price, from 0 to 0.5, or NaN");
}

SharedArray<double> Dataset::funding(Range rows) const {
  return read_valid(
      funding_, rows, [](double rate) { return std::abs(rate) <= kHighestFunding; },
      "funding is a yearly rate, from -100 to 100");
}

SharedArray<double> Dataset::adjustments(Range rows) const {
  return read_valid(
      adjustments_, rows, [](double factor) { return std::isfinite(factor) && factor > 0; },
      "it must be finite and above 0");
}

SharedArray<double> Dataset::utc_offsets(Range rows) const {
  constexpr double kMostSeconds = 24 * 3600;
  return read_valid(
      utc_offsets_, rows, [](double seconds) { return std::abs(seconds) <= kMostSeconds; },
      "it must be seconds, of at most a day");
}

}  // namespace lockstep
