#include <fmt/core.h>
#include <nccl.h>

#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <vector>

#include "device/cuda_device.hpp"
#include "lockstep/cluster/collective.hpp"
#include "lockstep/device/buffer.hpp"

namespace lockstep {
namespace {

void check(ncclResult_t result, const char* operation) {
  if (result == ncclSuccess) return;
  throw std::runtime_error(
      fmt::format("{}: {} (NCCL_DEBUG=WARN tells more)", operation, ncclGetErrorString(result)));
}

/// NCCL refuses two ranks on one GPU, unless it takes them to be on different hosts.
void pose_as_separate_host(const World& world) {
  ::setenv("NCCL_HOSTID", fmt::format("lockstep-rank-{}", world.rank()).c_str(), 1);
  if (world.local_size() == world.size()) ::setenv("NCCL_SOCKET_IFNAME", "lo", 0);
}

class NcclCollective final : public Collective {
 public:
  NcclCollective(const World& world, CudaDevice& device) : device_(device) {
    std::vector<ncclUniqueId> id(1);
    if (world.is_root()) check(ncclGetUniqueId(id.data()), "making the NCCL id");
    world.broadcast(id);
    check(ncclCommInitRank(&communicator_, world.size(), id[0], world.rank()), "joining NCCL");
  }
  NcclCollective(const NcclCollective&) = delete;
  NcclCollective& operator=(const NcclCollective&) = delete;

  ~NcclCollective() override {
    // After an error the peers may never arrive, and destroying would wait for them.
    if (std::uncaught_exceptions() > 0) {
      ncclCommAbort(communicator_);
    } else {
      ncclCommDestroy(communicator_);
    }
  }

  [[nodiscard]] std::string name() const override { return "NCCL"; }

  void sum(std::span<std::int64_t> values) override {
    check(ncclAllReduce(values.data(), values.data(), values.size(), ncclInt64, ncclSum,
                        communicator_, device_.stream()),
          "NCCL all-reduce");
  }

 private:
  CudaDevice& device_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

std::unique_ptr<Collective> make_nccl_collective(const World& world, Device& device, bool shared) {
  if (shared) pose_as_separate_host(world);
  auto collective = std::make_unique<NcclCollective>(world, cuda(device));
  // Peers connect at their first collective, which is best kept out of a graph capture.
  const Buffer<std::int64_t> greeting(device, 1);
  collective->sum(greeting.span());
  cuda(device).wait();
  return collective;
}

}  // namespace lockstep
