#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "lockstep/cluster/world.hpp"
#include "lockstep/device/device.hpp"

namespace lockstep {

/// Sums over ranks in device memory, in order with a stream's other work, and fit to be recorded.
/// It takes integers alone: a float sum would change with the rank count. One thread at a time may
/// use it.
class Collective {
 public:
  virtual ~Collective() = default;
  [[nodiscard]] virtual std::string name() const = 0;

  /// False for a lone rank, which has nothing to exchange.
  [[nodiscard]] virtual bool is_shared() const { return true; }

  [[nodiscard]] virtual bool spans_hosts() const { return false; }

  void sum(Device& device, std::span<std::int64_t> values) {
    ++traffic_[values.size_bytes()];
    if (is_shared())
      device.enqueue_collective([this, &device, values] { exchange(device, values); });
  }

  /// How many sums there were of each size in bytes. A recorded one counts once.
  using Traffic = std::map<std::size_t, std::int64_t>;
  /// Returns the traffic since the last call, and starts counting afresh.
  Traffic take_traffic() { return std::exchange(traffic_, {}); }

 private:
  virtual void exchange(Device& device, std::span<std::int64_t> values) = 0;

  Traffic traffic_;
};

/// Defined in kernels/cluster. `shared` says that some ranks have the same GPU.
std::unique_ptr<Collective> make_nccl_collective(const World& world, Device& device, bool shared);

std::string nccl_version();

}  // namespace lockstep
