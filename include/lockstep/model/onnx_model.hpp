#pragma once

#include <span>
#include <string>

#include <map>
#include "lockstep/core/snapshot.hpp"
#include "lockstep/model/predictor.hpp"

namespace lockstep {

/// Agents' models as one ONNX file, with their normalisation. Its input "state" is [rows, features
/// + 3]: the features as a data set has them, then equity, exposure and spread. Its outputs are
/// "scores" and "action", or for several models "scores_1", "action_1" and so on. The notes are its
/// metadata.
std::string onnx_model(std::span<const Snapshot> models,
                       const std::map<std::string, std::string>& notes);

/// A forecaster as an ONNX file. Its input "features" is [rows, features], as a data set has them,
/// and its output "prediction" is [rows, outputs]. The notes are its metadata.
std::string onnx_model(const Predictor& model, const std::map<std::string, std::string>& notes);

}  // namespace lockstep
