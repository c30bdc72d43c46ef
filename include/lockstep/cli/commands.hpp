#pragma once

#include <span>
#include <string_view>

#include "lockstep/cli/arguments.hpp"
#include "lockstep/cluster/world.hpp"
#include "lockstep/config/settings.hpp"

namespace lockstep {

/// The fields of every command. One command's table binds its own.
struct CommandSettings {
  TrainSettings train;
  ImportSettings import;
  SynthSettings synth;
  BacktestSettings backtest;
  CompareSettings compare;
  PredictSettings predict;
  ExportSettings exported;
  DoctorSettings doctor;
  std::string output;
  bool json = false;
  std::string format = "markdown";
};

/// A command's arguments, parsed.
struct Call {
  const World& world;
  const CommandSettings& settings;
  Arguments arguments;
};

struct Command {
  std::string_view name;
  std::string_view usage;
  std::string_view purpose;
  Range operands;  ///< The range of how many operands the command takes.
  SettingTable (*table)(CommandSettings&);
  void (*run)(const Call&);

  /// Whether a launcher's ranks run the command together. Any other command starts no MPI.
  [[nodiscard]] bool uses_ranks() const { return trains() || name == "doctor"; }
  /// Whether the command trains. It then takes `--config`, and a signal stops it at a checkpoint.
  [[nodiscard]] bool trains() const { return name == "train" || name == "walk-forward"; }
};

std::span<const Command> commands();

}  // namespace lockstep
