#include "lockstep/model/model.hpp"

namespace lockstep {

std::string kind_of(const Snapshot& model) {
  if (model.has("kind")) return model.text("kind");
  return model.has("nodes") ? "forest" : "policy";
}

}  // namespace lockstep
