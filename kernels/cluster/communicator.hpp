#pragma once

#include <nccl.h>

#include "lockstep/cluster/world.hpp"

namespace lockstep {

/// Throws, naming the operation, unless `result` is success.
void check(ncclResult_t result, const char* operation);

/// All ranks' GPUs, joined from an id that the root makes. `shared` says that some are the same.
class Communicator {
 public:
  Communicator(const World& world, bool shared);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  operator ncclComm_t() const { return communicator_; }

 private:
  ncclComm_t communicator_ = nullptr;
};

}  // namespace lockstep
