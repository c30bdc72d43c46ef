#include "cluster/communicator.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "lockstep/cluster/collective.hpp"
#include "lockstep/core/waiting.hpp"

namespace lockstep {

void check(ncclResult_t result, const char* operation) {
  if (result == ncclSuccess) return;
  throw std::runtime_error(
      fmt::format("{}: {} (NCCL_DEBUG=WARN tells more)", operation, ncclGetErrorString(result)));
}

std::string nccl_version() {
  int version = 0;
  ncclGetVersion(&version);
  return fmt::format("NCCL {}.{}.{}", version / 10'000, version / 100 % 100, version % 100);
}

Communicator::Communicator(const World& world, bool shared) {
  if (shared) {
    // NCCL refuses two ranks on one GPU, unless it takes them to be on different hosts.
    ::setenv("NCCL_HOSTID", fmt::format("lockstep-rank-{}", world.rank()).c_str(), 1);
    if (world.local_size() == world.size()) ::setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  }
  std::vector<ncclUniqueId> id(1);
  if (world.is_root()) check(ncclGetUniqueId(id.data()), "making the NCCL id");
  world.broadcast(id);
  const Waiting waiting(Waiting::kGpu);
  check(ncclCommInitRank(&communicator_, world.size(), id[0], world.rank()), "joining NCCL");
}

Communicator::~Communicator() {
  const Waiting waiting(Waiting::kGpu);
  // After an error the peers may never arrive, and destroying would wait for them.
  if (std::uncaught_exceptions() > 0) {
    ncclCommAbort(communicator_);
  } else {
    ncclCommDestroy(communicator_);
  }
}

}  // namespace lockstep
