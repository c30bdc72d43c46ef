// Predictions for rows that lie on a device already. Each operation rounds as the host's code does.
#pragma once

#include <cmath>

#include "lockstep/nn/shape.hpp"
#include "lockstep/trees/device_rows.hpp"
#include "lockstep/trees/forest.hpp"

namespace lockstep {

/// For each [row][output]: the intercept plus the value of each tree's leaf.
struct SumLeaves {
  DeviceRows rows;
  const TreeNode* nodes = nullptr;
  const std::int32_t* roots = nullptr;
  int trees = 0;
  const float* intercepts = nullptr;
  int outputs = 0;
  float* margins = nullptr;

  LOCKSTEP_HD void operator()(int index) const {
    float sum = intercepts[index % outputs];
    for (int tree = index % outputs; tree < trees; tree += outputs) {
      const TreeNode* root = nodes + roots[tree];
      const TreeNode* node = root;
      while (node->left != 0)
        node = root + node->child_by_threshold(rows.at(index / outputs, node->column));
      sum += node->value;
    }
    margins[index] = sum;
  }
};

/// For each value: writes the score, into rows with no gap between them.
struct WriteScores : ScoredRows {
  float* values = nullptr;

  LOCKSTEP_HD void operator()(int index) const {
    values[index] = at(index / stride, index % stride);
  }
};

/// For each [row][unit] of a perceptron's layer: the unit's value.
struct ApplyLayer {
  const float* in = nullptr;
  int inputs = 0;
  const float* parameters = nullptr;  ///< By [input, and last the bias][unit].
  int units = 0;
  bool is_hidden = false;
  bool fuses = false;  ///< A product and its sum are rounded once.
  float* out = nullptr;

  LOCKSTEP_HD void operator()(int index) const {
    const float* row = in + std::int64_t{index / units} * inputs;
    const float* weight = parameters + index % units;
    float sum = 0;
    for (int i = 0; i < inputs; ++i, weight += units)
      sum = fuses ? std::fma(row[i], *weight, sum) : sum + row[i] * *weight;
    sum += *weight;
    out[index] = is_hidden && sum <= 0 ? sum * kLeakySlope : sum;
  }
};

}  // namespace lockstep
