#include "lockstep/store/stored_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Range, begin, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoredModel::Fold, seen)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StoredModel, settings, features, feature_names,
                                                has_time, bar_length, folds)

namespace {

std::string folder_of(std::size_t fold, std::size_t member) {
  return fmt::format("folds/{}/{}", fold, member);
}

}  // namespace

double usual_bar_length(const Dataset& data) {
  if (!data.has_time()) return 0;
  const auto size_of = [](const Symbol& symbol) { return symbol.rows.size(); };
  Range rows = std::ranges::max_element(data.symbols(), {}, size_of)->rows;
  rows.end = std::min(rows.end, rows.begin + 1000);
  return static_cast<double>(bar_length(data.times(rows)).value_or(0));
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

Dataset StoredModel::open(const std::string& path) const {
  if (path.empty()) throw InputError("--data is required");
  Dataset data(path, find_algorithm(settings.at("algo")).missing());
  if (data.feature_count() != features) {
    throw InputError(
        fmt::format("{}: it has {} features, and the model takes {}; was --extra the same?", path,
                    data.feature_count(), features));
  }
  if (const double own = usual_bar_length(data);
      own * bar_length > 0 && std::max(own / bar_length, bar_length / own) > 1.5) {
    fmt::print(stderr, "warning: {} has bars of {}, and the model learnt from bars of {}\n", path,
               format_duration(own), format_duration(bar_length));
  }
  const std::vector<std::string>& names = data.feature_names();
  const auto [own, theirs] =
      std::ranges::mismatch(feature_names, names, [](const std::string& a, const std::string& b) {
        return canonical_name(a) == canonical_name(b);
      });
  if (own == feature_names.end() || theirs == names.end()) return data;
  throw InputError(fmt::format("{}: feature {} is {}, where the model takes {}", path,
                               theirs - names.begin(), quote(*theirs), quote(*own)));
}

// Where times cannot be compared with row numbers, any bar may have been seen.
Range StoredModel::seen_in(const Dataset& data, const Fold& fold) const {
  return data.has_time() == has_time ? fold.seen : kAllTimes;
}

}  // namespace lockstep
