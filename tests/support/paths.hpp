// One suite, run on each kernel path.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "lockstep/cluster/backend.hpp"
#include "lockstep/nn/settings.hpp"

namespace lockstep::inline support {

bool has_gpu();

/// Without the hardware for its path a test is skipped, or fails under LOCKSTEP_REQUIRE_GPU=1.
class OnEachPath : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  [[nodiscard]] static bool on_gpu() { return GetParam() != "cpu"; }
  [[nodiscard]] static Backend open_path();
  [[nodiscard]] static NetworkSettings network_settings();
  /// For the command line.
  [[nodiscard]] static std::string path_flags();
};

Backend open_cpu(int threads = 2);

}  // namespace lockstep::inline support

#define LOCKSTEP_ON_PATHS(Suite, ...)                             \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(__VA_ARGS__), \
                           [](const auto& test) { return test.param; })
#define LOCKSTEP_ON_EACH_PATH(Suite) LOCKSTEP_ON_PATHS(Suite, "cpu", "general", "fused")
