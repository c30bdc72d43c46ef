#include "lockstep/run/stored_model.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "lockstep/run/run_folder.hpp"

namespace lockstep {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoredModel, settings, features, feature_names)

namespace {

std::string member_folder(std::size_t index) { return fmt::format("members/{}", index); }

}  // namespace

void StoredModel::write(const std::filesystem::path& path) const {
  Snapshot arrays;
  arrays.put("about", json_text(nlohmann::json(*this), -1));
  for (std::size_t i = 0; i < members.size(); ++i) arrays.put_folder(member_folder(i), members[i]);
  write_archive(path, arrays);
}

StoredModel StoredModel::read(const std::filesystem::path& path) {
  const Snapshot arrays = read_archive(path);
  auto model = nlohmann::json::parse(arrays.get<char>("about")).get<StoredModel>();
  for (Snapshot member; !(member = arrays.folder(member_folder(model.members.size()))).empty();) {
    model.members.push_back(member);
  }
  return model;
}

}  // namespace lockstep
