#include "lockstep/store/stored_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "lockstep/store/run_folder.hpp"

namespace lockstep {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Range, begin, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StoredModel::Fold, seen, settings, first_decision)

constexpr std::array kCostKeys{
    std::pair("fee", &SymbolCosts::fee), std::pair("maker_fee", &SymbolCosts::maker_fee),
    std::pair("spread", &SymbolCosts::spread), std::pair("borrow_rate", &SymbolCosts::borrow_rate),
    std::pair("sell_fee", &SymbolCosts::sell_fee)};

void to_json(nlohmann::json& json, const SymbolCosts& costs) {
  json = {{"shortable", costs.shortable}};
  if (costs.margined) json["margined"] = *costs.margined;
  for (const auto& [key, field] : kCostKeys) {
    if (const std::optional<double> value = costs.*field) json[key] = *value;
  }
}

void from_json(const nlohmann::json& json, SymbolCosts& costs) {
  costs.shortable = json.at("shortable");
  if (json.contains("margined")) costs.margined = json.at("margined").get<bool>();
  for (const auto& [key, field] : kCostKeys) {
    if (json.contains(key)) costs.*field = json.at(key).get<double>();
  }
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SymbolTables, costs, groups, cash_rates, bounds,
                                                benchmark_weights)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StoredModel, settings, features, feature_names,
                                                has_time, bar_length, tables, folds, recipe,
                                                universe, groups, prices, leak)

namespace {

std::string folder_of(std::size_t fold, std::size_t member) {
  return fmt::format("folds/{}/{}", fold, member);
}

}  // namespace

TrainSettings StoredModel::settings_in(const Fold& fold) const {
  SettingValues values = fold.settings;
  values.insert(settings.begin(), settings.end());
  TrainSettings own = settings_of(values);
  own.market.tables = std::make_shared<SymbolTables>(tables);
  return own;
}

Snapshot StoredModel::arrays_of(std::size_t fold, std::size_t member, const Snapshot& model) {
  Snapshot arrays;
  arrays.put_folder(folder_of(fold, member), model);
  return arrays;
}

Snapshot StoredModel::arrays_without_members() const {
  Snapshot arrays;
  arrays.put("about", json_text(nlohmann::json(*this), -1));
  return arrays;
}

StoredModel StoredModel::read(const std::filesystem::path& path) {
  const Snapshot arrays = read_archive(path);
  auto model = nlohmann::json::parse(arrays.get<char>("about")).get<StoredModel>();
  for (std::size_t fold = 0; fold < model.folds.size(); ++fold) {
    std::vector<Snapshot>& members = model.folds[fold].members;
    for (Snapshot member; !(member = arrays.folder(folder_of(fold, members.size()))).empty();)
      members.push_back(member);
  }
  return model;
}

// Where times cannot be compared with row numbers, any bar may have been seen.
Range StoredModel::seen_in(const Dataset& data, const Fold& fold) const {
  return data.has_time() == has_time ? fold.seen : kAllTimes;
}

std::int64_t StoredModel::first_rebalance() const {
  const auto rebalance_in = [&](const Fold& fold) {
    return fold.settings.contains("rebalance") ? fold.settings.at("rebalance") : "";
  };
  auto first = folds.end() - 1;
  while (first != folds.begin() && rebalance_in(first[-1]) == rebalance_in(*first)) --first;
  return first->first_decision;
}

}  // namespace lockstep
