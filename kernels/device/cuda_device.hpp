#pragma once

#include <cuda_runtime_api.h>

#include "lockstep/device/device.hpp"

namespace lockstep {

/// Throws, naming the operation, unless `status` is success.
void check(cudaError_t status, const char* operation);

class CudaDevice final : public Device {
 public:
  CudaDevice(int ordinal, int threads);
  ~CudaDevice() override;

  [[nodiscard]] bool is_gpu() const override { return true; }
  [[nodiscard]] std::string name() const override { return properties_.name; }
  [[nodiscard]] std::size_t free_bytes() const override;
  void copy(std::span<std::byte> to, std::span<const std::byte> from) override;
  void clear(std::span<std::byte> bytes) override;
  [[nodiscard]] Work record(Work work) override;

  void wait();
  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  [[nodiscard]] const cudaDeviceProp& properties() const { return properties_; }
  [[nodiscard]] bool is_hopper() const { return properties_.major == 9; }

 private:
  void* acquire(std::size_t bytes) override;
  void discard(void* memory) noexcept override;

  cudaDeviceProp properties_{};
  cudaStream_t stream_ = nullptr;
};

inline CudaDevice& cuda(Device& device) { return dynamic_cast<CudaDevice&>(device); }

}  // namespace lockstep
