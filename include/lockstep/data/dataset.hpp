#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/core/file_stamp.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/core/shared_array.hpp"
#include "lockstep/data/bars.hpp"
#include "lockstep/data/calendar.hpp"
#include "lockstep/data/hdf5_file.hpp"
#include "lockstep/data/recipe.hpp"
#include "lockstep/data/window.hpp"

namespace lockstep {

/// A later format is written only for a data set with something that an earlier program would
/// ignore. docs/formats.md says what.
inline constexpr std::int64_t kDatasetVersion = 3;
/// Rows are numbered in 32 bits on the device.
inline constexpr std::int64_t kMaxRows = 2'000'000'000;

inline constexpr int kOhlcvColumns = 5;
inline constexpr int kTargetColumns = 4;

struct Symbol {
  std::string name;
  Range rows;
};

class DeviceFeatures;

enum class Prices { kNone, kCloses, kBars };

/// Whether a feature may be NaN. One of an expression always may.
enum class Missing { kRefused, kAllowed };

/// A panel: bars and features by symbol and time, in an HDF5 file or, once loaded, in memory.
/// Opening checks its layout; each read checks the values that it returns. Any thread may read.
class Dataset {
 public:
  explicit Dataset(const std::filesystem::path& path, Missing missing = Missing::kRefused);
  /// Of a file that nobody else can change.
  Dataset(Hdf5File file, Missing missing);

  /// One that has only these of the file's features. It shares all else with this one.
  [[nodiscard]] Dataset with_features(std::vector<int> columns) const;
  /// One with other prices, laid out as /ohlcv or else as /targets, and other columns. It has no
  /// expected returns.
  [[nodiscard]] Dataset with_prices(SharedArray<double> prices, SharedArray<double> columns) const;
  /// These take the place of the file's.
  void set_features(SharedArray<float> values) { features_.loaded = std::move(values); }
  void set_features(std::shared_ptr<const DeviceFeatures> values) {
    on_device_ = std::move(values);
  }
  /// Null unless they were set so.
  [[nodiscard]] const DeviceFeatures* device_features() const { return on_device_.get(); }
  void set_labels(SharedArray<float> values, std::int64_t reach);
  void set_eligible(SharedArray<std::byte> values) {
    eligible_ = {eligible_.name, 1, std::move(values)};
  }

  /// From now on, it and its copies keep what `remembered` works out.
  void remember_results() { results_ = std::make_shared<Results>(); }
  [[nodiscard]] bool remembers() const { return results_ != nullptr; }
  /// What `make` gives, which within one study must depend on the bars and on `key` alone.
  template <class Make>
  [[nodiscard]] auto remembered(const std::string& key, Make make) const {
    using Result = std::shared_ptr<const std::invoke_result_t<Make>>;
    std::shared_ptr<const void> known = find_result(key);
    if (!known) keep_result(key, known = std::make_shared<typename Result::element_type>(make()));
    return std::static_pointer_cast<typename Result::element_type>(known);
  }

  /// Reads it all, for work that would read most of it many times.
  void load(int threads);
  /// All but the features, for work that goes through many symbols side by side.
  void load_prices(int threads);
  [[nodiscard]] bool is_loaded() const { return !features_.loaded.empty(); }
  /// Bytes of host memory that the data set takes once it is loaded, and that all but its features
  /// take.
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] std::size_t price_bytes() const {
    return bytes() - sizeof(float) * rows_ * features_.width;
  }
  /// The file is no longer the one that was opened. A read that could show it is refused.
  [[nodiscard]] bool is_out_of_date() const { return stamp_ && stamp_->is_changed_or_replaced(); }

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] int feature_count() const { return feature_count_; }
  /// Rows at the start of each symbol whose features lack history.
  [[nodiscard]] std::int64_t warmup() const { return warmup_; }
  [[nodiscard]] const std::vector<Symbol>& symbols() const { return symbols_; }
  /// Each symbol's group, such as its sector. It is empty where the file has none.
  [[nodiscard]] const std::vector<std::string>& groups() const { return groups_; }
  /// All the rows of each symbol.
  [[nodiscard]] std::vector<SymbolRows> parts() const;
  [[nodiscard]] Prices prices() const { return prices_; }
  [[nodiscard]] bool has_time() const { return times_.width > 0; }
  [[nodiscard]] bool has_labels() const { return labels_.width > 0; }
  [[nodiscard]] bool has_weights() const { return weights_.width > 0; }
  /// Empty where the file has none.
  [[nodiscard]] const std::vector<std::string>& feature_names() const { return feature_names_; }
  /// Without names, it is f and its column in the file.
  [[nodiscard]] std::string feature_name(int feature) const;
  [[nodiscard]] int column_of(int feature) const {
    return selected_.empty() ? feature : selected_[feature];
  }
  /// Of all the file's features, whichever this one has.
  [[nodiscard]] const std::vector<std::string>& all_feature_names() const {
    return all_feature_names_;
  }
  [[nodiscard]] int all_feature_count() const { return features_.width; }
  /// None where the file has none, or its features are no longer those of its recipe.
  [[nodiscard]] const std::optional<Recipe>& recipe() const { return recipe_; }
  /// Of the other columns that expressions may read.
  [[nodiscard]] const std::vector<std::string>& column_names() const { return column_names_; }
  /// The bars after its own that a row's label has seen.
  [[nodiscard]] std::int64_t label_reach() const { return label_reach_; }
  [[nodiscard]] bool has_expected_returns() const { return expected_returns_.width > 0; }

  [[nodiscard]] bool has_universe() const { return eligible_.width > 0; }
  [[nodiscard]] bool has_spreads() const { return spreads_.width > 0; }
  [[nodiscard]] bool is_adjusted() const { return adjustments_.width > 0; }
  /// The real volume is then the volume times the bar's adjustment. Otherwise it is the volume.
  [[nodiscard]] bool has_adjusted_volumes() const { return has_adjusted_volumes_; }
  [[nodiscard]] bool has_utc_offsets() const { return utc_offsets_.width > 0; }
  [[nodiscard]] bool has_funding() const { return funding_.width > 0; }

  [[nodiscard]] const SymbolIndex& symbol_index() const { return symbol_index_; }
  [[nodiscard]] const Calendar& calendar() const;
  /// A symbol's first row with any volume, or else the end of its rows.
  [[nodiscard]] std::int64_t first_volume(int symbol) const;
  /// A symbol's first row whose high is above its low, or else the end of its rows.
  [[nodiscard]] std::int64_t first_range(int symbol) const;

  /// Tells copies of a file from other files, without reading all of it.
  [[nodiscard]] std::uint64_t checksum() const;
  /// Of every value. Each of several parts hashes its share of the rows, and their hashes add up.
  [[nodiscard]] std::uint64_t hash(int parts, int part, int threads) const;
  /// A symbol's first and last close, as its source had them.
  [[nodiscard]] std::array<double, 2> source_closes(int symbol) const;

  // `rows` must lie inside one symbol.
  [[nodiscard]] SharedArray<float> features(Range rows) const;
  /// Whatever their values are.
  [[nodiscard]] SharedArray<float> unchecked_features(Range rows) const;
  /// By [row][column].
  [[nodiscard]] SharedArray<double> columns(Range rows) const;
  [[nodiscard]] SharedArray<std::int64_t> times(Range rows) const;
  /// As the calendar aligns them.
  [[nodiscard]] SharedArray<std::int64_t> aligned_times(const SymbolRows& part) const {
    return calendar().align(part.symbol, times(part.rows));
  }
  /// NaN where a row has none.
  [[nodiscard]] SharedArray<float> labels(Range rows) const;
  [[nodiscard]] SharedArray<float> weights(Range rows) const;
  /// Without their times. With closes alone, all four prices are the close.
  [[nodiscard]] std::vector<Bar> bars(Range rows) const;
  /// With closes alone: each row's next close over its own.
  [[nodiscard]] std::vector<double> close_ratios(Range rows) const;
  /// Of a generated market: the true expected return from each close to the next.
  [[nodiscard]] SharedArray<double> expected_returns(Range rows) const;
  /// Those that the file marks. A symbol whose bars end early is delisted without a mark too.
  [[nodiscard]] std::span<const Delisting> delistings(Range rows) const;
  // These five are empty where the file lacks them.
  /// Whether each row is in the universe.
  [[nodiscard]] SharedArray<std::byte> eligible(Range rows) const;
  /// Fractions of the price; NaN where a bar has none of its own.
  [[nodiscard]] SharedArray<double> spreads(Range rows) const;
  /// The yearly rate that a long position pays, and a short one earns.
  [[nodiscard]] SharedArray<double> funding(Range rows) const;
  /// Each bar's prices over those at which it really traded.
  [[nodiscard]] SharedArray<double> adjustments(Range rows) const;
  /// The seconds by which each bar's time, as its source gave it, was ahead of UTC.
  [[nodiscard]] SharedArray<double> utc_offsets(Range rows) const;

 private:
  /// What is worked out when it is first asked for.
  struct Derived {
    std::mutex mutex;
    std::optional<Calendar> calendar;
    std::map<int, std::int64_t> first_volumes;
    std::map<int, std::int64_t> first_ranges;
  };
  struct Results {
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<const void>> by_key;
  };
  /// One of the file's arrays that have a row for each bar.
  template <class T>
  struct Array {
    const char* name = nullptr;
    int width = 0;  ///< 0 where the file lacks it.
    SharedArray<T> loaded = {};
  };

  template <class Self, class Use>
  static void each_array(Self& self, Use use);
  template <class T>
  void read_file(const Array<T>& array, Range rows, T* to) const;
  template <class T>
  [[nodiscard]] SharedArray<T> read(const Array<T>& array, Range rows) const;
  template <class T>
  void load(Array<T>& array, int threads);
  template <class IsValid>
  [[nodiscard]] SharedArray<double> read_valid(const Array<double>& array, Range rows,
                                               IsValid is_valid, const char* rule) const;
  /// A symbol's first row whose bar passes `test`, or else the end of its rows. `known` remembers
  /// it.
  [[nodiscard]] std::int64_t first_bar(int symbol, bool (*test)(const Bar&),
                                       std::map<int, std::int64_t>& known) const;
  [[nodiscard]] std::shared_ptr<const void> find_result(const std::string& key) const;
  void keep_result(const std::string& key, const std::shared_ptr<const void>& result) const;
  void find_arrays();
  void read_recipe();
  void read_symbols();
  void read_delistings();
  void check_time_unit() const;
  [[nodiscard]] SharedArray<double> targets(Range rows) const;
  [[noreturn]] void refuse(const std::string& cause) const;

  Hdf5File file_;
  std::optional<FileStamp> stamp_;
  Missing missing_;
  std::shared_ptr<Derived> derived_ = std::make_shared<Derived>();
  std::shared_ptr<Results> results_;
  std::int64_t rows_ = 0;
  int feature_count_ = 0;
  std::int64_t warmup_ = 0;
  Prices prices_ = Prices::kNone;
  std::vector<Symbol> symbols_;
  std::vector<std::string> groups_;
  SymbolIndex symbol_index_;
  std::vector<std::string> feature_names_;
  std::vector<std::string> all_feature_names_;
  std::vector<int> selected_;  ///< Empty for all.
  std::optional<Recipe> recipe_;
  std::vector<std::string> column_names_;
  std::int64_t label_reach_ = 0;
  bool has_adjusted_volumes_ = false;
  SharedArray<Delisting> delistings_;
  Array<double> columns_{"columns"};  ///< Training never reads it, so it is not loaded.
  Array<float> features_{"features"};
  std::shared_ptr<const DeviceFeatures> on_device_;  ///< In their place, where it is set.
  Array<std::int64_t> times_{"time"};
  Array<double> ohlcv_{"ohlcv"};
  Array<double> targets_{"targets"};
  Array<float> labels_{"labels"};
  Array<float> weights_{"weights"};
  Array<double> expected_returns_{"expected_return"};
  Array<double> volumes_{"volume"};  ///< Beside closes alone.
  Array<std::byte> eligible_{"eligible"};
  Array<double> spreads_{"spread"};
  Array<double> funding_{"funding"};
  Array<double> adjustments_{"adjustment"};
  Array<double> utc_offsets_{"utc_offset"};  ///< Few runs read it, so it is not loaded.
};

}  // namespace lockstep
