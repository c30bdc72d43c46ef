#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "lockstep/core/shard.hpp"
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

/// A data set on disk. Opening checks its layout; each read checks the values that it returns.
class Dataset {
 public:
  explicit Dataset(const std::filesystem::path& path, Missing missing = Missing::kRefused);

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] int feature_count() const { return feature_count_; }
  /// Rows at the start of each symbol whose features lack history.
  [[nodiscard]] std::int64_t warmup() const { return warmup_; }
  [[nodiscard]] const std::vector<Symbol>& symbols() const { return symbols_; }
  [[nodiscard]] Prices prices() const { return prices_; }
  [[nodiscard]] bool has_time() const { return file_.has("time"); }
  [[nodiscard]] bool has_labels() const { return file_.has("labels"); }
  [[nodiscard]] bool has_weights() const { return file_.has("weights"); }
  /// Empty where the file has none.
  [[nodiscard]] std::vector<std::string> feature_names() const;
  [[nodiscard]] bool has_expected_returns() const { return file_.has("expected_return"); }

  /// Tells copies of a file from other files, without reading all of it.
  [[nodiscard]] std::uint64_t checksum() const;
  /// The first symbol's first and last close, as its source had them.
  [[nodiscard]] std::array<double, 2> source_closes() const;

  // `rows` must lie inside one symbol.
  [[nodiscard]] std::vector<float> features(Range rows) const;
  [[nodiscard]] std::vector<std::int64_t> times(Range rows) const;
  [[nodiscard]] std::vector<float> labels(Range rows) const;
  [[nodiscard]] std::vector<float> weights(Range rows) const;
  /// Without their times. With closes alone, all four prices are the close.
  [[nodiscard]] std::vector<Bar> bars(Range rows) const;
  /// With closes alone: each row's next close over its own.
  [[nodiscard]] std::vector<double> close_ratios(Range rows) const;
  /// Of a generated market: the true expected return from each close to the next.
  [[nodiscard]] std::vector<double> expected_returns(Range rows) const;

 private:
  void check_layout() const;
  void read_symbols();
  [[nodiscard]] std::vector<double> targets(Range rows) const;
  [[noreturn]] void refuse(const std::string& cause) const;

  Hdf5File file_;
  Missing missing_;
  std::int64_t rows_ = 0;
  int feature_count_ = 0;
  std::int64_t warmup_ = 0;
  Prices prices_ = Prices::kNone;
  std::vector<Symbol> symbols_;
};

}  // namespace lockstep
