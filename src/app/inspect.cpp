#include <mutex>
#include <nlohmann/json.hpp>

#include "lockstep/app/commands.hpp"
#include "lockstep/app/summarise.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/ratio.hpp"
#include "lockstep/device/host.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/report/summary_text.hpp"
#include "lockstep/study/coordinator.hpp"

namespace lockstep {
namespace {

/// Of a run that has written no summary since it last trained.
Summary summarise_checkpoints(const RunFolder& folder) {
  const std::filesystem::path& path = folder.root();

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

DatasetSummary summarise_features(const Dataset& data) {
  DatasetSummary summary = summarise_dataset(data);
  const Program program = compile(recipe_for(data.recipe(), data.feature_names()));
  const FeatureRanges ranges = measure_features(data);
  summary.rows_measured = ranges.rows;
  for (int i = 0; i < data.feature_count(); ++i) {
    FeatureSummary& feature = summary.by_feature.emplace_back(FeatureSummary{data.feature_name(i)});
    feature.missing = ratio(ranges.missing[i], static_cast<double>(ranges.rows));
    if (std::isfinite(ranges.least[i])) feature.least = ranges.least[i];
    if (std::isfinite(ranges.most[i])) feature.most = ranges.most[i];
    if (i >= std::ssize(program.features())) continue;
    feature.expression = program.features()[i].expression;
    feature.reach = program.reach(program.features()[i].node);
  }
  return summary;
}

}  // namespace

std::string inspect(const std::filesystem::path& path, bool as_json) {
  if (!std::filesystem::is_directory(path))
    return (as_json ? dataset_json : dataset_text)(summarise_features(Dataset(path)));
  const RunFolder folder(path);
  if (!folder.holds_run()) throw InputError(path.string() + ": this folder holds no run");
  const std::optional<Json> stored = folder.summary();
  if (as_json) return json_text(stored ? *stored : summarise_checkpoints(folder).json(), 2) + "\n";
  return summary_text(stored ? Summary::from(*stored) : summarise_checkpoints(folder));
}

}  // namespace lockstep
