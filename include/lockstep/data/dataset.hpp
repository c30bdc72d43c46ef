#pragma once

#include <atomic>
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

/// Whether a feature may be NaN. A feature that comes from an expression always may.
enum class Missing { kRefused, kAllowed };

/// A panel: bars and features by symbol and time, in an HDF5 file or, once loaded, in memory.
/// Opening checks its layout; each read checks the values that it returns. Any thread may read.
class Dataset {
 public:
  explicit Dataset(const std::filesystem::path& path, Missing missing = Missing::kRefused);
  /// Opens the data set in a file that nobody else can change.
  Dataset(Hdf5File file, Missing missing);

  /// A view with only these columns of the file's features. It shares all else with this data set.
  [[nodiscard]] Dataset with_features(std::vector<int> columns) const;
  /// A copy with other prices, laid out as /ohlcv or else as /targets, and other columns. It has no
  /// expected returns.
  [[nodiscard]] Dataset with_prices(SharedArray<double> prices, SharedArray<double> columns) const;
  /// Replaces the file's features with `values`.
  void set_features(SharedArray<float> values) { features_.loaded = std::move(values); }
  void set_features(std::shared_ptr<const DeviceFeatures> values) {
    on_device_ = std::move(values);
  }
  /// The features in device memory; null unless `set_features` was given them there.
  [[nodiscard]] const DeviceFeatures* device_features() const { return on_device_.get(); }
  void set_labels(SharedArray<float> values, std::int64_t reach);
  void set_eligible(SharedArray<std::byte> values) {
    eligible_ = {eligible_.name, 1, std::move(values)};
  }

  /// From now on, this data set and its copies cache what `remembered` works out.
  void remember_results() { results_ = std::make_shared<Results>(); }
  [[nodiscard]] bool remembers() const { return results_ != nullptr; }
  /// `make`'s result, cached by `key`. In a study it must depend on the bars and `key` alone.
  template <class Make>
  [[nodiscard]] auto remembered(const std::string& key, Make make) const {
    using Result = std::shared_ptr<const std::invoke_result_t<Make>>;
    std::shared_ptr<const void> known = find_result(key);
    if (!known) keep_result(key, known = std::make_shared<typename Result::element_type>(make()));
    return std::static_pointer_cast<typename Result::element_type>(known);
  }

  /// Reads the data set into memory, for work that would read most of it many times.
  void load(int threads);
  /// Loads all but the features, for work that goes through many symbols side by side.
  void load_prices(int threads);
  [[nodiscard]] bool is_loaded() const { return !features_.loaded.empty(); }
  /// Bytes of host memory that the data set takes once it is loaded, and that all but its features
  /// take.
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] std::size_t price_bytes() const {
    return bytes() - sizeof(float) * rows_ * features_.width;
  }
  /// Whether the file has changed or been replaced since it was opened. A read that could show the
  /// change is refused.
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
  /// The features' names; empty where the file has none.
  [[nodiscard]] const std::vector<std::string>& feature_names() const { return feature_names_; }
  /// A feature's name. In a file without names, it is "f" and the feature's column number.
  [[nodiscard]] std::string feature_name(int feature) const;
  [[nodiscard]] int column_of(int feature) const {
    return selected_.empty() ? feature : selected_[feature];
  }
  /// The names of all the file's features, including any that this view leaves out.
  [[nodiscard]] const std::vector<std::string>& all_feature_names() const {
    return all_feature_names_;
  }
  [[nodiscard]] int all_feature_count() const { return features_.width; }
  /// The features' recipe. None where the file has none, or the features no longer match it.
  [[nodiscard]] const std::optional<Recipe>& recipe() const { return recipe_; }
  /// The names of the columns, beside the bar fields, that expressions may read.
  [[nodiscard]] const std::vector<std::string>& column_names() const { return column_names_; }
  /// The bars after its own that a row's label has seen.
  [[nodiscard]] std::int64_t label_reach() const { return label_reach_; }
  [[nodiscard]] bool has_expected_returns() const { return expected_returns_.width > 0; }

  [[nodiscard]] bool has_universe() const { return eligible_.width > 0; }
  [[nodiscard]] bool has_spreads() const { return spreads_.width > 0; }
  [[nodiscard]] bool is_adjusted() const { return adjustments_.width > 0; }
  /// Whether the traded volume is the stored volume times the bar's adjustment, and not as stored.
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
  /// Hashes one of `parts` shares of the rows. The shares' hashes add up to a hash of every value.
  [[nodiscard]] std::uint64_t hash(int parts, int part, int threads) const;
  /// A symbol's first and last close, as its source had them.
  [[nodiscard]] std::array<double, 2> source_closes(int symbol) const;

  // In each of these readers, `rows` must lie inside one symbol.
  [[nodiscard]] SharedArray<float> features(Range rows) const;
  /// Reads features without checking their values.
  [[nodiscard]] SharedArray<float> unchecked_features(Range rows) const;
  /// The columns that expressions may read, by [row][column].
  [[nodiscard]] SharedArray<double> columns(Range rows) const;
  [[nodiscard]] SharedArray<std::int64_t> times(Range rows) const;
  /// The times of these rows, as the calendar aligns them.
  [[nodiscard]] SharedArray<std::int64_t> aligned_times(const SymbolRows& part) const {
    return calendar().align(part.symbol, times(part.rows));
  }
  /// Each row's label, or NaN where it has none.
  [[nodiscard]] SharedArray<float> labels(Range rows) const;
  [[nodiscard]] SharedArray<float> weights(Range rows) const;
  /// The bars of these rows, without their times. With closes alone, all four prices are the close.
  [[nodiscard]] std::vector<Bar> bars(Range rows) const;
  /// One bar's volume, or 0 where the file has none.
  [[nodiscard]] double volume(std::int64_t row) const;
  /// With closes alone: each row's next close over its own.
  [[nodiscard]] std::vector<double> close_ratios(Range rows) const;
  /// Each row's true expected return from its close to the next, in a generated market.
  [[nodiscard]] SharedArray<double> expected_returns(Range rows) const;
  /// The delistings that the file marks. A symbol whose bars end early is delisted unmarked too.
  [[nodiscard]] std::span<const Delisting> delistings(Range rows) const;
  // Whether each row is in the universe; empty where the file has no universe.
  [[nodiscard]] SharedArray<std::byte> eligible(Range rows) const;
  /// Each bar's spread as a fraction of its price, or NaN for none. Empty where the file has none.
  [[nodiscard]] SharedArray<double> spreads(Range rows) const;
  /// The yearly funding rate that a long position pays and a short one earns. Empty without any.
  [[nodiscard]] SharedArray<double> funding(Range rows) const;
  /// Each bar's prices over those at which it really traded. Empty without adjustments.
  [[nodiscard]] SharedArray<double> adjustments(Range rows) const;
  /// The seconds by which each bar's time in its source was ahead of UTC. Empty without offsets.
  [[nodiscard]] SharedArray<double> utc_offsets(Range rows) const;

 private:
  /// What is worked out when it is first asked for. Every thread asks at each bar, so what is known
  /// is read without a lock.
  struct Derived {
    static constexpr std::int64_t kUnknown = -1;
    struct FirstRows {
      std::atomic<std::int64_t> with_volume = kUnknown;
      std::atomic<std::int64_t> with_range = kUnknown;
    };
    std::mutex making_calendar;
    std::unique_ptr<const Calendar> calendar;
    std::atomic<bool> has_calendar = false;
    std::vector<FirstRows> by_symbol;
  };
  struct Results {
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<const void>> by_key;
  };
  /// One of the file's arrays that have a row for each bar.
  template <class T>
  struct Array {
    const char* name = nullptr;
    int width = 0;  ///< Values in a row; 0 where the file lacks the array.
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
                                       std::atomic<std::int64_t>& known) const;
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
  std::vector<int> selected_;  ///< The file's feature columns that this view has; empty for all.
  std::optional<Recipe> recipe_;
  std::vector<std::string> column_names_;
  std::int64_t label_reach_ = 0;
  bool has_adjusted_volumes_ = false;
  SharedArray<Delisting> delistings_;
  Array<double> columns_{"columns"};  ///< Training never reads it, so it is not loaded.
  Array<float> features_{"features"};
  std::shared_ptr<const DeviceFeatures> on_device_;  ///< Replaces `features_` where it is set.
  Array<std::int64_t> times_{"time"};
  Array<double> ohlcv_{"ohlcv"};
  Array<double> targets_{"targets"};
  Array<float> labels_{"labels"};
  Array<float> weights_{"weights"};
  Array<double> expected_returns_{"expected_return"};
  Array<double> volumes_{"volume"};  ///< Only for a data set with closes alone.
  Array<std::byte> eligible_{"eligible"};
  Array<double> spreads_{"spread"};
  Array<double> funding_{"funding"};
  Array<double> adjustments_{"adjustment"};
  Array<double> utc_offsets_{"utc_offset"};  ///< Few runs read it, so it is not loaded.
};

}  // namespace lockstep
