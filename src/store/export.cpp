#include <fmt/format.h>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/store/archive.hpp"
#include "lockstep/store/onnx_model.hpp"
#include "lockstep/store/run_folder.hpp"
#include "lockstep/store/xgboost_model.hpp"

namespace lockstep {

std::string export_model(const RunFolder& run, const std::filesystem::path& output) {
  check_replaceable(output);
  const StoredModel model = run.model();
  const std::vector<Snapshot>& members = model.folds.back().members;
  const bool is_agent = find_algorithm(model.settings.at("algo")).is_agent;
  write_text_file(output, is_agent ? onnx_model(members) : xgboost_model(Forest::mean_of(members)));
  return fmt::format("{}: {}\n", output.string(),
                     is_agent ? "an ONNX model" : "an XGBoost model in JSON");
}

}  // namespace lockstep
