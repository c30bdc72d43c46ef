// NCCL is loaded at its first use, so that one build also starts where there is none.
#pragma once

#include <nccl.h>

#include <string>

namespace lockstep {

/// The first version of NCCL with `ncclMemAlloc` and `ncclCommRegister`.
inline constexpr int kOldestNccl = NCCL_VERSION(2, 19, 0);
static_assert(NCCL_VERSION_CODE >= kOldestNccl, "Lockstep needs NCCL 2.19 or later");

/// The address of a function in NCCL. Throws where NCCL is missing or too old.
void* find_in_nccl(const char* name);

/// Throws, naming the operation, unless `result` is success.
void check(ncclResult_t result, const char* operation);

/// The loaded library's version, as NCCL_VERSION counts.
int loaded_nccl_version();

}  // namespace lockstep

/// One of NCCL's functions, to be called.
#define LOCKSTEP_NCCL(name) (reinterpret_cast<decltype(&(name))>(::lockstep::find_in_nccl(#name)))
