#pragma once

#include <string>

namespace lockstep {

struct NetworkSettings {
  int hidden = 128;
  int depth = 2;
  double learning_rate = 3e-4;
  double final_learning_rate = 0.1;  ///< The last learning rate, as a share of the first.
  double weight_decay = 2;
  double max_gradient_norm = 0.5;
  std::string kernels = "auto";
};

}  // namespace lockstep
