#pragma once

#include <mpi.h>

#include "lockstep/cluster/world.hpp"

namespace lockstep {

/// A world's MPI communicators, which last as long as the process: freeing one is collective, and
/// after an error the other ranks may never join in.
class World::Communicators {
 public:
  /// All ranks of `group` must construct it together.
  explicit Communicators(MPI_Comm group) : main_(group) { MPI_Comm_dup(group, &side_); }

  /// The calling thread's communicator.
  [[nodiscard]] MPI_Comm get() const { return is_aside ? side_ : main_; }

  static inline thread_local bool is_aside = false;

 private:
  MPI_Comm main_;
  MPI_Comm side_ = MPI_COMM_NULL;
};

}  // namespace lockstep
