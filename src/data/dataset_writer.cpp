#include "lockstep/data/dataset_writer.hpp"

#include <algorithm>

#include "lockstep/core/error.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/data/dataset.hpp"
#include "lockstep/data/features.hpp"

namespace lockstep {
namespace {

/// Features take four times the room of their bars, so only this many rows of them are in memory.
constexpr std::int64_t kRowsAtOnce = 1 << 17;

void write_rows(Hdf5File& file, std::int64_t first, std::span<const Bar> bars, int threads) {
  for (std::int64_t begin = 0; begin < std::ssize(bars); begin += kRowsAtOnce) {
    const Range rows{begin, std::min(begin + kRowsAtOnce, std::ssize(bars))};
    std::vector<std::int64_t> times;
    std::vector<double> ohlcv;
    for (const Bar& bar : bars.subspan(rows.begin, rows.size())) {
      times.push_back(bar.time);
      ohlcv.insert(ohlcv.end(), {bar.open, bar.high, bar.low, bar.close, bar.volume});
    }
    file.write_at("time", first + begin, times);
    file.write_at("ohlcv", first + begin, ohlcv);
    file.write_at("features", first + begin, compute_features(bars, rows, threads));
  }
}

void write_market(Hdf5File file, const Market& market, int threads) {
  std::vector<std::string> names;
  std::vector<std::int64_t> bounds;
  std::int64_t rows = 0;
  for (const Series& series : market.series) {
    names.push_back(series.symbol);
    bounds.insert(bounds.end(), {rows, rows + std::ssize(series.bars)});
    rows = bounds.back();
  }
  file.set_attribute("format_version", kDatasetVersion);
  file.set_attribute("warmup", kFeatureWindow);
  file.write_strings("feature_names", feature_names());
  file.write_strings("symbols/names", names);
  file.declare<std::int64_t>("symbols/rows", {std::ssize(names), 2});
  file.write_at("symbols/rows", 0, bounds);
  file.declare<std::int64_t>("time", {rows});
  file.declare<double>("ohlcv", {rows, 5});
  file.declare<float>("features", {rows, kFeatureCount});
  for (std::size_t i = 0; i < market.series.size(); ++i) {
    write_rows(file, bounds[2 * i], market.series[i].bars, threads);
  }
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
