#include "lockstep/report/inspect.hpp"

#include <nlohmann/json.hpp>

#include "lockstep/core/error.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/host.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/report/summary.hpp"
#include "lockstep/study/coordinator.hpp"

#include <cmath>
#include <mutex>

namespace lockstep {
namespace {

Json inspect_run(const std::filesystem::path& path) {
  const RunFolder folder(path);
  if (!folder.holds_run()) throw InputError(path.string() + ": this folder holds no run");
  if (auto summary = folder.summary()) return *summary;
  Manifest manifest = folder.recover_manifest().value_or(Manifest());
  // A study's member can be inspected by itself.
  if (const std::optional<RunState> own = folder.lone_member().peek();
      own && StudyPlan(settings_of(own->study_settings)).is_study()) {
    manifest.settings = own->settings;
    manifest.settings["folds"] = manifest.settings["retrain-every"] = "0";
  }
  TrainSettings settings = settings_of(manifest.settings);
  settings.out = path;
  StudyPlan plan(settings);
  if (!manifest.members.empty()) plan.set_folds(manifest.members.back().fold + 1);
  while (settings.split.retrain_every > 0 && exists(plan.folder_of({plan.folds()}).root()))
    plan.set_folds(plan.folds() + 1);
  const Dealer dealer(plan, manifest.schedule_length, false,
                      [&](const Member& member, int iterations) {
                        Snapshot arrays;
                        return survey_member(plan.folder_of(member), iterations, arrays);
                      });
  const std::vector<Dealer::Record>& members = dealer.records();
  if (std::ranges::none_of(members, &MemberResult::has_begun, &Dealer::Record::result))
    throw InputError(path.string() + ": the run has no checkpoint yet");
  return summarise_members(plan, members, false);
}

void add_period(Json& summary, const Dataset& data) {
  std::int64_t first = std::numeric_limits<std::int64_t>::max();
  std::int64_t last = std::numeric_limits<std::int64_t>::min();
  for (const Symbol& symbol : data.symbols()) {
    first = std::min(first, data.times({symbol.rows.begin, symbol.rows.begin + 1})[0]);
    last = std::max(last, data.times({symbol.rows.end - 1, symbol.rows.end})[0]);
  }
  summary["first_time"] = format_time(first);
  summary["last_time"] = format_time(last);
}

/// Over each symbol's rows after the warm-up.
struct FeatureRanges {
  explicit FeatureRanges(std::size_t features)
      : missing(features), least(features, HUGE_VALF), most(features, -HUGE_VALF) {}

  void add(std::span<const float> values) {
    for (; !values.empty(); values = values.subspan(missing.size()), ++rows) {
      for (std::size_t i = 0; i < missing.size(); ++i) {
        missing[i] += std::isnan(values[i]) ? 1 : 0;
        least[i] = std::min(least[i], values[i]);
        most[i] = std::max(most[i], values[i]);
      }
    }
  }
  void add(const FeatureRanges& more) {
    rows += more.rows;
    std::ranges::transform(missing, more.missing, missing.begin(), std::plus());
    std::ranges::transform(least, more.least, least.begin(), std::ranges::min);
    std::ranges::transform(most, more.most, most.begin(), std::ranges::max);
  }

  std::int64_t rows = 0;
  std::vector<std::int32_t> missing;
  std::vector<float> least;
  std::vector<float> most;
};

/// Of a large file it reads blocks that are spread evenly.
FeatureRanges measure_features(const Dataset& data) {
  constexpr std::int64_t kValuesInABlock = 1 << 18;
  constexpr std::int64_t kMostValues = 1 << 29;
  std::vector<SymbolRows> parts = data.parts();
  for (SymbolRows& part : parts)
    part.rows.begin = std::min(part.rows.begin + data.warmup(), part.rows.end);
  const std::vector<RowBlock> blocks =
      cut_into_blocks(parts, divide_up<std::int64_t>(kValuesInABlock, data.feature_count()));
  const std::int64_t step = divide_up(data.rows() * data.feature_count(), kMostValues);
  FeatureRanges all(data.feature_count());
  std::mutex mutex;
  parallel_blocks(available_threads(), divide_up(std::ssize(blocks), step), [&](int, Range own) {
    FeatureRanges some(data.feature_count());
    for (std::int64_t i = own.begin; i < own.end; ++i)
      some.add(data.unchecked_features(blocks[i * step].rows));
    const std::scoped_lock lock(mutex);
    all.add(some);
  });
  return all;
}

Json inspect_dataset(const Dataset& data) {
  Json summary = summarise_dataset(data);
  const Program program = compile(recipe_for(data.recipe(), data.feature_names()));
  const FeatureRanges ranges = measure_features(data);
  summary["rows_measured"] = ranges.rows;
  for (int i = 0; i < data.feature_count(); ++i) {
    const bool is_defined = i < std::ssize(program.features());
    summary["by_feature"].push_back(
        {{"name", data.feature_name(i)},
         {"expression", is_defined ? Json(program.features()[i].expression) : Json()},
         {"reach", is_defined ? Json(program.reach(program.features()[i].node)) : Json()},
         {"missing", ratio(ranges.missing[i], static_cast<double>(ranges.rows))},
         {"min", std::isfinite(ranges.least[i]) ? Json(ranges.least[i]) : Json()},
         {"max", std::isfinite(ranges.most[i]) ? Json(ranges.most[i]) : Json()}});
  }
  return summary;
}

}  // namespace

Json summarise_dataset(const Dataset& data) {
  Json summary{{"bars", data.rows()},
               {"symbols", data.symbols().size()},
               {"features", data.feature_count()},
               {"warmup", data.warmup()},
               {"closes_only", data.prices() == Prices::kCloses},
               {"has_universe", data.has_universe()},
               {"has_spread", data.has_spreads()},
               {"has_funding", data.has_funding()},
               {"first_time", nullptr},
               {"last_time", nullptr},
               {"first_close", nullptr},
               {"last_close", nullptr},
               {"symbol_names", Json::array()}};
  for (const Symbol& symbol : data.symbols()) summary["symbol_names"].push_back(symbol.name);
  if (data.has_time()) add_period(summary, data);
  if (data.prices() != Prices::kNone) {
    summary["first_close"] = data.source_closes(0)[0];
    summary["last_close"] = data.source_closes(0)[1];
  }
  if (const std::optional<Recipe>& recipe = data.recipe()) {
    for (const auto& [name, lag] : recipe->joins)
      summary["join_lag_seconds"][name] = static_cast<double>(lag) / kSecond;
    if (!recipe->label.empty()) summary["label_expression"] = recipe->label;
  }
  summary.update({{"label_reach", data.label_reach()}, {"columns", data.column_names()}});
  return summary;
}

Json inspect(const std::filesystem::path& path) {
  return std::filesystem::is_directory(path) ? inspect_run(path) : inspect_dataset(Dataset(path));
}

}  // namespace lockstep
