#include "lockstep/model/model.hpp"

namespace lockstep {

std::string kind_of(const Snapshot& model) {
  if (model.has("kind")) return model.text("kind");
  return model.has("nodes") ? "forest" : "policy";
}

SettingValues choices_of(const Snapshot& model) {
  const Snapshot folder = model.folder("choices");
  SettingValues choices;
  for (const auto& [name, array] : folder.arrays()) choices[name] = folder.text(name);
  return choices;
}

}  // namespace lockstep
