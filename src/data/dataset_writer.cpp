#include "lockstep/data/dataset_writer.hpp"

#include <algorithm>
#include <cmath>

#include "lockstep/core/error.hpp"
#include "lockstep/core/hash.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/data/dataset.hpp"
#include "lockstep/data/features.hpp"

namespace lockstep {
namespace {

/// Features take four times the room of their bars, so only this many rows of them are in memory.
constexpr std::int64_t kRowsAtOnce = 1 << 17;

/// This close and the next as logarithms, and then as they are. The last bar is its own next.
std::array<double, kTargetColumns> targets_at(std::span<const Bar> bars, std::int64_t row) {
  const double next = bars[std::min(row + 1, std::ssize(bars) - 1)].close;
  return {std::log(bars[row].close), std::log(next), bars[row].close, next};
}

std::vector<float> all_features(const Series& series, Range rows, int threads) {
  std::vector<float> computed = compute_features(series.bars, rows, threads);
  const std::size_t extras = series.extras.size() / series.bars.size();
  if (extras == 0) return computed;
  std::vector<float> all;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    std::copy_n(&computed[(row - rows.begin) * kFeatureCount], kFeatureCount,
                std::back_inserter(all));
    std::copy_n(&series.extras[row * extras], extras, std::back_inserter(all));
  }
  return all;
}

/// Writes many short symbols in few calls, since each call sums the checksums of whole chunks.
class RowWriter {
 public:
  RowWriter(Hdf5File& file, bool closes_only, int threads)
      : file_(file), closes_only_(closes_only), threads_(threads) {}

  void add(const Series& series) {
    for (std::int64_t begin = 0; begin < std::ssize(series.bars); begin += kRowsAtOnce) {
      const Range rows{begin, std::min(begin + kRowsAtOnce, std::ssize(series.bars))};
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        const Bar& bar = series.bars[row];
        times_.push_back(bar.time);
        if (closes_only_)
          std::ranges::copy(targets_at(series.bars, row), std::back_inserter(prices_));
        if (!closes_only_)
          prices_.insert(prices_.end(), {bar.open, bar.high, bar.low, bar.close, bar.volume});
      }
      const std::vector<float> features = all_features(series, rows, threads_);
      features_.insert(features_.end(), features.begin(), features.end());
      if (std::ssize(times_) >= kRowsAtOnce) flush();
    }
  }

  void flush() {
    file_.write_at("time", written_, times_);
    file_.write_at(closes_only_ ? "targets" : "ohlcv", written_, prices_);
    file_.write_at("features", written_, features_);
    written_ += std::ssize(times_);
    times_.clear();
    prices_.clear();
    features_.clear();
  }

 private:
  Hdf5File& file_;
  bool closes_only_;
  int threads_;
  std::int64_t written_ = 0;
  std::vector<std::int64_t> times_;
  std::vector<double> prices_;
  std::vector<float> features_;
};

/// An array that some symbols may lack. It is left out where all do. Returns whether it is written.
template <class T>
bool write_optional(Hdf5File& file, const Market& market, const char* name,
                    std::vector<T> Series::* values, T otherwise, std::uint64_t& checksum) {
  const auto has_some = [&](const Series& series) { return !(series.*values).empty(); };
  if (std::ranges::none_of(market.series, has_some)) return false;
  std::vector<T> all;
  for (const Series& series : market.series) {
    if (!has_some(series)) all.insert(all.end(), series.bars.size(), otherwise);
    std::ranges::copy(series.*values, std::back_inserter(all));
  }
  file.write(name, all);
  checksum = hash_bytes(std::as_bytes(std::span(all)), checksum);
  return true;
}

/// The arrays that say what may be traded and on what terms, with the attributes that follow from
/// them.
void write_terms(Hdf5File& file, const Market& market, std::uint64_t checksum) {
  const std::array needs_later_format{
      write_optional(file, market, "eligible", &Series::eligible, std::byte{1}, checksum),
      write_optional(file, market, "spread", &Series::spreads, double{NAN}, checksum),
      write_optional(file, market, "funding", &Series::funding, 0.0, checksum)};
  file.set_attribute("format_version",
                     std::ranges::count(needs_later_format, true) > 0 ? kDatasetVersion : 1);
  file.set_attribute("checksum", static_cast<std::int64_t>(checksum));
  write_optional(file, market, "adjustment", &Series::adjustments, 1.0, checksum);
  if (!market.closes_only) return;
  std::vector<double> volumes;
  for (const Series& series : market.series)
    std::ranges::transform(series.bars, std::back_inserter(volumes), &Bar::volume);
  if (std::ranges::max(volumes) > 0) file.write("volume", volumes);
}

void write_market(Hdf5File file, const Market& market, int threads) {
  std::vector<std::string> names;
  std::vector<std::int64_t> bounds;
  std::vector<double> closes;
  std::int64_t rows = 0;
  std::uint64_t checksum = 0;
  for (const Series& series : market.series) {
    names.push_back(series.symbol);
    bounds.insert(bounds.end(), {rows, rows + std::ssize(series.bars)});
    rows = bounds.back();
    checksum = hash_bytes(std::as_bytes(std::span(series.bars)), checksum);
    checksum = hash_bytes(std::as_bytes(std::span(series.extras)), checksum);
    std::ranges::copy(series.source_closes.value_or(
                          std::array{series.bars.front().close, series.bars.back().close}),
                      std::back_inserter(closes));
  }
  write_terms(file, market, checksum);
  file.set_attribute("warmup", kFeatureWindow);
  std::vector<std::string> features = feature_names();
  features.insert(features.end(), market.extra_names.begin(), market.extra_names.end());
  file.write_strings("feature_names", features);
  file.write_strings("symbols/names", names);
  file.declare<std::int64_t>("symbols/rows", {std::ssize(names), 2});
  file.write_at("symbols/rows", 0, bounds);
  file.declare<std::int64_t>("time", {rows});
  file.declare<double>("symbols/closes", {std::ssize(names), 2});
  file.write_at("symbols/closes", 0, closes);
  file.declare<double>(market.closes_only ? "targets" : "ohlcv",
                       {rows, market.closes_only ? kTargetColumns : kOhlcvColumns});
  file.declare<float>("features", {rows, std::ssize(features)});
  RowWriter writer(file, market.closes_only, threads);
  for (const Series& series : market.series) writer.add(series);
  writer.flush();
  if (!market.expected_returns.empty()) file.write("expected_return", market.expected_returns);
  file.flush();
}

}  // namespace

void write_dataset(const std::filesystem::path& path, const Market& market, int threads) {
  namespace fs = std::filesystem;
  if (fs::exists(path) &&
      !(fs::is_regular_file(path) && (fs::is_empty(path) || Hdf5File::is_hdf5(path)))) {
    throw InputError(path.string() + ": it exists and is no data set, so it is not replaced");
  }
  PendingFile pending(path);
  write_market(Hdf5File::create(pending.path(), path), market, threads);
  pending.commit();
}

}  // namespace lockstep
