#include "lockstep/cli/commands.hpp"

#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>

#include "lockstep/cli/manual.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/import/import.hpp"
#include "lockstep/report/deploy.hpp"
#include "lockstep/report/diagnosis.hpp"
#include "lockstep/report/inspect.hpp"
#include "lockstep/report/summary.hpp"
#include "lockstep/report/train.hpp"

namespace lockstep {
namespace {

void print(const Call& call, const std::string& text) {
  if (call.world.is_root()) fmt::print("{}", text);
  std::fflush(stdout);
}

void print_summary(const Call& call, const Json& summary, bool as_json = false) {
  if (call.world.is_root())
    print(call, as_json ? json_text(summary, 2) + "\n" : summary_text(summary));
}

RunFolder run_of(const Call& call) { return RunFolder(call.arguments.operands[0]); }

/// Under a launcher, one rank does the work.
template <class MakeMarket>
void write_market(const Call& call, MakeMarket make_market) {
  if (call.settings.output.empty()) throw InputError("-o DATA.h5 is required");
  if (!call.world.is_root()) return;
  write_dataset(call.settings.output, make_market(), available_threads(1));
  print_summary(call, inspect(call.settings.output));
}

void run_import(const Call& call) {
  const std::vector<std::filesystem::path> paths(call.arguments.operands.begin(),
                                                 call.arguments.operands.end());
  std::vector<std::string> warnings;
  write_market(call, [&] {
    Imported imported = import_bars(paths, call.settings.import);
    print(call, imported.account);
    warnings = imported.warnings;
    return std::move(imported.market);
  });
  warn(warnings);
}

void run_synth(const Call& call) {
  write_market(call, [&] { return synthesise(call.settings.synth); });
}

void run_training(const Call& call, const SettingValues& defaults) {
  print_summary(call, train(call.world, call.arguments.values, call.arguments.chosen, defaults));
  const std::filesystem::path out = call.settings.train.out;
  if (!call.settings.train.dry_run)
    print(call, fmt::format("Report: {}\n", (out / RunFolder::kReport).string()));
}

void run_backtest(const Call& call) {
  const BacktestSettings& settings = call.settings.backtest;
  if (call.arguments.operands.empty() == settings.signals.empty())
    throw InputError(
        "usage: lockstep backtest RUN --data DATA.h5, or with --signals FILE in place of RUN");
  if (!call.world.is_root()) return;
  const SettingValues& given = call.arguments.values;
  print_summary(
      call, settings.signals.empty() ? backtest_run(run_of(call), given) : backtest_signals(given),
      settings.json);
}

void run_predict(const Call& call) {
  if (call.world.is_root()) predict(run_of(call), call.settings.predict);
}

void run_export(const Call& call) {
  if (call.settings.exported.output.empty()) throw InputError("-o FILE is required");
  if (call.world.is_root()) print(call, export_model(run_of(call), call.settings.exported));
}

void run_inspect(const Call& call) {
  if (call.world.is_root())
    print_summary(call, inspect(call.arguments.operands[0]), call.settings.json);
}

void run_doctor(const Call& call) {
  const Diagnosis diagnosis =
      diagnose(call.world, call.settings.doctor, Hdf5File::library_version());
  print(call, call.settings.doctor.json ? diagnosis_json(diagnosis) : diagnosis_text(diagnosis));
  if (!diagnosis.faults.empty()) throw SharedFailure("the allocation has a fault");
}

void run_settings(const Call& call) {
  const std::string& format = call.settings.format;
  print(call, format == "markdown" ? settings_page()
              : format == "man"    ? man_page()
                                   : bash_completion());
}

SettingTable with_output(SettingTable table, std::string& path) {
  table.push_back({"Output", {output_setting(path, "the data set to write")}});
  return table;
}

SettingTable walk_forward_table(CommandSettings& settings) {
  SettingTable table = setting_table(settings.train);
  assign_all(table, walk_forward_defaults());
  return table;
}

constexpr Range kNone{0, 1};
constexpr Range kOne{1, 2};
constexpr Range kOneOrNone{0, 2};
constexpr Range kSome{1, std::numeric_limits<std::int64_t>::max()};
constexpr const char* kTrainingUsage = "--algo ALGO --data DATA.h5 --out RUN [flags]";
using All = CommandSettings;

// clang-format off
constexpr std::array<Command, 10> kCommands{{
    {"import", "FILE... -o DATA.h5 [flags]", "make a data set from files or folders of bars", kSome,
     [](All& s) { return with_output(setting_table(s.import), s.output); }, run_import},
    {"synth", "-o DATA.h5 [flags]", "make a data set from a generated market", kNone,
     [](All& s) { return with_output(setting_table(s.synth), s.output); }, run_synth},
    {"train", kTrainingUsage, "train, then score on the held-out end of the data", kNone,
     [](All& s) { return setting_table(s.train); }, [](const Call& call) { run_training(call, {}); }},
    {"walk-forward", kTrainingUsage, "train and score fold by fold", kNone,
     walk_forward_table, [](const Call& call) { run_training(call, walk_forward_defaults()); }},
    {"backtest", "[RUN] --data DATA.h5 [flags]", "trade a model, or a file of signals, over any bars", kOneOrNone,
     [](All& s) { return setting_table(s.backtest); }, run_backtest},
    {"predict", "RUN --data DATA.h5 [flags]", "write a model's output for each row, or its orders, as CSV", kOne,
     [](All& s) { return setting_table(s.predict); }, run_predict},
    {"export", "RUN -o FILE", "write a policy as ONNX, or trees as XGBoost JSON", kOne,
     [](All& s) { return setting_table(s.exported); }, run_export},
    {"inspect", "PATH [--json]", "describe a data set or a run", kOne,
     [](All& s) { return SettingTable{{"Output", {json_setting(s.json)}}}; }, run_inspect},
    {"doctor", "[flags]", "check the ranks, GPUs and collectives of an allocation", kNone,
     [](All& s) { return setting_table(s.doctor); }, run_doctor},
    {"settings", "[--format FORMAT]", "list every setting and its default", kNone,
     [](All& s) { return SettingTable{{"Output", {format_setting(s.format)}}}; }, run_settings},
}};
// clang-format on

}  // namespace

std::span<const Command> commands() { return kCommands; }

}  // namespace lockstep
