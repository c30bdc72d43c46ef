#pragma once

#include <cuda_runtime_api.h>

#include <type_traits>

#include "device/memory_pool.hpp"
#include "lockstep/device/device.hpp"

namespace lockstep {

/// Throws, naming the operation, unless `status` is success.
void check(cudaError_t status, const char* operation);

using Event = std::shared_ptr<std::remove_pointer_t<cudaEvent_t>>;
Event make_event();

class CudaDevice final : public Device {
 public:
  CudaDevice(int ordinal, int threads);
  ~CudaDevice() override;

  [[nodiscard]] bool is_gpu() const override { return true; }
  [[nodiscard]] std::string name() const override { return properties_.name; }
  void reuse_memory() override;
  [[nodiscard]] std::size_t driver_bytes() const override;
  void aside(const Work& work) override;
  void wait() override;
  void copy(std::span<std::byte> to, std::span<const std::byte> from) override;
  void clear(std::span<std::byte> bytes) override;
  [[nodiscard]] Work record(Work work) override;
  [[nodiscard]] std::shared_ptr<std::byte> pin(std::size_t bytes) override;
  [[nodiscard]] std::unique_ptr<PageFeed> make_feed(std::size_t page_bytes) override;

  /// The calling thread's.
  [[nodiscard]] cudaStream_t stream() const;
  [[nodiscard]] const cudaDeviceProp& properties() const { return properties_; }
  [[nodiscard]] bool is_hopper() const { return properties_.major == 9; }

 private:
  [[nodiscard]] std::size_t physically_free() const override;
  void* acquire(std::size_t bytes) override;
  void discard(void* memory) noexcept override;

  void upload_staged(std::span<std::byte> to, std::span<const std::byte> from);

  int ordinal_;
  cudaDeviceProp properties_{};
  cudaStream_t stream_ = nullptr;
  cudaStream_t side_stream_ = nullptr;
  MemoryPool memory_;
  MemoryPool pinned_;
};

inline CudaDevice& cuda(Device& device) { return dynamic_cast<CudaDevice&>(device); }

}  // namespace lockstep
