#include "lockstep/cli/dispatch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>

#include <cstdlib>
#include "lockstep/cli/commands.hpp"
#include "lockstep/cli/standard_output.hpp"
#include "lockstep/cluster/launcher.hpp"
#include "lockstep/cluster/signals.hpp"
#include "lockstep/config/unused.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/report/version.hpp"

namespace lockstep {
namespace {

std::string overview() {
  std::string text = "usage: lockstep COMMAND ...\n\n";
  for (const Command& command : commands())
    text += fmt::format("  {:<14}{}\n", command.name, command.purpose);
  return text + "\n`lockstep COMMAND --help` lists a command's flags.";
}

const Command* find_command(std::span<const std::string> words) {
  const auto found = std::ranges::find(commands(), words.empty() ? "" : words[0], &Command::name);
  return found != commands().end() ? &*found : nullptr;
}

void call(const World& world, const Command& command, std::span<const std::string> words) {
  CommandSettings settings;
  const SettingTable table = command.table(settings);
  const std::string usage = fmt::format("usage: lockstep {} {}", command.name, command.usage);
  const std::string flags = describe_flags(table, command.trains());
  const Arguments arguments = parse_arguments(words, table, command.trains());
  if (arguments.help) {
    if (world.is_root()) print_result(fmt::format("{}\n\n{}", usage, flags));
    return;
  }
  const auto count = std::ssize(arguments.operands);
  if (count < command.operands.begin) throw InputError(usage);
  if (count >= command.operands.end)
    throw InputError(
        fmt::format("{} was not expected; {}", quote(arguments.operands.back()), usage));
  const bool minds_launch = command.uses_ranks() ? command.trains() : !has_peers();
  if (const auto fault = launch_fault(world.size()); fault && world.is_root() && minds_launch)
    warn(std::array{*fault});
  if (world.is_root() && std::getenv("LOCKSTEP_STOP_WITH_STDIN") != nullptr) stop_at_end_of_input();
  command.run({world, settings, arguments});
}

void run_command(const World& world, std::span<const std::string> words) {
  if (const Command* command = find_command(words)) return call(world, *command, words.subspan(1));
  if (words.empty()) throw InputError("a command is needed\n" + overview());
  const std::string& name = words[0];
  if (name == "--help" || name == "-h" || name == "help" || name == "--version") {
    if (world.is_root()) print_result((name == "--version" ? version_text() : overview()) + "\n");
    return;
  }
  std::vector<std::string> names;
  for (const Command& command : commands()) names.emplace_back(command.name);
  throw InputError(
      fmt::format("unknown command {}{}\n{}", quote(name), did_you_mean(name, names), overview()));
}

}  // namespace

int run_program(std::span<const std::string> words) {
  const Command* command = find_command(words);
  const bool uses_ranks = command != nullptr && command->uses_ranks();
  if (!uses_ranks && is_later_rank()) return kDone;
  if (!uses_ranks) restore_standard_output();
  // A file that grows past its limit is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  clean_up_on_signals();
  if (command != nullptr && command->trains()) catch_stop_signals();
  // A rank can start MPI only once, so a lone one trains without it. `doctor` is there to try it.
  const bool starts_mpi = uses_ranks && (command->trains() ? has_peers() : is_launched());
  return World::run(starts_mpi, [&](const World& world) { run_command(world, words); });
}

}  // namespace lockstep
