#include <algorithm>
#include "cluster/communicator.hpp"
#include "device/cuda_device.hpp"
#include "lockstep/cluster/collective.hpp"
#include "lockstep/core/waiting.hpp"
#include "lockstep/device/buffer.hpp"

namespace lockstep {
namespace {

class NcclCollective final : public Collective {
 public:
  NcclCollective(const World& world, bool shared)
      : communicator_(world, shared), hosts_(world.all_gather(World::host())) {}

  [[nodiscard]] std::string name() const override { return "NCCL"; }
  [[nodiscard]] bool spans_hosts() const override {
    return std::ranges::adjacent_find(hosts_, std::not_equal_to()) != hosts_.end();
  }

 private:
  void exchange(Device& device, std::span<std::int64_t> values) override {
    // It blocks while peers connect, and when the stream is full.
    const Waiting waiting(Waiting::kGpu);
    check(LOCKSTEP_NCCL(ncclAllReduce)(values.data(), values.data(), values.size(), ncclInt64,
                                       ncclSum, communicator_, cuda(device).stream()),
          "NCCL all-reduce");
  }

  Communicator communicator_;
  std::vector<std::string> hosts_;  ///< Each rank's host name.
};

}  // namespace

std::unique_ptr<Collective> make_nccl_collective(const World& world, Device& device, bool shared) {
  auto collective = std::make_unique<NcclCollective>(world, shared);
  // Whatever NCCL has still to set up must not fall into the capture of a graph.
  const Waiting waiting(Waiting::kStartUp);
  const Buffer<std::int64_t> greeting(device, 1);
  collective->sum(device, greeting.span());
  cuda(device).wait();
  return collective;
}

}  // namespace lockstep
