#include "lockstep/app/summarise.hpp"

#include <fmt/format.h>
#include "lockstep/config/unused.hpp"
#include "lockstep/core/build.hpp"
#include "lockstep/core/hash.hpp"
#include "lockstep/import/cash_rates.hpp"

namespace lockstep {

Summary summarise_members(const StudyPlan& plan, std::span<const Dealer::Record> members,
                          bool is_scored) {
  const TrainSettings& settings = plan.settings();
  const auto begun =
      std::ranges::find_if(members, &MemberResult::has_begun, &Dealer::Record::result);
  const MemberResult& first = (begun != members.end() ? *begun : members.front()).result;
  Summary summary{settings.algo};
  TrainingSummary& training = summary.training.emplace(
      TrainingSummary{kVersion, first.iteration, settings.iterations, first.is_finished,
                      first.fingerprint, first.path, first.chosen_iteration});
  if (settings.trades()) summary.market = MarketSummary::of(settings.market, nullptr);
  if (plan.variant_count() > 1 || plan.is_study())
    std::tie(training.folds, training.trials, training.seeds) =
        std::tuple(plan.folds(), plan.trial_count() * plan.variant_count(), plan.seeds());
  if (!plan.is_study()) return summary;
  std::uint64_t hash = 0;
  training.iteration = training.iterations = 0;
  for (const auto& [member, iterations, result, is_dealt, must_be_seen] : members) {
    if (result.has_begun()) hash = hash_bytes(std::as_bytes(std::span(result.fingerprint)), hash);
    training.iteration += result.iteration;
    training.iterations += iterations;
    if (!result.has_diverged()) continue;
    training.diverged.push_back({member.fold + 1, member.trial + 1,
                                 settings.learn.seed + member.seed, plan.trials().at(member.trial),
                                 result.iteration + 1, result.divergence});
  }
  training.is_finished = is_scored;
  training.fingerprint = fmt::format("{:016x}", hash);
  training.chosen_iteration.reset();
  training.refit = settings.refit;
  return summary;
}

std::vector<FeatureScore> summarise_gains(std::span<const double> shares, const Dataset& data) {
  std::vector<FeatureScore> gains;
  for (int column = 0; const double share : shares) {
    if (share != 0) gains.push_back({data.column_of(column), data.feature_name(column), share});
    ++column;
  }
  std::ranges::stable_sort(gains, std::greater(), &FeatureScore::value);
  return gains;
}

DatasetSummary summarise_dataset(const Dataset& data) {
  Range times{kAllTimes.end, kAllTimes.begin};
  for (const auto& [name, rows] : data.symbols()) {
    if (!data.has_time()) break;
    times = {std::min(times.begin, data.times({rows.begin, rows.begin + 1})[0]),
             std::max(times.end, data.times({rows.end - 1, rows.end})[0] + 1)};
  }
  return {data, Period::of(times, data)};
}

std::string contents_text(std::uint64_t hash) { return fmt::format("contents {:016x}", hash); }

SettingsInEffect settings_in_effect(const MarketSettings& market, const TrainSettings* trained,
                                    int horizon, const Dataset& data) {
  SettingsInEffect all{{{"fill", kFillNames.at(static_cast<int>(market.fill_in(data)))}},
                       idle_market_settings(market, trained, data)};
  if (horizon > 0) all.values["horizon"] = std::to_string(horizon);
  if (market.maker_fee == market.fee) all.values["maker-fee"] = "";
  const SymbolTables& tables = *market.tables;
  for (const auto& [name, hash] : {std::pair("costs", tables.hash_costs(market.margined)),
                                   {"groups", tables.hash_groups(market.portfolio.groups)},
                                   {"cash-rate", tables.hash_cash_rates()},
                                   {"bounds", tables.hash_bounds()},
                                   {"benchmark-weights", tables.hash_benchmark_weights()}})
    all.contents[name] = hash == 0 ? "" : contents_text(hash);
  if (const std::optional<double> rate = fixed_cash_rate(market.cash_rate))
    all.contents["cash-rate"] = fmt::to_string(*rate);
  return all;
}

}  // namespace lockstep
