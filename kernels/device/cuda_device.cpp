#include "device/cuda_device.hpp"

#include <fmt/format.h>

#include <boost/algorithm/hex.hpp>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/core/waiting.hpp"
#include "lockstep/device/gpu.hpp"

namespace lockstep {
namespace {

constexpr int kOldestArchitecture = 8;  // The first with bf16 tensor cores.

constexpr std::size_t kStageBytes = std::size_t{8} << 20;

thread_local bool is_aside = false;

/// Before memory goes to its next owner. An error is for the next wait to report.
void drain(cudaStream_t stream) noexcept {
  const Waiting waiting(Waiting::kGpu);
  cudaStreamSynchronize(stream);
}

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

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  return {event, cudaEventDestroy};
}

CudaDevice::CudaDevice(int ordinal, int threads)
    : Device(threads),
      ordinal_(ordinal),
      properties_(properties_of(ordinal)),
      memory_(ordinal, MemoryPool::Place::kDevice),
      pinned_(ordinal, MemoryPool::Place::kHost) {
  check(cudaSetDevice(ordinal), "binding the GPU");
  for (cudaStream_t* stream : {&stream_, &side_stream_})
    check(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking), "creating a stream");
}

CudaDevice::~CudaDevice() {
  cudaStreamDestroy(stream_);
  cudaStreamDestroy(side_stream_);
}

cudaStream_t CudaDevice::stream() const { return is_aside ? side_stream_ : stream_; }

void CudaDevice::aside(const Work& work) {
  check(cudaSetDevice(ordinal_), "binding the GPU");
  is_aside = true;
  work();
  wait();
}

void CudaDevice::reuse_memory() {
  memory_.keep_blocks();
  pinned_.keep_blocks();
}

std::size_t CudaDevice::physically_free() const {
  return properties_.totalGlobalMem - driver_bytes() + memory_.spare_bytes();
}

std::size_t CudaDevice::driver_bytes() const {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the GPU's free memory");
  return total - free;
}

void CudaDevice::copy(std::span<std::byte> to, std::span<const std::byte> from) {
  if (from.empty()) return;
  cudaPointerAttributes target{};
  if (is_aside && from.size() > kStageBytes)
    check(cudaPointerGetAttributes(&target, to.data()), "locating memory");
  if (target.type == cudaMemoryTypeDevice) return upload_staged(to, from);
  // A copy to or from pageable memory may itself wait for the work before it.
  const Waiting waiting(Waiting::kGpu);
  check(cudaMemcpyAsync(to.data(), from.data(), from.size(), cudaMemcpyDefault, stream()),
        "copying to or from the GPU");
  check(cudaStreamSynchronize(stream()), "waiting for the GPU");
}

/// The driver has one path for pageable memory, and a long copy on it would hold up the other
/// thread's short ones. Two pinned stages take turns instead.
void CudaDevice::upload_staged(std::span<std::byte> to, std::span<const std::byte> from) {
  const std::shared_ptr<std::byte> stages = pin(2 * kStageBytes);
  const std::array emptied{make_event(), make_event()};
  for (std::size_t done = 0, turn = 0; done < from.size(); done += kStageBytes, turn ^= 1) {
    const auto piece = from.subspan(done, std::min(kStageBytes, from.size() - done));
    std::byte* stage = stages.get() + turn * kStageBytes;
    check(cudaEventSynchronize(emptied.at(turn).get()), "waiting for a copy");
    std::ranges::copy(piece, stage);
    check(cudaMemcpyAsync(&to[done], stage, piece.size(), cudaMemcpyHostToDevice, stream()),
          "copying to the GPU");
    check(cudaEventRecord(emptied.at(turn).get(), stream()), "marking a copy");
  }
  wait();
}

void CudaDevice::clear(std::span<std::byte> bytes) {
  check(cudaMemsetAsync(bytes.data(), 0, bytes.size(), stream()), "clearing GPU memory");
}

void CudaDevice::wait() {
  const Waiting waiting(Waiting::kGpu);
  check(cudaStreamSynchronize(stream()), "waiting for the GPU");
}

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
  void* memory = pinned_.take(bytes);
  if (memory == nullptr)
    throw OutOfRoom(
        fmt::format("the run does not fit: {} of host memory cannot be pinned", bytes_text(bytes)));
  return {static_cast<std::byte*>(memory), [this](void* pinned) {
            drain(stream());
            pinned_.give_back(pinned);
          }};
}

void* CudaDevice::acquire(std::size_t bytes) { return memory_.take(bytes); }

void CudaDevice::discard(void* memory) noexcept {
  drain(stream());
  memory_.give_back(memory);
}

std::string cuda_versions() {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  const auto dotted = [](int version) {
    return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
  };
  return fmt::format("CUDA {}, {}", dotted(CUDART_VERSION),
                     driver > 0 ? "driver for " + dotted(driver) : "no driver");
}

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
    boost::algorithm::hex_lower(properties.uuid.bytes,
                                std::back_inserter(gpus.uuids.emplace_back()));
  }
  return gpus;
}

std::unique_ptr<Device> make_gpu_device(int ordinal, int threads) {
  return std::make_unique<CudaDevice>(ordinal, threads);
}

}  // namespace lockstep
