#include "lockstep/report/inspect.hpp"

#include <nlohmann/json.hpp>

#include "lockstep/core/error.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/report/summary.hpp"
#include "lockstep/study/coordinator.hpp"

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
    summary["first_close"] = data.source_closes()[0];
    summary["last_close"] = data.source_closes()[1];
  }
  return summary;
}

}  // namespace

Json inspect(const std::filesystem::path& path) {
  return std::filesystem::is_directory(path) ? inspect_run(path) : summarise_dataset(Dataset(path));
}

}  // namespace lockstep
