#include "cluster/nccl_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>

#include "lockstep/cluster/collective.hpp"
#include "lockstep/core/error.hpp"

namespace lockstep {
namespace {

std::string dotted(int version) {
  // Before 2.9 the minor version had one digit.
  const int major = version < 10'000 ? 1000 : 10'000;
  return fmt::format("NCCL {}.{}.{}", version / major, version % major / 100, version % 100);
}

void* open_nccl() {
  // These calls leave what a user has set. Peers connect as they join, and not inside a graph's
  // capture.
  ::setenv("NCCL_RUNTIME_CONNECT", "0", 0);
  // Registering needs each buffer at the same offset on every rank, which our pool does not give.
  ::setenv("NCCL_GRAPH_REGISTER", "0", 0);
  void* library = ::dlopen("libnccl.so.2", RTLD_NOW);
  if (library == nullptr)
    throw InputError(
        fmt::format("GPUs that share a model need NCCL 2.19 or later: {}; install it, or add its "
                    "folder to LD_LIBRARY_PATH",
                    ::dlerror()));
  int version = 0;
  if (void* ask = ::dlsym(library, "ncclGetVersion"))
    reinterpret_cast<decltype(&ncclGetVersion)>(ask)(&version);
  if (version < kOldestNccl)
    throw InputError(dotted(version) + " is too old: Lockstep needs 2.19 or later");
  return library;
}

}  // namespace

void* find_in_nccl(const char* name) {
  static void* const library = open_nccl();
  if (void* function = ::dlsym(library, name)) return function;
  throw std::runtime_error(fmt::format("NCCL lacks {}", name));
}

void check(ncclResult_t result, const char* operation) {
  if (result == ncclSuccess) return;
  throw std::runtime_error(fmt::format("{}: {} (NCCL_DEBUG=WARN tells more)", operation,
                                       LOCKSTEP_NCCL(ncclGetErrorString)(result)));
}

int loaded_nccl_version() {
  int version = 0;
  LOCKSTEP_NCCL(ncclGetVersion)(&version);
  return version;
}

std::string nccl_version() try { return dotted(loaded_nccl_version()); } catch (const InputError&) {
  return "no NCCL of 2.19 or later";
}

}  // namespace lockstep
