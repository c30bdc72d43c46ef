#include "lockstep/run/summary.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "lockstep/core/build.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/hash.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/run/study_plan.hpp"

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

}  // namespace

Json to_json(const Metrics& metrics) {
  Json object = Json::object();
  for (const auto& [name, value] : metrics) object[name] = value;
  return object;
}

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
          {"maker_fee", market.maker_fee.value_or(market.fee)},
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

Json inspect(const std::filesystem::path& path) {
  return std::filesystem::is_directory(path) ? inspect_run(path) : summarise_dataset(Dataset(path));
}

}  // namespace lockstep
