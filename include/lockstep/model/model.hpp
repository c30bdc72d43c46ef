// A trained model is a Snapshot: named arrays, as checkpoints and model.h5 hold them.
#pragma once

#include <string>

#include "lockstep/core/snapshot.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/dataset.hpp"

namespace lockstep {

/// What a model gives for each row.
enum class Output {
  kOrders,       ///< An order for one symbol's own account, which it also sees.
  kPredictions,  ///< A forecast, which a rule or a portfolio turns into positions.
};

/// A model's kind: "policy", "forest", "network" or "blend". Where none is stored, its arrays tell.
std::string kind_of(const Snapshot& model);

inline Output output_of(const Snapshot& model) {
  return kind_of(model) == "policy" ? Output::kOrders : Output::kPredictions;
}

/// Whether a model with this output takes NaN in any feature for a missing value.
inline Missing missing_values_for(Output output) {
  return output == Output::kOrders ? Missing::kRefused : Missing::kAllowed;
}

/// Records a setting that was left open, with the value that validation chose for this model. A
/// refit, which has no validation, is given those values.
inline void add_choice(Snapshot& model, const std::string& name, std::string value) {
  model.put("choices/" + name, std::move(value));
}
SettingValues choices_of(const Snapshot& model);

}  // namespace lockstep
