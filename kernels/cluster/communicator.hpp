#pragma once

#include <stop_token>
#include <thread>

#include "cluster/nccl_library.hpp"
#include "lockstep/cluster/world.hpp"

namespace lockstep {

/// All ranks' GPUs, joined from an id that the root makes. `shared` says that some are the same.
class Communicator {
 public:
  Communicator(const World& world, bool shared);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  operator ncclComm_t() const { return communicator_; }

 private:
  void watch(const std::stop_token& stop, int rank) const;

  ncclComm_t communicator_ = nullptr;
  std::jthread watcher_;
};

}  // namespace lockstep
