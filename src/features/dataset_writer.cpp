#include "lockstep/features/dataset_writer.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>

#include <fmt/format.h>
#include "lockstep/core/error.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/market_file.hpp"
#include "lockstep/features/evaluator.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/features/rescaling.hpp"
#include "lockstep/features/sets.hpp"

namespace lockstep {
namespace {

/// The values in a batch. Features take many times their bars' room, so only two batches are held.
constexpr std::int64_t kValuesInABatch = 1 << 22;
/// A batch has at least this many rows for each thread, so that all have work.
constexpr std::int64_t kLeastRowsForAThread = 2048;

/// A market's file with all but the values of its features, and what works those out.
class FeatureSource {
 public:
  FeatureSource(Hdf5File& file, const Market& market, int threads)
      : market_(market),
        recipe_(market.recipe ? *market.recipe : builtin_recipe()),
        program_(compile(recipe_)),
        label_(recipe_.label.empty()
                   ? Node::kNone
                   : program_.add({"the label", recipe_.label}, Program::Future::kAllowed)),
        data_(begin(file)),
        evaluator_(program_, outputs(), data_, threads) {
    if (label_ != Node::kNone)
      file.write("labels", whole_values<float>(program_, label_, data_, threads));
  }

  [[nodiscard]] const Dataset& data() const { return data_; }
  [[nodiscard]] std::int64_t reach() const { return program_.warmup(); }

  void fill(Range rows, std::span<float> out) const {
    const std::vector<SymbolRows> parts = rows_at(data_.parts(), rows);
    const std::size_t width = data_.feature_count();
    const std::size_t extras = market_.extra_names.size();
    evaluator_.fill(parts, out, width);
    for (const auto& [symbol, own] : parts) {
      const std::int64_t first = data_.symbols()[symbol].rows.begin;
      for (std::int64_t row = own.begin; row < own.end && extras > 0; ++row)
        std::copy_n(&market_.series[symbol].extras[(row - first) * extras], extras,
                    &out[(row - rows.begin + 1) * width - extras]);
    }
  }

 private:
  Dataset begin(Hdf5File& file) const {
    program_.check_columns(market_.column_names);
    write_market(file, market_, recipe_, program_.warmup() + market_.warmup,
                 label_ != Node::kNone ? program_.ahead(label_) : market_.label_reach);
    return {file, Missing::kAllowed};
  }

  [[nodiscard]] std::vector<int> outputs() const {
    std::vector<int> nodes;
    for (const Program::Feature& feature : program_.features()) nodes.push_back(feature.node);
    return nodes;
  }

  const Market& market_;
  Recipe recipe_;
  Program program_;
  int label_;
  Dataset data_;
  Evaluator evaluator_;
};

/// Keeps those features that are NaN in all of these rows that come after a warm-up.
void keep_unknown(std::vector<int>& features, const Dataset& data, Range rows,
                  std::span<const float> values) {
  for (const auto& [symbol, own] : rows_at(data.parts(), rows)) {
    for (std::int64_t row = std::max(own.begin, data.symbols()[symbol].rows.begin + data.warmup());
         row < own.end && !features.empty(); ++row)
      std::erase_if(features, [&](int feature) {
        return !std::isnan(values[(row - rows.begin) * data.feature_count() + feature]);
      });
  }
}

void refuse_price_levels(const Dataset& data, int threads) {
  std::vector<bool> is_trusted(data.feature_count());
  mark_features(is_trusted, true, nullptr, data.recipe().value_or(Recipe()).trusted,
                data.feature_names());
  std::vector<std::string> names;
  for (const int column : features_with_price_levels(data, threads)) {
    if (!is_trusted[column]) names.push_back(data.feature_name(column));
  }
  if (names.empty()) return;
  throw InputError(
      fmt::format("these features change with the level of adjusted prices, which holds later "
                  "splits and dividends: {}; {}",
                  first_few(names), kLevelRemedy));
}

std::vector<std::string> write_file(Hdf5File file, const Market& market, int threads) {
  const FeatureSource source(file, market, threads);
  const Dataset& data = source.data();
  refuse_price_levels(data, threads);
  const std::int64_t batch = std::max(
      {kValuesInABatch / data.feature_count(), threads * kLeastRowsForAThread, source.reach()});
  std::vector<int> unknown(data.feature_count());
  std::iota(unknown.begin(), unknown.end(), 0);
  std::array<std::vector<float>, 2> buffers;
  std::future<void> writing = std::async(std::launch::deferred, [] {});
  for (std::int64_t first = 0; first < data.rows(); first += batch) {
    const Range rows{first, std::min(first + batch, data.rows())};
    std::vector<float>& values = buffers.at(first / batch % 2);
    values.resize(rows.size() * data.feature_count());
    source.fill(rows, values);
    keep_unknown(unknown, data, rows, values);
    writing.get();
    writing = std::async(std::launch::async,
                         [&file, &values, first] { file.write_at("features", first, values); });
  }
  writing.get();
  file.flush();
  std::vector<std::string> names;
  for (const int feature : unknown) names.push_back(data.feature_name(feature));
  const auto has_rows = [&](const Symbol& symbol) { return symbol.rows.size() > data.warmup(); };
  return std::ranges::any_of(data.symbols(), has_rows) ? names : std::vector<std::string>();
}

/// Lockstep gives every array a checksum, so one that a user has added shows.
bool is_own_dataset(const std::filesystem::path& path) try {
  const Hdf5File file = Hdf5File::open(path);
  return file.has("features") && file.has("symbols") && file.attribute("checksum") &&
         file.attribute("format_version") <= kDatasetVersion &&
         std::ranges::all_of(file.list_arrays(""),
                             [&](const std::string& array) { return file.has_checksum(array); });
} catch (const InputError&) {
  return false;
}

}  // namespace

WrittenDataset write_dataset(const std::filesystem::path& path, const Market& market, int threads) {
  PendingFile pending(path);
  const std::filesystem::path old = pending.target().value_or("");
  const bool is_foreign = exists(old) && !is_empty(old) && !is_own_dataset(old);
  if (is_foreign && !Hdf5File::is_hdf5(old))
    throw InputError(path.string() + ": it exists and is no data set, so it is not replaced");
  std::vector<std::string> unknown =
      write_file(Hdf5File::create(pending.path(), path), market, threads);
  // It is opened now, since a pipe could not be read back.
  WrittenDataset written{{Hdf5File::open(pending.path(), path), Missing::kAllowed},
                         std::move(unknown)};
  if (is_foreign) keep_under_new_name(old, "a data set as Lockstep writes them");
  pending.commit();
  return written;
}

Dataset make_dataset(const std::string& name, const Market& market, int threads) {
  Hdf5File file = Hdf5File::in_memory(name);
  const FeatureSource source(file, market, threads);
  Dataset data(file, Missing::kAllowed);
  data.set_features(
      SharedArray<float>::make(data.rows() * data.feature_count(),
                               [&](std::span<float> all) { source.fill({0, data.rows()}, all); }));
  data.load(threads);
  return data;
}

}  // namespace lockstep
