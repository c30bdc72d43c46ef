#include "lockstep/report/inspect.hpp"

#include <nlohmann/json.hpp>

#include "lockstep/core/error.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/report/summary.hpp"

namespace lockstep {
namespace {

Json inspect_run(const std::filesystem::path& path) {
  const RunFolder folder(path);
  if (!folder.holds_run()) throw InputError(path.string() + ": this folder holds no run");
  if (auto summary = folder.summary()) return *summary;
  std::vector<RunState> states;
  for (const RunFolder& member :
       folder.members().empty() ? std::vector{folder} : folder.members()) {
    if (auto checkpoint = read_checkpoint(World(), member.checkpoints()))
      states.push_back(std::move(checkpoint->state));
  }
  if (states.empty()) throw InputError(path.string() + ": the run has no checkpoint yet");
  Json summary = summarise_state(states[0]);
  if (folder.members().empty()) return summary;
  std::vector<std::string> fingerprints;
  std::int64_t iterations = 0;
  for (const RunState& state : states) {
    fingerprints.push_back(state.fingerprint());
    iterations += state.iteration;
  }
  summary.update(
      summarise_study(settings_of(states[0].study_settings), fingerprints, iterations, false));
  return summary;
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
