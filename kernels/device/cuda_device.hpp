#pragma once

#include <cuda_runtime.h>

#include <map>
#include <mutex>
#include <type_traits>

#include "device/memory_pool.hpp"
#include "lockstep/device/device.hpp"

namespace lockstep {

/// Throws, naming the operation, unless `status` is success.
void check(cudaError_t status, const char* operation);

using Event = std::shared_ptr<std::remove_pointer_t<cudaEvent_t>>;
Event make_event();

struct Grid {
  dim3 blocks;
  int threads = 0;
  int shared_bytes = 0;
  /// The percentage of a multiprocessor's memory to use as shared memory and not as cache. Kernels
  /// that ask for the same can run side by side.
  int carveout = cudaSharedmemCarveoutMaxShared;

  bool is_urgent = false;  ///< The kernel's blocks go before those of other streams' kernels.
};

/// The carveout for kernels that do better with a large cache than beside their neighbours.
constexpr int kMostCache = cudaSharedmemCarveoutDefault;

/// The two forms of a kernel that members can share. launch.cuh makes them.
struct MemberKernel {
  const void* alone = nullptr;  ///< The kernel that takes one member's arguments.
  /// The kernel that takes an array of members' arguments in device memory.
  const void* together = nullptr;
};

/// What the code that the driver has loaded for a GPU can do.
struct LoadedCode {
  bool has_wgmma = false;
  /// A kernel may start while the one before it runs: see `await_previous_kernel`.
  bool overlaps_launches = false;
};
/// Finds what the loaded code can do, and refuses a GPU for which the program holds no code.
LoadedCode find_loaded_code(int ordinal);

/// What the streams of one GPU have in common.
struct Gpu {
  explicit Gpu(int number);

  struct KernelState {
    /// The dynamic shared memory that a launch may ask for, beside the kernel's static.
    int most_shared_bytes = 0;
    int carveout = 0;
  };

  int ordinal;
  cudaDeviceProp properties;
  LoadedCode code;
  /// Guards the pools. Freeing waits for the whole GPU, which is not allowed while any stream
  /// captures a graph, so a capture holds it too.
  std::mutex memory_mutex;
  MemoryPool memory;
  MemoryPool pinned;
  std::mutex kernels_mutex;
  std::map<const void*, KernelState> kernels;
};

/// One CUDA stream.
class CudaDevice final : public Device {
 public:
  CudaDevice(std::shared_ptr<Gpu> gpu, int threads, const Device* sibling);
  ~CudaDevice() override;

  [[nodiscard]] bool is_gpu() const override { return true; }
  [[nodiscard]] std::string name() const override { return properties().name; }
  [[nodiscard]] std::unique_ptr<Device> make_stream(int threads) const override;
  void reuse_memory() override;
  [[nodiscard]] std::size_t driver_bytes() const override;
  void wait() override;
  void copy(std::span<std::byte> to, std::span<const std::byte> from) override;
  void send(std::span<std::byte> to, std::span<const std::byte> from) override;
  void clear(std::span<std::byte> bytes) override;
  [[nodiscard]] Work record(std::vector<Work> members) override;
  void enqueue_collective(const Work& work) override;
  void side_by_side(int chains, int turns, const std::function<void(int, int)>& work) override;
  [[nodiscard]] std::shared_ptr<std::byte> pin(std::size_t bytes) override;
  [[nodiscard]] std::unique_ptr<PageFeed> make_feed(std::size_t page_bytes) override;

  /// Returns the stream, and makes this GPU the calling thread's.
  [[nodiscard]] cudaStream_t stream() const;
  [[nodiscard]] const cudaDeviceProp& properties() const { return gpu_->properties; }
  [[nodiscard]] bool has_wgmma() const { return gpu_->code.has_wgmma; }
  /// The number of members that are being recorded together.
  [[nodiscard]] int sharing_members() const { return sharing_members_; }
  /// The multiprocessors that a member's launch should plan for: its share, where members share.
  [[nodiscard]] int units() const {
    return std::max(properties().multiProcessorCount / sharing_members_, 1);
  }

  /// Launches a kernel. `arguments` has a pointer to each of its arguments.
  void launch(const void* kernel, const Grid& grid, void** arguments);
  void launch_member(MemberKernel kernel, const Grid& grid, std::span<const std::byte> arguments);

 private:
  /// One step of a member's recorded work.
  struct Step {
    enum class Kind { kLaunch, kCollective, kFork, kJoin };

    Kind kind = Kind::kLaunch;
    int chain = 0;
    MemberKernel kernel;
    Grid grid;
    std::vector<std::byte> arguments;
    Work collective;
  };
  using Steps = std::vector<Step>;
  class Track;

  [[nodiscard]] std::size_t physically_free() const override;
  void* acquire(std::size_t bytes) override;
  void discard(void* memory) noexcept override;
  void bind() const;
  void upload_staged(std::span<std::byte> to, std::span<const std::byte> from);
  /// Lets the kernel have all the shared memory that there is, and returns how much that is.
  int prepare(const void* kernel, int carveout);

  // The methods that record graphs are defined in recording.cpp.
  Steps list_steps(const Work& work, int sharing_members);
  std::vector<std::vector<Steps>> sort_into_tracks(const std::vector<Work>& members);
  Work capture(const Work& work, std::shared_ptr<void> kept);

  std::shared_ptr<Gpu> gpu_;
  cudaStream_t stream_ = nullptr;
  Steps* listed_ = nullptr;  ///< While it is set, launches are listed there and not started.
  int listed_chain_ = 0;
  int sharing_members_ = 1;
  cudaStream_t branch_ = nullptr;  ///< While it is set, a capture goes on in that stream.
  bool may_overlap_ = true;        ///< The next launch follows one kernel alone.
};

inline CudaDevice& cuda(Device& device) { return dynamic_cast<CudaDevice&>(device); }

}  // namespace lockstep
