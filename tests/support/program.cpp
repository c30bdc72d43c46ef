#include "support/program.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

namespace lockstep::inline support {

Result Executable::run(const std::string& arguments, int ranks) const {
  const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("lockstep");
  const std::string launcher =
      ranks == 1 ? ""
                 : fmt::format(
                       "NCCL_SOCKET_IFNAME=lo mpirun -np {} "
                       "--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 "
                       "--mca btl self,vader --mca oob_tcp_if_include lo "
                       "--mca orte_tmpdir_base '{}' --mca odls_base_sigkill_timeout 0",
                       ranks, root().string());
  // NOLINTNEXTLINE(bugprone-command-processor)
  const int status = std::system(fmt::format("cd '{}' && {} '{}' {} </dev/null >.out 2>.err",
                                             root().string(), launcher, program.string(), arguments)
                                     .c_str());
  return {WEXITSTATUS(status), read_text(root() / ".out"), read_text(root() / ".err")};
}

Result Executable::must(const std::string& arguments, int ranks) const {
  Result result = run(arguments, ranks);
  if (result.status == 0) return result;
  throw std::runtime_error(
      fmt::format("lockstep {} gave status {}:\n{}", arguments, result.status, result.err));
}

std::string Executable::text(const std::string& path, const std::string& pointer) const {
  const auto summary = nlohmann::json::parse(must("inspect --json " + path).out);
  const auto& value = summary.at(nlohmann::json::json_pointer(pointer));
  return value.is_string() ? value.get<std::string>() : value.dump();
}

double Executable::number(const std::string& path, const std::string& pointer) const {
  return std::stod(text(path, pointer));
}

}  // namespace lockstep::inline support
