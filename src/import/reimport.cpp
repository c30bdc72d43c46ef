#include "lockstep/import/reimport.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/import/actions.hpp"
#include "lockstep/import/feature_plan.hpp"

namespace lockstep {
namespace {

/// A data set's features by the names that expressions and --extra have for them.
class OldFeatures {
 public:
  explicit OldFeatures(const Dataset& data)
      : data_(data),
        defined_(
            static_cast<int>(recipe_for(data.recipe(), data.feature_names()).features.size())) {
    for (int i = 0; i < data.feature_count(); ++i)
      names_.push_back(field_name(data.feature_name(i)));
  }

  [[nodiscard]] const std::string& name(int feature) const { return names_[feature]; }

  [[nodiscard]] std::vector<int> extras(const std::string& list) const {
    std::vector<int> found;
    for (const std::string& title : split_list(list)) {
      found.push_back(
          static_cast<int>(std::ranges::find(names_, field_name(title)) - names_.begin()));
      if (found.back() < std::ssize(names_)) continue;
      throw InputError(
          fmt::format("--extra: {} has no feature {}; --features 'x = $NAME' makes one of a column",
                      data_.name(), quote(title)));
    }
    return found;
  }

  /// Those that are wanted, and those with a name that no recipe can make again.
  [[nodiscard]] std::vector<int> columns(std::span<const KeptColumn> wanted) const {
    std::vector<int> found;
    std::vector<std::string> taken = data_.column_names();
    taken.insert(taken.end(), kBarFields.begin(), kBarFields.end());
    for (int i = 0; i < std::ssize(names_); ++i) {
      const bool is_kept = std::ranges::count(wanted, names_[i], &KeptColumn::name) > 0 ||
                           (i >= defined_ && !data_.feature_names().empty());
      if (!is_kept || std::ranges::count(taken, names_[i]) > 0) continue;
      found.push_back(i);
      taken.push_back(names_[i]);
    }
    return found;
  }

 private:
  const Dataset& data_;
  int defined_;
  std::vector<std::string> names_;
};

}  // namespace

Imported import_dataset(const std::filesystem::path& path, ImportSettings settings) {
  const Dataset data(path, Missing::kAllowed);
  if (data.prices() == Prices::kNone || !data.has_time())
    throw InputError(data.name() +
                     ": features are made of prices and times, and it lacks one of them");
  Imported imported{.account = fmt::format("read      {}, a data set\n", data.name())};
  const bool reads_tables =
      !settings.joins.empty() || !settings.universe.empty() || !settings.groups.empty();
  for (const auto& [flag, value] : settings.reading_flags()) {
    const bool is_format = flag.starts_with("time") || flag.starts_with("decimal") ||
                           flag == "encoding" || flag == "duplicates";
    if (flag != "extra" && flag != "delist-after" && flag != "universe-end" &&
        !(is_format && reads_tables))
      imported.warnings.push_back(
          fmt::format("--{} has no effect, as a data set's bars have been read already", flag));
  }
  if (settings.label_expression.empty() && !settings.recipe && data.recipe() &&
      !data.recipe()->label.empty()) {
    settings.label_expression = data.recipe()->label;
    imported.account += fmt::format("label     {}, as before\n", settings.label_expression);
  }
  const FeaturePlan plan(settings);
  const OldFeatures old(data);
  const std::vector<int> extras = old.extras(plan.own_extras());
  const std::vector<KeptColumn> wanted = plan.own_columns();
  const std::vector<int> columns = old.columns(wanted);
  std::vector<std::string> titles = data.column_names();
  std::vector<std::string> unused;
  bool uses_old = !extras.empty();
  for (const int feature : columns) {
    titles.push_back(old.name(feature));
    const bool is_used = std::ranges::count(wanted, titles.back(), &KeptColumn::name) > 0;
    if (!is_used && std::ranges::count(extras, feature) == 0) unused.push_back("$" + titles.back());
    uses_old = uses_old || is_used;
  }
  plan.check_titles(titles);
  imported.market = read_market(data, extras, columns);
  for (Series& series : imported.market.series) mark_long_gaps(series, settings.longest_halt());
  imported.market.column_names = titles;
  imported.market.warmup = uses_old ? data.warmup() : 0;
  if (!unused.empty())
    imported.account +=
        fmt::format("kept      as columns, and no longer as features: {}\n", first_few(unused));
  finish_import(plan, settings, imported);
  return imported;
}

}  // namespace lockstep
