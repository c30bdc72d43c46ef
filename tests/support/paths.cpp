#include "support/paths.hpp"

#include <cstdlib>

#include "lockstep/nn/networks.hpp"

namespace lockstep::inline support {
namespace {

const World kAlone;

bool has_fused_kernels() {
  const Backend backend = open_backend(kAlone, kAlone, {});
  const FeatureTable table(*backend.device, std::vector<float>(1), 1, 0);
  return Networks(backend, {{1, 0, 128, 2, 1}}, table, {1, 1}, {}).path() == "fused";
}

}  // namespace

bool has_gpu() { return open_backend(kAlone, kAlone, {}).device->is_gpu(); }

void OnEachPath::SetUp() {
  if (!on_gpu()) return;
  if (!has_gpu()) {
    const char* required = std::getenv("LOCKSTEP_REQUIRE_GPU");
    ASSERT_FALSE(required != nullptr && required == std::string("1")) << "there is no GPU";
    GTEST_SKIP() << "there is no GPU";
  }
  if (GetParam() == "fused" && !has_fused_kernels()) GTEST_SKIP() << "the GPU is no Hopper";
}

Backend OnEachPath::open_path() {
  return on_gpu() ? open_backend(kAlone, kAlone, {.device = "cuda"}) : open_cpu();
}

NetworkSettings OnEachPath::network_settings() {
  return {.kernels = GetParam() == "general" ? "general" : "auto"};
}

std::string OnEachPath::path_flags() {
  return on_gpu() ? " --device cuda --share-gpu --kernels " + network_settings().kernels
                  : " --device cpu";
}

Backend open_cpu(int threads) {
  return open_backend(kAlone, kAlone, {.device = "cpu", .threads = threads});
}

}  // namespace lockstep::inline support
