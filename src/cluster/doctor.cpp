#include "lockstep/cluster/doctor.hpp"

#include <fmt/format.h>

#include "lockstep/cluster/binding.hpp"
#include "lockstep/cluster/exchange_check.hpp"
#include "lockstep/cluster/launcher.hpp"
#include "lockstep/core/build.hpp"
#include "lockstep/device/gpu.hpp"
#include "lockstep/device/host.hpp"

namespace lockstep {
namespace {

constexpr double kSecondsForEachSize = 0.1;
constexpr int kMostRepeats = 200;

void list_ranks(const World& world, const Diagnosis::Rank& own, Diagnosis& diagnosis) {
  using Rank = Diagnosis::Rank;
  diagnosis.ranks.resize(world.size());
  for (const auto field :
       {&Rank::host, &Rank::device, &Rank::uuid, &Rank::memory, &Rank::libraries}) {
    for (int rank = 0; const std::string& text : world.all_gather(own.*field))
      diagnosis.ranks[rank++].*field = text;
  }
}

/// Times an all-reduce of `bytes`. The slowest rank's time counts.
Diagnosis::Timing time_sum(const World& world, Fabric& fabric, std::size_t bytes) {
  const auto seconds_each = [&](int repeats) {
    world.barrier();
    std::array seconds{fabric.time_sums(bytes / sizeof(std::int64_t), repeats) / repeats};
    world.maximum(seconds);
    return std::max(seconds[0], 1e-9);
  };
  seconds_each(1);
  const double seconds = seconds_each(
      static_cast<int>(std::clamp<double>(kSecondsForEachSize / seconds_each(1), 1, kMostRepeats)));
  const double ranks = world.size();
  return {bytes, 1e6 * seconds,
          2 * (ranks - 1) / ranks * static_cast<double>(bytes) / seconds / 1e9};
}

void examine(const World& world, Fabric& fabric, const DoctorSettings& settings,
             Diagnosis& diagnosis) {
  diagnosis.collectives = fabric.name();
  diagnosis.entries = fabric.entries();
  for (const ElementType& type : fabric.types()) diagnosis.types.emplace_back(type.name);
  std::string first_wrong;
  for (std::size_t memory = 0; memory < diagnosis.entries.size(); ++memory) {
    const std::vector<Exchange> exchanges = all_exchanges(fabric, memory, world.size());
    const auto wrong =
        check_exchanges(world, fabric, exchanges, settings.corrupt_rank == world.rank());
    if (first_wrong.empty()) first_wrong = wrong.value_or("");
    diagnosis.checks += exchanges.size();
  }
  for (const std::string& wrong : world.all_gather(first_wrong)) {
    if (!wrong.empty()) diagnosis.faults.push_back(wrong);
  }
  for (std::size_t bytes = 8; bytes <= settings.max_size.count && world.size() > 1;
       bytes *= bytes < 32'768 ? 64 : 4) {
    diagnosis.timings.push_back(time_sum(world, fabric, bytes));
  }
}

}  // namespace

Diagnosis diagnose(const World& world, const DoctorSettings& settings,
                   const std::string& libraries) {
  World::set_timeout(settings.backend.timeout);
  Diagnosis diagnosis;
  if (const auto fault = launch_fault(world.size())) diagnosis.faults.push_back(*fault);
  const GpuChoice choice = choose_gpu(world, settings.backend.device != "cpu");
  const GpuClaim& own = choice.claims[world.rank()];
  Binding binding = Binding::kCpu;
  try {
    if (settings.backend.device != "cpu")
      binding = decide_binding(choice.claims, settings.backend.device == "cuda",
                               settings.backend.share_gpu);
  } catch (const InputError& error) {
    diagnosis.faults.emplace_back(error.what());
  }
  Diagnosis::Rank rank{
      own.host, own.why_none.empty() ? "CPU" : "no GPU: " + own.why_none, own.uuid,
      bytes_text(host_bytes()) + " on the host",
      fmt::format("Lockstep {}, {}, {}", kVersion, World::mpi_version(), libraries)};
  std::unique_ptr<Device> gpu;
  std::unique_ptr<Fabric> fabric = make_mpi_fabric(world);
  if constexpr (kCudaBuilt) {
    if (!own.uuid.empty()) {
      gpu = make_gpu_device(choice.ordinal, 1);
      rank.device = gpu->name();
      rank.memory =
          fmt::format("{} free on the GPU, {}", bytes_text(gpu->free_bytes()), rank.memory);
      rank.libraries += fmt::format(", {}, {}", cuda_versions(), nccl_version());
    }
    if (binding != Binding::kCpu)
      fabric = make_nccl_fabric(world, *gpu, binding == Binding::kSharedGpus);
  }
  list_ranks(world, rank, diagnosis);
  examine(world, *fabric, settings, diagnosis);
  return diagnosis;
}

}  // namespace lockstep
