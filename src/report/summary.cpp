#include "lockstep/report/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "lockstep/core/build.hpp"
#include "lockstep/core/hash.hpp"

namespace lockstep {
Json summarise_importance(const Forest& forest, const Dataset& data) {
  const std::vector<double> shares = forest.importance();
  std::vector<int> columns(shares.size());
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::stable_sort(columns, std::greater(), [&](int column) { return shares[column]; });
  Json list = Json::array();
  for (const int column : columns) {
    if (shares[column] == 0) break;
    list.push_back({{"column", data.column_of(column)},
                    {"name", data.feature_name(column)},
                    {"gain", shares[column]}});
  }
  return list;
}

Json summarise_market(const MarketSettings& market) {
  Json costs{{"fee", market.fee},
             {"maker_fee", market.fee_of_maker()},
             {"spread", market.spread},
             {"impact", market.impact},
             {"borrow_rate", market.borrow_rate},
             {"stop_slippage", market.stop_slippage},
             {"delisting_loss", market.delisting_loss},
             {"symbols_with_own_costs", market.tables->costs.size()}};
  if (market.capital)
    costs.update({{"capital", *market.capital}, {"max_participation", market.max_participation}});
  return {{"costs", costs},
          {"portfolio", portfolio_json(market.portfolio)},
          {"benchmark", market.benchmark.empty() ? Json() : Json(market.benchmark)}};
}

Json summarise_members(const StudyPlan& plan, std::span<const Dealer::Record> members,
                       bool is_scored) {
  const TrainSettings& settings = plan.settings();
  const auto begun =
      std::ranges::find_if(members, &MemberResult::has_begun, &Dealer::Record::result);
  const MemberResult& first = (begun != members.end() ? *begun : members.front()).result;
  Json summary{{"format_version", kRunVersion},
               {"lockstep_version", kVersion},
               {"algo", settings.algo},
               {"iteration", first.iteration},
               {"iterations", settings.iterations},
               {"finished", first.is_finished},
               {"fingerprint", first.fingerprint},
               {"kernels", first.path},
               {"chosen_iteration", first.chosen_iteration},
               {"costs", nullptr},
               {"validation", nullptr},
               {"test", nullptr}};
  if (settings.trades()) summary.update(summarise_market(settings.market));
  if (plan.way_count() > 1)
    summary.update(
        {{"folds", plan.folds()}, {"trials", plan.way_count()}, {"seeds", plan.seeds()}});
  if (!plan.is_study()) return summary;
  std::uint64_t hash = 0;
  std::int64_t done = 0;
  std::int64_t all = 0;
  for (const auto& [member, iterations, result, is_out, must_be_seen] : members) {
    if (result.has_begun()) hash = hash_bytes(std::as_bytes(std::span(result.fingerprint)), hash);
    done += result.iteration;
    all += iterations;
    if (!result.has_diverged()) continue;
    summary["diverged"].push_back({{"fold", member.fold + 1},
                                   {"trial", member.trial + 1},
                                   {"seed", settings.learn.seed + member.seed},
                                   {"settings", plan.trials().at(member.trial)},
                                   {"iteration", result.iteration + 1},
                                   {"cause", result.divergence}});
  }
  summary.update({{"iteration", done},
                  {"iterations", all},
                  {"finished", is_scored},
                  {"fingerprint", fmt::format("{:016x}", hash)},
                  {"chosen_iteration", nullptr},
                  {"folds", plan.folds()},
                  {"trials", plan.trial_count() * plan.way_count()},
                  {"seeds", plan.seeds()},
                  {"refit", settings.refit}});
  return summary;
}

Json summarise_memory(const Device& device, const Worker::Sample& sample) {
  Device::Usage usage = sample.usage;
  std::erase_if(usage.by_use, [](const auto& use) { return use.second == 0; });
  return {{"device", device.name()},
          {"buffers", usage.by_use},
          {"device_bytes", usage.bytes},
          {"peak_device_bytes", usage.peak_bytes},
          {"driver_bytes", sample.driver_bytes},
          {"remark", sample.remark}};
}

}  // namespace lockstep
