#include "lockstep/study/earlier_release.hpp"

#include <fmt/format.h>
#include "lockstep/core/error.hpp"
#include "lockstep/market/market_data.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {

// Every run since the rules changed stores --margin-rate.
bool has_older_rules(const SettingValues& stored, const TrainSettings& settings) {
  return !stored.contains("margin-rate") && settings.trades();
}

void check_same_bars(const StudyPlan& plan, const Dataset& data, std::span<const Split> splits,
                     int threads) {
  const RunFolder run(plan.settings().out);
  for (int fold = 0; fold < plan.folds(); ++fold) {
    std::optional<RunState> state = run.member({fold}).peek();
    if (!state && fold == 0) state = run.lone_member().peek();
    if (!state) continue;
    const auto digest = [&](const Dataset& rows, const Window& window, MarketSettings market) {
      if (data.prices() == Prices::kCloses) market.fill = "deciding-close";
      return MarketData(rows, window, std::move(market)).digest(World(), threads);
    };
    const TrainSettings own = plan.settings_for({fold});
    if (state->data_digests[1] ==
            digest(own.features.apply(data), splits[fold].validation, own.market) &&
        state->data_digests[2] == digest(data, splits[fold].test, plan.settings().market))
      continue;
    throw InputError(fmt::format(
        "--resume cannot change the data: the rows of {} are not those that {} began with",
        data.name(), plan.settings().out));
  }
}

}  // namespace lockstep
