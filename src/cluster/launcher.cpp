#include "lockstep/cluster/launcher.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <span>
#include "lockstep/core/text.hpp"

namespace lockstep {
namespace {

constexpr std::array kRankVariables{"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
/// The steps of srun that mpirun starts are of its own daemons, so its count comes first.
constexpr std::array kSizeVariables{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};

/// The first of these variables that is set, or null.
const char* first_set(std::span<const char* const> names) {
  const auto found =
      std::ranges::find_if(names, [](const char* name) { return std::getenv(name) != nullptr; });
  return found != names.end() ? *found : nullptr;
}

std::optional<std::int64_t> number_in(const char* variable) {
  const char* text = variable != nullptr ? std::getenv(variable) : nullptr;
  return text != nullptr ? parse_integer(text) : std::nullopt;
}

bool parent_has(const char* variable) {
  std::ifstream entries(fmt::format("/proc/{}/environ", ::getppid()));
  for (std::string entry; std::getline(entries, entry, '\0');) {
    if (entry == fmt::format("{}={}", variable, number_in(variable).value_or(0))) return true;
  }
  return false;
}

}  // namespace

bool is_launched() { return first_set(kRankVariables) != nullptr; }

bool has_peers() { return is_launched() && number_in(first_set(kSizeVariables)) != 1; }

// A shell may hand its process over to its last command. Open MPI tells what it started.
bool is_later_rank() {
  const char* variable = first_set(kRankVariables);
  const char* started = std::getenv("OMPI_COMMAND");
  return number_in(variable) > 0 && !parent_has(variable) &&
         (started == nullptr ||
          std::filesystem::path(started).filename() == program_invocation_short_name);
}

std::optional<std::string> launch_fault(int joined) {
  const std::int64_t started = number_in(first_set(kSizeVariables)).value_or(0);
  if (started <= joined) return std::nullopt;
  const bool is_of_srun =
      number_in("SLURM_STEP_NUM_TASKS") == started && !number_in("OMPI_COMM_WORLD_SIZE");
  return fmt::format(
      "{} started {} tasks, but MPI has joined {}, so each works on its own; start them with {}",
      is_of_srun ? "srun" : "the launcher", started, joined,
      is_of_srun ? "srun --mpi=pmix" : "the mpirun of the MPI that `lockstep --version` names");
}

}  // namespace lockstep
