#pragma once

#include <mpi.h>

#include <atomic>
#include <thread>

#include "lockstep/cluster/stall_detector.hpp"
#include "lockstep/cluster/world.hpp"

namespace lockstep {

/// A thread on each rank that trades pulses with the root's, and ends the process when the job is
/// stuck. It exits without unwinding, since MPI and NCCL would wait for the missing rank again.
class Watchdog {
 public:
  /// All ranks of `world` must make their watchdogs together.
  explicit Watchdog(const World& world);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  static inline std::atomic<double> timeout = World::kUsualTimeout;

 private:
  struct Peer {
    int rank = 0;
    Waiting::State sent = {};
    MPI_Request sending = MPI_REQUEST_NULL;
  };

  void watch(const std::stop_token& stop);
  void trade_pulses(const Waiting::State& own, double now);

  int rank_;
  StallDetector detector_;
  std::vector<Peer> peers_;
  MPI_Comm pulses_ = MPI_COMM_NULL;
  std::jthread thread_;
};

}  // namespace lockstep
