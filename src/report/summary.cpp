#include "lockstep/report/summary.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "lockstep/core/build.hpp"
#include "lockstep/core/hash.hpp"
#include "lockstep/study/study_plan.hpp"

namespace lockstep {
Json summarise_importance(const Forest& forest, const std::vector<std::string>& names) {
  const std::vector<double> shares = forest.importance();
  std::vector<int> columns(shares.size());
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::stable_sort(columns, std::greater(), [&](int column) { return shares[column]; });
  Json list = Json::array();
  for (const int column : columns) {
    if (shares[column] == 0) break;
    list.push_back({{"column", column},
                    {"name", names.empty() ? fmt::format("f{}", column) : names[column]},
                    {"gain", shares[column]}});
  }
  return list;
}

Json summarise_state(const RunState& state) {
  const TrainSettings settings = settings_of(state.settings);
  return {{"format_version", kRunVersion},
          {"lockstep_version", kVersion},
          {"algo", state.settings.at("algo")},
          {"iteration", state.iteration},
          {"iterations", settings.iterations},
          {"finished", state.is_finished()},
          {"fingerprint", state.fingerprint()},
          {"kernels", state.path},
          {"chosen_iteration", state.chosen.empty() ? state.iteration : state.chosen_iteration},
          {"costs", settings.trades() ? summarise_costs(settings.market) : Json()},
          {"validation", nullptr},
          {"test", nullptr}};
}

Json summarise_costs(const MarketSettings& market) {
  return {{"fee", market.fee},
          {"maker_fee", market.fee_of_maker()},
          {"spread", market.spread},
          {"impact", market.impact},
          {"borrow_rate", market.borrow_rate},
          {"stop_slippage", market.stop_slippage}};
}

Json summarise_study(const TrainSettings& settings, std::span<const std::string> fingerprints,
                     std::int64_t iterations, bool is_finished) {
  const StudyPlan plan(settings);
  std::uint64_t hash = 0;
  for (const std::string& fingerprint : fingerprints)
    hash = hash_bytes(std::as_bytes(std::span(fingerprint)), hash);
  return {{"iteration", iterations},        {"iterations", plan.iterations()},
          {"finished", is_finished},        {"fingerprint", fmt::format("{:016x}", hash)},
          {"chosen_iteration", nullptr},    {"folds", plan.folds()},
          {"trials", plan.trials().size()}, {"seeds", settings.seeds}};
}

Json summarise_memory(const Device& device, const std::string& remark) {
  Device::Usage usage = device.usage();
  std::erase_if(usage.by_use, [](const auto& use) { return use.second == 0; });
  return {{"device", device.name()},
          {"buffers", usage.by_use},
          {"device_bytes", usage.bytes},
          {"peak_device_bytes", usage.peak_bytes},
          {"driver_bytes", device.driver_bytes()},
          {"remark", remark}};
}

}  // namespace lockstep
