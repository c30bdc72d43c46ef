#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "lockstep/cluster/world.hpp"
#include "lockstep/device/device.hpp"

namespace lockstep {

/// Sums over ranks in device memory, in order with the device's other work, and fit to be recorded.
/// It takes integers alone: a float sum would change with the rank count.
class Collective {
 public:
  virtual ~Collective() = default;
  [[nodiscard]] virtual std::string name() const = 0;
  virtual void sum(std::span<std::int64_t> values) = 0;
};

/// Defined in kernels/cluster. `shared` says that some ranks have the same GPU.
std::unique_ptr<Collective> make_nccl_collective(const World& world, Device& device, bool shared);

std::string nccl_version();

}  // namespace lockstep
