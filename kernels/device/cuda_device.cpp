#include "device/cuda_device.hpp"

#include <fmt/format.h>

#include <stdexcept>
#include <string_view>
#include <type_traits>

#include "lockstep/core/text.hpp"
#include "lockstep/device/gpu.hpp"

namespace lockstep {
namespace {

constexpr int kOldestArchitecture = 8;  // The first with bf16 tensor cores.

cudaDeviceProp properties_of(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "reading the GPU's properties");
  return properties;
}

}  // namespace

void check(cudaError_t status, const char* operation) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(fmt::format("{}: {}", operation, cudaGetErrorString(status)));
}

CudaDevice::CudaDevice(int ordinal, int threads)
    : Device(threads), properties_(properties_of(ordinal)) {
  check(cudaSetDevice(ordinal), "binding the GPU");
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");
}

CudaDevice::~CudaDevice() { cudaStreamDestroy(stream_); }

std::size_t CudaDevice::physically_free() const {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the GPU's free memory");
  return free;
}

void CudaDevice::copy(std::span<std::byte> to, std::span<const std::byte> from) {
  if (from.empty()) return;
  check(cudaMemcpyAsync(to.data(), from.data(), from.size(), cudaMemcpyDefault, stream_),
        "copying to or from the GPU");
  wait();
}

void CudaDevice::clear(std::span<std::byte> bytes) {
  check(cudaMemsetAsync(bytes.data(), 0, bytes.size(), stream_), "clearing GPU memory");
}

void CudaDevice::wait() { check(cudaStreamSynchronize(stream_), "waiting for the GPU"); }

Device::Work CudaDevice::record(Work work) {
  cudaGraph_t captured = nullptr;
  check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal), "starting a graph");
  try {
    work();
  } catch (...) {
    if (cudaStreamEndCapture(stream_, &captured) == cudaSuccess) cudaGraphDestroy(captured);
    throw;
  }
  check(cudaStreamEndCapture(stream_, &captured), "capturing a graph");
  cudaGraphExec_t executable = nullptr;
  const cudaError_t status = cudaGraphInstantiate(&executable, captured, 0);
  cudaGraphDestroy(captured);
  check(status, "instantiating a graph");
  const std::shared_ptr<std::remove_pointer_t<cudaGraphExec_t>> graph(executable,
                                                                      cudaGraphExecDestroy);
  return [this, graph] { check(cudaGraphLaunch(graph.get(), stream_), "launching a graph"); };
}

std::shared_ptr<std::byte> CudaDevice::pin(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes),
        fmt::format("pinning {} of host memory", bytes_text(bytes)).c_str());
  return {static_cast<std::byte*>(memory), cudaFreeHost};
}

void* CudaDevice::acquire(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes),
        fmt::format("allocating {} on the GPU", bytes_text(bytes)).c_str());
  return memory;
}

void CudaDevice::discard(void* memory) noexcept { cudaFree(memory); }

VisibleGpus visible_gpus() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    const bool no_driver = status == cudaErrorInsufficientDriver;
    return {{}, no_driver ? "the NVIDIA driver is missing or too old" : cudaGetErrorString(status)};
  }
  VisibleGpus gpus;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    const cudaDeviceProp properties = properties_of(ordinal);
    if (properties.major < kOldestArchitecture) {
      return {
          {},
          fmt::format("{} is older than sm_80; CUDA_VISIBLE_DEVICES can hide it", properties.name)};
    }
    gpus.uuids.emplace_back(properties.uuid.bytes, sizeof properties.uuid.bytes);
  }
  return gpus;
}

std::unique_ptr<Device> make_gpu_device(int ordinal, int threads) {
  return std::make_unique<CudaDevice>(ordinal, threads);
}

}  // namespace lockstep
