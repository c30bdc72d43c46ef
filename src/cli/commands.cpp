#include "lockstep/cli/commands.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <map>

#include <boost/algorithm/string/trim.hpp>
#include "lockstep/app/commands.hpp"
#include "lockstep/cli/manual.hpp"
#include "lockstep/cli/standard_output.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/events.hpp"
#include "lockstep/data/hdf5_file.hpp"
#include "lockstep/report/diagnosis.hpp"

namespace lockstep {
namespace {

/// Whether -o names standard output, which then gets that file and nothing else.
bool writes_to_standard_output(const Call& call) {
  const auto output = call.arguments.values.find("output");
  struct stat named{};
  struct stat standard{};
  return output != call.arguments.values.end() && ::stat(output->second.c_str(), &named) == 0 &&
         ::fstat(STDOUT_FILENO, &standard) == 0 && named.st_dev == standard.st_dev &&
         named.st_ino == standard.st_ino;
}

void print(const Call& call, const std::string& text) {
  if (call.world.is_root())
    writes_to_standard_output(call) ? tell_note(boost::trim_right_copy(text)) : print_result(text);
}

RunFolder run_of(const Call& call) { return RunFolder(call.arguments.operands[0]); }

const std::string& dataset_to_write(const Call& call) {
  if (call.settings.output.empty()) throw InputError("-o DATA.h5 is required");
  return call.settings.output;
}

void run_import(const Call& call) {
  import_dataset(call.arguments.operands, call.settings.import, dataset_to_write(call),
                 [&](const std::string& text) { print(call, text); });
}

void run_synth(const Call& call) {
  print(call, synth_dataset(call.settings.synth, dataset_to_write(call)));
}

void run_features(const Call& call) { print(call, list_features(call.arguments.operands[0])); }

void run_training(const Call& call, const SettingValues& defaults) {
  print(call, train(call.world, call.arguments.values, call.arguments.chosen, defaults));
}

/// The settings of `backtest` or `predict`. A book that holds every symbol needs no signal, and
/// gets a constant one.
SettingValues trading_values(const Call& call, const MarketSettings& market) {
  SettingValues given = call.arguments.values;
  if (market.portfolio.holds_all() && call.arguments.operands.empty() && !given.contains("signals"))
    given.emplace("signal", "0");
  return given;
}

/// Whether a command has a run, and not signals in its place. It must have one of them.
bool has_run(const Call& call, const SettingValues& given, const char* command) {
  const auto is_given = [&](const char* name) {
    return given.contains(name) && !given.at(name).empty();
  };
  const bool has_operand = !call.arguments.operands.empty();
  if (std::ranges::count(std::array{has_operand, is_given("signals"), is_given("signal")}, true) ==
      1)
    return has_operand;
  throw InputError(
      fmt::format("usage: lockstep {} RUN --data DATA.h5, or with --signals FILE or --signal "
                  "EXPRESSION in place of RUN",
                  command));
}

void run_backtest(const Call& call) {
  const SettingValues given = trading_values(call, call.settings.backtest.market);
  const bool is_of_run = has_run(call, given, "backtest");
  print(call, is_of_run ? backtest_run(run_of(call), given) : backtest_signals(given));
}

void run_compare(const Call& call) {
  print(call, compare(call.arguments.operands, call.settings.compare));
}

void run_predict(const Call& call) {
  const SettingValues given = trading_values(call, call.settings.predict.market);
  const bool is_of_run = has_run(call, given, "predict");
  is_of_run ? predict(run_of(call), given) : order_by_signals(given);
}

void run_export(const Call& call) {
  if (call.settings.exported.output.empty()) throw InputError("-o FILE is required");
  print(call, export_model(run_of(call), call.settings.exported));
}

void run_inspect(const Call& call) {
  print(call, inspect(call.arguments.operands[0], call.settings.json));
}

void run_doctor(const Call& call) {
  const Diagnosis diagnosis =
      diagnose(call.world, call.settings.doctor, Hdf5File::library_version());
  print(call, call.settings.doctor.json ? diagnosis_json(diagnosis) : diagnosis_text(diagnosis));
  if (!diagnosis.faults.empty()) throw SharedFailure("the allocation has a fault");
}

void run_settings(const Call& call) {
  const std::map<std::string, std::string (*)()> forms{{"markdown", settings_page},
                                                       {"man", man_page},
                                                       {"bash", bash_completion},
                                                       {"json", settings_json},
                                                       {"pyi", python_stubs}};
  print(call, forms.at(call.settings.format)());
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
constexpr std::array<Command, 12> kCommands{{
    {"import", "FILE... -o DATA.h5 [flags]", "make a data set from files or folders of bars, or from another", kSome,
     [](All& s) { return with_output(setting_table(s.import), s.output); }, run_import},
    {"features", "SET", "print the definitions of builtin, alpha158, or a data set's features", kOne,
     [](All&) { return SettingTable(); }, run_features},
    {"synth", "-o DATA.h5 [flags]", "make a data set from a generated market", kNone,
     [](All& s) { return with_output(setting_table(s.synth), s.output); }, run_synth},
    {"train", kTrainingUsage, "train, then score on the held-out end of the data", kNone,
     [](All& s) { return setting_table(s.train); }, [](const Call& call) { run_training(call, {}); }},
    {"walk-forward", kTrainingUsage, "train and score fold by fold", kNone,
     walk_forward_table, [](const Call& call) { run_training(call, walk_forward_defaults()); }},
    {"backtest", "[RUN] --data DATA.h5 [flags]", "trade a model, a file of signals or an expression over any bars", kOneOrNone,
     [](All& s) { return setting_table(s.backtest); }, run_backtest},
    {"compare", "RUN... [flags]", "set runs side by side, and say whether the best is luck", kSome,
     [](All& s) { return setting_table(s.compare); }, run_compare},
    {"predict", "[RUN] --data DATA.h5 [flags]", "write a model's output for each row, or the orders of a model or of signals, as CSV", kOneOrNone,
     [](All& s) { return setting_table(s.predict); }, run_predict},
    {"export", "RUN -o FILE", "write a model as ONNX, or trees as XGBoost JSON", kOne,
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
