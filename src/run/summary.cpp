#include "lockstep/run/summary.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "lockstep/core/build.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

Json summarise_costs(const MarketSettings& market) {
  return {{"fee", market.fee},
          {"maker_fee", market.maker_fee.value_or(market.fee)},
          {"spread", market.spread},
          {"impact", market.impact},
          {"borrow_rate", market.borrow_rate},
          {"stop_slippage", market.stop_slippage}};
}

Json inspect_run(const std::filesystem::path& path) {
  const RunFolder folder(path);
  if (!folder.holds_run()) throw InputError(path.string() + ": this folder holds no run");
  if (auto summary = folder.summary()) return *summary;
  const auto checkpoint = folder.latest_checkpoint();
  if (!checkpoint) throw InputError(path.string() + ": the run has no checkpoint yet");
  return summarise_state(read_checkpoint(World(), *checkpoint).state);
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

Json to_json(const Measures& measures) {
  return {{"total_return", measures.total_return},
          {"log_return", measures.log_return},
          {"sharpe", measures.sharpe},
          {"max_drawdown", measures.max_drawdown},
          {"trades", measures.trades},
          {"bars", measures.bars}};
}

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
