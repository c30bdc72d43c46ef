#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "lockstep/core/file_stamp.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/core/shared_array.hpp"
#include "lockstep/data/bars.hpp"
#include "lockstep/data/hdf5_file.hpp"

namespace lockstep {

inline constexpr std::int64_t kDatasetVersion = 1;
/// Rows are numbered in 32 bits on the device.
inline constexpr std::int64_t kMaxRows = 2'000'000'000;

inline constexpr int kOhlcvColumns = 5;
inline constexpr int kTargetColumns = 4;

struct Symbol {
  std::string name;
  Range rows;
};

enum class Prices { kNone, kCloses, kBars };

/// Whether a feature may be NaN.
enum class Missing { kRefused, kAllowed };

/// A panel: bars and features by symbol and time, in an HDF5 file or, once loaded, in memory.
/// Opening checks its layout; each read checks the values that it returns. Any thread may read.
class Dataset {
 public:
  explicit Dataset(const std::filesystem::path& path, Missing missing = Missing::kRefused);

  /// Reads it all, for work that would read most of it many times.
  void load(int threads);
  [[nodiscard]] bool is_loaded() const { return is_loaded_; }
  /// What that takes.
  [[nodiscard]] std::size_t bytes() const;
  /// The file is no longer the one that was opened. A read that could show it is refused.
  [[nodiscard]] bool is_out_of_date() const { return stamp_.is_changed_or_replaced(); }

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] int feature_count() const { return feature_count_; }
  /// Rows at the start of each symbol whose features lack history.
  [[nodiscard]] std::int64_t warmup() const { return warmup_; }
  [[nodiscard]] const std::vector<Symbol>& symbols() const { return symbols_; }
  [[nodiscard]] Prices prices() const { return prices_; }
  [[nodiscard]] bool has_time() const { return times_.width > 0; }
  [[nodiscard]] bool has_labels() const { return labels_.width > 0; }
  [[nodiscard]] bool has_weights() const { return weights_.width > 0; }
  /// Empty where the file has none.
  [[nodiscard]] const std::vector<std::string>& feature_names() const { return feature_names_; }
  [[nodiscard]] bool has_expected_returns() const { return expected_returns_.width > 0; }

  /// Tells copies of a file from other files, without reading all of it.
  [[nodiscard]] std::uint64_t checksum() const;
  /// Of every value. Each of several parts hashes its share of the rows, and their hashes add up.
  [[nodiscard]] std::uint64_t hash(int parts, int part, int threads) const;
  /// The first symbol's first and last close, as its source had them.
  [[nodiscard]] std::array<double, 2> source_closes() const;

  // `rows` must lie inside one symbol.
  [[nodiscard]] SharedArray<float> features(Range rows) const;
  [[nodiscard]] SharedArray<std::int64_t> times(Range rows) const;
  [[nodiscard]] SharedArray<float> labels(Range rows) const;
  [[nodiscard]] SharedArray<float> weights(Range rows) const;
  /// Without their times. With closes alone, all four prices are the close.
  [[nodiscard]] std::vector<Bar> bars(Range rows) const;
  /// With closes alone: each row's next close over its own.
  [[nodiscard]] std::vector<double> close_ratios(Range rows) const;
  /// Of a generated market: the true expected return from each close to the next.
  [[nodiscard]] SharedArray<double> expected_returns(Range rows) const;

 private:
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
  void find_arrays();
  void read_symbols();
  [[nodiscard]] SharedArray<double> targets(Range rows) const;
  [[noreturn]] void refuse(const std::string& cause) const;

  Hdf5File file_;
  FileStamp stamp_;
  Missing missing_;
  bool is_loaded_ = false;
  std::int64_t rows_ = 0;
  int feature_count_ = 0;
  std::int64_t warmup_ = 0;
  Prices prices_ = Prices::kNone;
  std::vector<Symbol> symbols_;
  std::vector<std::string> feature_names_;
  Array<float> features_{"features"};
  Array<std::int64_t> times_{"time"};
  Array<double> ohlcv_{"ohlcv"};
  Array<double> targets_{"targets"};
  Array<float> labels_{"labels"};
  Array<float> weights_{"weights"};
  Array<double> expected_returns_{"expected_return"};
};

}  // namespace lockstep
