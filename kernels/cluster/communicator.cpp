#include "cluster/communicator.hpp"

#include <fmt/format.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>

#include "lockstep/cluster/signals.hpp"
#include "lockstep/core/waiting.hpp"

namespace lockstep {

Communicator::Communicator(const World& world, bool shared) {
  if (shared) {
    // NCCL refuses two ranks on one GPU, unless it takes them to be on different hosts.
    ::setenv("NCCL_HOSTID", fmt::format("lockstep-rank-{}", world.rank()).c_str(), 1);
    if (world.local_size() >= world.size()) ::setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  }
  const Waiting waiting(Waiting::kStartUp);
  std::vector<ncclUniqueId> id(1);
  if (world.is_root()) check(LOCKSTEP_NCCL(ncclGetUniqueId)(id.data()), "making the NCCL id");
  world.broadcast(id);
  check(LOCKSTEP_NCCL(ncclCommInitRank)(&communicator_, world.size(), id[0], world.rank()),
        "joining NCCL");
  watcher_ =
      std::jthread([this, rank = world.rank()](const std::stop_token& stop) { watch(stop, rank); });
}

/// Polls for NCCL's asynchronous errors. A network's error reaches no call: the GPU just waits for
/// ever.
void Communicator::watch(const std::stop_token& stop, int rank) const {
  constexpr std::chrono::milliseconds kPollEvery{200};
  // A peer that has failed causes one too, and is given the time to say why.
  constexpr std::chrono::seconds kGrace{12};
  const Waiting waiting(Waiting::kNothing);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any alarm;
  const auto is_stopped_within = [&](auto time) {
    return alarm.wait_for(lock, stop, time, [&] { return stop.stop_requested(); });
  };
  for (ncclResult_t error = ncclSuccess; !is_stopped_within(kPollEvery);) {
    LOCKSTEP_NCCL(ncclCommGetAsyncError)(communicator_, &error);
    if (error == ncclSuccess || error == ncclInProgress || is_stopped_within(kGrace)) continue;
    end_process(fmt::format("NCCL has failed: {}: {} (rank {} on {})",
                            LOCKSTEP_NCCL(ncclGetErrorString)(error),
                            LOCKSTEP_NCCL(ncclGetLastError)(communicator_), rank, World::host()));
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): the library is open by now
Communicator::~Communicator() {
  watcher_ = {};
  const Waiting waiting(Waiting::kGpu);
  // After an error the peers may never arrive, and destroying would wait for them.
  if (std::uncaught_exceptions() > 0) {
    LOCKSTEP_NCCL(ncclCommAbort)(communicator_);
  } else {
    LOCKSTEP_NCCL(ncclCommDestroy)(communicator_);
  }
}

}  // namespace lockstep
