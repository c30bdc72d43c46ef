#include "lockstep/study/agreement.hpp"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "lockstep/core/hash.hpp"

namespace lockstep {

void check_ranks_agree(const World& world, const TrainSettings& settings, const Dataset& data) {
  if (world.size() == 1) return;
  std::ostringstream program;
  program << std::ifstream("/proc/self/exe", std::ios::binary).rdbuf();
  world.require_agreement(
      "their build of Lockstep",
      fmt::format("{:016x}", hash_bytes(std::as_bytes(std::span(program.view())), 0)));
  SettingValues values = stored_values(settings);
  values.erase("data");
  values["stop-after"] = std::to_string(settings.stop_after);
  values["at-once"] = std::to_string(settings.at_once);
  values["distribute"] = settings.distribute;
  values["team-size"] = std::to_string(settings.team_size);
  // The learner comes first, since it decides which other settings there are.
  world.require_agreement("--algo", settings.algo);
  for (const auto& [name, value] : values) world.require_agreement("--" + name, value);
  world.require_agreement("the checksum of " + data.name(),
                          fmt::format("{:016x}", data.checksum()));
}

void check_files_agree(const World& world, const MarketSettings& market) {
  if (world.size() == 1) return;
  const auto check = [&](std::string_view flag, const std::string& file, std::uint64_t hash) {
    world.require_agreement(fmt::format("the contents of --{} {}", flag, file),
                            fmt::format("{:016x}", hash));
  };
  const SymbolTables& tables = *market.tables;
  check("costs", market.costs, tables.hash_costs(market.margined));
  check("cash-rate", market.cash_rate, tables.hash_cash_rates());
  check("bounds", market.portfolio.optimiser.bounds, tables.hash_bounds());
  check("benchmark-weights", market.portfolio.benchmark_weights, tables.hash_benchmark_weights());
  for (const auto& [file, groups] : tables.groups) check("groups", file, tables.hash_groups(file));
}

}  // namespace lockstep
