#include "lockstep/report/diagnosis.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "lockstep/store/run_folder.hpp"

namespace lockstep {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Diagnosis::Rank, host, device, uuid, memory, libraries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Diagnosis::Timing, bytes, microseconds, bus_gigabytes_per_second)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Diagnosis, ranks, collectives, types, entries, checks, timings,
                                   faults)

std::string diagnosis_json(const Diagnosis& diagnosis) {
  nlohmann::json json = diagnosis;
  json["ok"] = diagnosis.faults.empty();
  return json_text(json, 2) + "\n";
}

std::string diagnosis_text(const Diagnosis& diagnosis) {
  std::string out;
  for (int index = 0; const Diagnosis::Rank& rank : diagnosis.ranks) {
    out += fmt::format("rank {} on {}: {}{}; {}\n  {}\n", index++, rank.host, rank.device,
                       rank.uuid.empty() ? "" : " " + rank.uuid, rank.memory, rank.libraries);
  }
  if (diagnosis.checks == 0) {
    out += "One rank without a launcher or a GPU has no collectives to check.\n";
  } else {
    out += fmt::format("{}: {} collectives checked, of {}; in {} memory\n", diagnosis.collectives,
                       diagnosis.checks, fmt::join(diagnosis.types, ", "),
                       fmt::join(diagnosis.entries, ", "));
  }
  if (!diagnosis.timings.empty())
    out += fmt::format("{:>12}{:>14}{:>12}\n", "all-reduce", "microseconds", "bus GB/s");
  for (const Diagnosis::Timing& timing : diagnosis.timings) {
    out += fmt::format("{:>12}{:>14.1f}{:>12.2f}\n", bytes_text(timing.bytes), timing.microseconds,
                       timing.bus_gigabytes_per_second);
  }
  for (const std::string& fault : diagnosis.faults) out += fmt::format("fault: {}\n", fault);
  return out + (diagnosis.faults.empty() ? "No faults.\n" : "");
}

}  // namespace lockstep
