#include "device/cuda_device.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>

#include "device/driver_function.hpp"
#include "lockstep/core/build.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/core/waiting.hpp"
#include "lockstep/device/gpu.hpp"

namespace lockstep {
namespace {

/// The strictest alignment of any kernel's dynamic shared memory.
constexpr std::size_t kSharedUnit = 1024;
constexpr std::size_t kStageBytes = std::size_t{8} << 20;

/// Waits for a stream, before its memory goes to the next owner. An error is for the next wait to
/// report.
void drain(int ordinal, cudaStream_t stream) noexcept {
  const Waiting waiting(Waiting::kGpu);
  cudaSetDevice(ordinal);
  cudaStreamSynchronize(stream);
}

cudaDeviceProp properties_of(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "reading the GPU's properties");
  return properties;
}

/// The runtime gives every MIG instance the UUID of its card. The driver gives each its own.
std::string uuid_of(int ordinal) {
  CUdevice device = 0;
  CUuuid uuid{};
  if (LOCKSTEP_DRIVER(cuDeviceGet)(&device, ordinal) != CUDA_SUCCESS ||
      LOCKSTEP_DRIVER(cuDeviceGetUuid)(&uuid, device) != CUDA_SUCCESS)
    throw std::runtime_error("the driver does not tell the GPU's UUID");
  return fmt::format("{:02x}", fmt::join(std::bit_cast<std::array<std::uint8_t, 16>>(uuid), ""));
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

Gpu::Gpu(int number)
    : ordinal(number),
      properties(properties_of(number)),
      code(find_loaded_code(number)),
      memory(number, MemoryPool::Place::kDevice),
      pinned(number, MemoryPool::Place::kHost) {}

CudaDevice::CudaDevice(std::shared_ptr<Gpu> gpu, int threads, const Device* sibling)
    : Device(threads, sibling), gpu_(std::move(gpu)) {
  bind();
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");
}

CudaDevice::~CudaDevice() {
  cudaSetDevice(gpu_->ordinal);
  cudaStreamDestroy(stream_);
}

std::unique_ptr<Device> CudaDevice::make_stream(int threads) const {
  return std::make_unique<CudaDevice>(gpu_, threads, this);
}

// A thread's first call of CUDA would otherwise leave a context on GPU 0.
void CudaDevice::bind() const {
  thread_local int bound = -1;
  if (std::exchange(bound, gpu_->ordinal) != gpu_->ordinal)
    check(cudaSetDevice(gpu_->ordinal), "binding the GPU");
}

cudaStream_t CudaDevice::stream() const {
  if (listed_ != nullptr) throw std::logic_error("recorded work must be kernels and collectives");
  bind();
  return branch_ != nullptr ? branch_ : stream_;
}

void CudaDevice::reuse_memory() {
  gpu_->memory.keep_blocks();
  gpu_->pinned.keep_blocks();
}

std::size_t CudaDevice::physically_free() const {
  const std::scoped_lock lock(gpu_->memory_mutex);
  return properties().totalGlobalMem - driver_bytes() + gpu_->memory.spare_bytes();
}

std::size_t CudaDevice::driver_bytes() const {
  std::size_t free = 0;
  std::size_t total = 0;
  bind();
  check(cudaMemGetInfo(&free, &total), "asking for the GPU's free memory");
  return total - free;
}

void CudaDevice::copy(std::span<std::byte> to, std::span<const std::byte> from) {
  if (from.empty()) return;
  bind();
  const auto kind_of = [](const void* memory) {
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, memory), "locating memory");
    return attributes.type;
  };
  if (from.size() > kStageBytes && gpu_->pinned.keeps_blocks() &&
      kind_of(to.data()) == cudaMemoryTypeDevice &&
      kind_of(from.data()) == cudaMemoryTypeUnregistered)
    return upload_staged(to, from);
  // A copy to or from pageable memory may itself wait for the work before it.
  const Waiting waiting(Waiting::kGpu);
  check(cudaMemcpyAsync(to.data(), from.data(), from.size(), cudaMemcpyDefault, stream()),
        "copying to or from the GPU");
  check(cudaStreamSynchronize(stream()), "waiting for the GPU");
}

// The driver has taken its own copy of pageable memory when the call returns.
void CudaDevice::send(std::span<std::byte> to, std::span<const std::byte> from) {
  const Waiting waiting(Waiting::kGpu);
  check(cudaMemcpyAsync(to.data(), from.data(), from.size(), cudaMemcpyHostToDevice, stream()),
        "copying to the GPU");
}

/// The driver has one path for pageable memory, and a long copy on it would hold up other
/// threads' short ones. Two pinned stages take turns instead.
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

int CudaDevice::prepare(const void* kernel, int carveout) {
  bind();
  const std::scoped_lock lock(gpu_->kernels_mutex);
  const auto [known, is_new] = gpu_->kernels.try_emplace(kernel);
  Gpu::KernelState& state = known->second;
  if (is_new) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
    // A ceiling that never changes, since one kernel may stand in a graph at several sizes.
    state.most_shared_bytes = static_cast<int>(properties().sharedMemPerBlockOptin -
                                               round_up(attributes.sharedSizeBytes, kSharedUnit));
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               state.most_shared_bytes),
          "reserving shared memory");
  }
  if (std::exchange(state.carveout, carveout) != carveout || is_new) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, carveout),
          "sizing the cache");
  }
  return state.most_shared_bytes;
}

void CudaDevice::launch(const void* kernel, const Grid& grid, void** arguments) {
  if (grid.blocks.x == 0) return;
  // A block that starts early holds its multiprocessor, which another group of members could use.
  const bool overlaps =
      std::exchange(may_overlap_, true) && gpu_->code.overlaps_launches && grid.blocks.z == 1;
  std::array<cudaLaunchAttribute, 2> attributes{};
  attributes[0].id = cudaLaunchAttributePriority;
  attributes[0].val.priority = grid.is_urgent ? -1 : 0;
  attributes[1].id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attributes[1].val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{.gridDim = grid.blocks,
                                  .blockDim = dim3(grid.threads),
                                  .dynamicSmemBytes = static_cast<std::size_t>(grid.shared_bytes),
                                  .stream = stream(),
                                  .attrs = attributes.data(),
                                  .numAttrs = overlaps ? 2U : 1U};
  prepare(kernel, grid.carveout);
  check(cudaLaunchKernelExC(&config, kernel, arguments), "launching a kernel");
}

std::shared_ptr<std::byte> CudaDevice::pin(std::size_t bytes) {
  bind();
  const std::scoped_lock lock(gpu_->memory_mutex);
  void* memory = gpu_->pinned.take(bytes);
  if (memory == nullptr)
    throw OutOfRoom(
        fmt::format("the run does not fit: {} of host memory cannot be pinned", bytes_text(bytes)));
  return {static_cast<std::byte*>(memory), [this](void* pinned) {
            drain(gpu_->ordinal, stream_);
            const std::scoped_lock again(gpu_->memory_mutex);
            gpu_->pinned.give_back(pinned);
          }};
}

void* CudaDevice::acquire(std::size_t bytes) {
  bind();
  const std::scoped_lock lock(gpu_->memory_mutex);
  return gpu_->memory.take(bytes);
}

void CudaDevice::discard(void* memory) noexcept {
  drain(gpu_->ordinal, stream_);
  const std::scoped_lock lock(gpu_->memory_mutex);
  gpu_->memory.give_back(memory);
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
    if (10 * properties.major + properties.minor < kOldestGpu) {
      return {
          {},
          fmt::format(
              "{} is older than sm_{}, where this build begins; CUDA_VISIBLE_DEVICES can hide it",
              properties.name, kOldestGpu)};
    }
    gpus.uuids.push_back(uuid_of(ordinal));
    gpus.architectures.push_back(fmt::format("sm_{}{}", properties.major, properties.minor));
  }
  return gpus;
}

std::unique_ptr<Device> make_gpu_device(int ordinal, int threads) {
  return std::make_unique<CudaDevice>(std::make_shared<Gpu>(ordinal), threads, nullptr);
}

}  // namespace lockstep
