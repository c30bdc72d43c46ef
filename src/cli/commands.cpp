#include "lockstep/cli/commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <nlohmann/json.hpp>

#include "lockstep/cli/arguments.hpp"
#include "lockstep/cli/manual.hpp"
#include "lockstep/cluster/signals.hpp"
#include "lockstep/core/build.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/import/import.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/run/deploy.hpp"
#include "lockstep/run/diagnosis.hpp"
#include "lockstep/run/summary.hpp"
#include "lockstep/run/train.hpp"

namespace lockstep {
namespace {

struct Call;

struct Command {
  std::string_view name;
  std::string_view usage;
  std::string_view purpose;
  Range operands;  ///< The counts that it takes.
  void (*run)(const Call&);
};

struct Call {
  const World& world;
  const Command& command;
  std::span<const std::string> words;

  void print(const std::string& text) const {
    if (world.is_root()) fmt::print("{}", text);
  }

  /// Fills the table's fields. It gives nothing where help was asked for, and has been printed.
  [[nodiscard]] std::optional<Arguments> parse(const SettingTable& table,
                                               bool takes_config = false) const {
    const std::string usage = fmt::format("usage: lockstep {} {}", command.name, command.usage);
    const std::string flags = describe_flags(table, takes_config);
    Arguments arguments = parse_arguments(words, table, takes_config);
    if (arguments.help) {
      print(fmt::format("{}\n\n{}", usage, flags));
      return std::nullopt;
    }
    const auto count = std::ssize(arguments.operands);
    if (count < command.operands.begin) throw InputError(usage);
    if (count >= command.operands.end) {
      throw InputError(
          fmt::format("{} was not expected; {}", quote(arguments.operands.back()), usage));
    }
    return arguments;
  }
};

SettingGroup output_setting(std::string& path) {
  return {"Output", {{"output", &path, "the data set to write"}}};
}

/// Under a launcher, one rank does the work.
template <class MakeMarket>
void write_market(const Call& call, const std::string& path, MakeMarket make_market) {
  if (path.empty()) throw InputError("-o DATA.h5 is required");
  if (!call.world.is_root()) return;
  write_dataset(path, make_market(), available_threads(1));
  call.print(summary_text(inspect(path)));
}

void run_import(const Call& call) {
  ImportSettings settings;
  std::string output;
  SettingTable table = setting_table(settings);
  table.push_back(output_setting(output));
  const auto arguments = call.parse(table);
  if (!arguments) return;
  const std::vector<std::filesystem::path> paths(arguments->operands.begin(),
                                                 arguments->operands.end());
  std::vector<std::string> warnings;
  write_market(call, output, [&] {
    Imported imported = import_bars(paths, settings);
    call.print(imported.account);
    warnings = imported.warnings;
    return std::move(imported.market);
  });
  std::fflush(stdout);
  for (const std::string& warning : warnings) fmt::print(stderr, "warning: {}\n", warning);
}

void run_synth(const Call& call) {
  SynthSettings settings;
  std::string output;
  SettingTable table = setting_table(settings);
  table.push_back(output_setting(output));
  if (call.parse(table)) write_market(call, output, [&] { return synthesise(settings); });
}

void run_training(const Call& call, const SettingValues& defaults) {
  TrainSettings settings;
  assign_all(setting_table(settings), defaults);
  const auto arguments = call.parse(setting_table(settings), true);
  if (!arguments) return;
  const Json summary = train(call.world, arguments->values, defaults);
  if (!call.world.is_root()) return;
  call.print(summary_text(summary));
  if (!settings.dry_run)
    call.print(fmt::format("Report: {}\n",
                           (std::filesystem::path(settings.out) / RunFolder::kReport).string()));
}

void run_train(const Call& call) { run_training(call, {}); }
void run_walk_forward(const Call& call) { run_training(call, walk_forward_defaults()); }

void run_backtest(const Call& call) {
  BacktestSettings settings;
  const auto arguments = call.parse(setting_table(settings));
  if (!arguments) return;
  const Json summary =
      backtest_run(call.world, RunFolder(arguments->operands[0]), arguments->values);
  if (call.world.is_root())
    call.print(settings.json ? json_text(summary, 2) + "\n" : summary_text(summary));
}

/// Data sets, checkpoints and models are too dear to lose to a slip of the hand.
void check_output(const std::string& path) {
  namespace fs = std::filesystem;
  if (fs::exists(path) && (!fs::is_regular_file(path) || Hdf5File::is_hdf5(path))) {
    throw InputError(path + ": it is a data set, a model or no plain file, so it is not replaced");
  }
}

void run_predict(const Call& call) {
  PredictSettings settings;
  const auto arguments = call.parse(setting_table(settings));
  if (!arguments || !call.world.is_root()) return;
  check_output(settings.output);
  predict(RunFolder(arguments->operands[0]), settings);
}

void run_export(const Call& call) {
  std::string output;
  const auto arguments = call.parse({{"Output", {{"output", &output, "the file to write"}}}});
  if (!arguments) return;
  if (output.empty()) throw InputError("-o FILE is required");
  check_output(output);
  if (call.world.is_root()) call.print(export_model(RunFolder(arguments->operands[0]), output));
}

void run_doctor(const Call& call) {
  DoctorSettings settings;
  if (!call.parse(setting_table(settings))) return;
  const Diagnosis diagnosis = diagnose(call.world, settings, Hdf5File::library_version());
  call.print(settings.json ? diagnosis_json(diagnosis) : diagnosis_text(diagnosis));
  std::fflush(stdout);
  if (!diagnosis.faults.empty()) throw std::runtime_error("the allocation has a fault");
}

void run_settings(const Call& call) {
  if (call.parse({})) call.print(settings_page());
}

void run_inspect(const Call& call) {
  bool as_json = false;
  const auto arguments = call.parse({{"Output", {{"json", &as_json, "print one JSON object"}}}});
  if (!arguments || !call.world.is_root()) return;
  const Json summary = inspect(arguments->operands[0]);
  call.print(as_json ? json_text(summary, 2) + "\n" : summary_text(summary));
}

constexpr std::int64_t kAnyNumber = std::numeric_limits<std::int64_t>::max();
constexpr std::array<Command, 10> kCommands{{
    {"import",
     "FILE... -o DATA.h5 [flags]",
     "make a data set from files or folders of bars",
     {1, kAnyNumber},
     run_import},
    {"synth", "-o DATA.h5 [flags]", "make a data set from a generated market", {0, 1}, run_synth},
    {"train",
     "--algo ALGO --data DATA.h5 --out RUN [flags]",
     "train, then score on the held-out end of the data",
     {0, 1},
     run_train},
    {"walk-forward",
     "--algo ALGO --data DATA.h5 --out RUN [flags]",
     "train and score fold by fold",
     {0, 1},
     run_walk_forward},
    {"backtest",
     "RUN --data DATA.h5 [flags]",
     "trade a model over other bars, or at other costs",
     {1, 2},
     run_backtest},
    {"predict",
     "RUN --data DATA.h5 [flags]",
     "write a model's output for each row, as CSV",
     {1, 2},
     run_predict},
    {"export",
     "RUN -o FILE",
     "write a policy as ONNX, or trees as XGBoost JSON",
     {1, 2},
     run_export},
    {"inspect", "PATH [--json]", "describe a data set or a run", {1, 2}, run_inspect},
    {"doctor",
     "[flags]",
     "check the ranks, GPUs and collectives of an allocation",
     {0, 1},
     run_doctor},
    {"settings", "", "list every setting and its default, as Markdown", {0, 1}, run_settings},
}};

std::string overview() {
  std::string text = "usage: lockstep COMMAND ...\n\n";
  for (const Command& command : kCommands) {
    text += fmt::format("  {:<14}{}\n", command.name, command.purpose);
  }
  return text + "\n`lockstep COMMAND --help` lists a command's flags.";
}

}  // namespace

void prepare_process(std::span<const std::string> words) {
  // A file that grows past its limit is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  if (!words.empty() && (words[0] == "train" || words[0] == "walk-forward")) catch_stop_signals();
}

void run_command(const World& world, std::span<const std::string> words) {
  if (words.empty()) throw InputError("a command is needed\n" + overview());
  const std::string& name = words[0];
  if (name == "--help" || name == "-h" || name == "help" || name == "--version") {
    const std::string version =
        fmt::format("lockstep {} ({})", kVersion, kCudaBuilt ? "CUDA" : "CPU only");
    if (world.is_root()) fmt::print("{}\n", name == "--version" ? version : overview());
    return;
  }
  std::vector<std::string> names;
  for (const Command& command : kCommands) {
    if (command.name == name) return command.run({world, command, words.subspan(1)});
    names.emplace_back(command.name);
  }
  throw InputError(
      fmt::format("unknown command {}; did you mean {}?", quote(name), nearest_word(name, names)));
}

}  // namespace lockstep
