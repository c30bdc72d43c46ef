#include "lockstep/run/export.hpp"

#include <fmt/core.h>

#include "lockstep/core/pending_file.hpp"
#include "lockstep/run/run_folder.hpp"
#include "lockstep/run/xgboost_model.hpp"

namespace lockstep {

std::string export_model(const std::filesystem::path& run, const std::filesystem::path& output) {
  const StoredModel model = RunFolder(run).model();
  if (model.settings.at("algo") != "gbdt")
    throw InputError(run.string() + ": only trees can be exported");
  std::vector<Forest> forests(model.members.size());
  std::ranges::transform(model.members, forests.begin(), Forest::from);
  write_text_file(output, xgboost_model(forests));
  return fmt::format("{}: an XGBoost model in JSON\n", output.string());
}

}  // namespace lockstep
