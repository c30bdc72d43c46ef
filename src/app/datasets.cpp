// The commands that make a data set, or list its features.
#include <fmt/format.h>
#include "lockstep/app/commands.hpp"
#include "lockstep/app/summarise.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/device/host.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/features/dataset_writer.hpp"
#include "lockstep/features/leaks.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/features/sets.hpp"
#include "lockstep/import/import.hpp"
#include "lockstep/market/synth.hpp"

namespace lockstep {

void import_dataset(std::span<const std::string> paths, const ImportSettings& settings,
                    const std::string& output, const Print& print) {
  auto [market, account, warnings] =
      import_bars(std::vector<std::filesystem::path>(paths.begin(), paths.end()), settings);
  print(account);
  const int threads = available_threads();
  const auto [data, unknown] = write_dataset(output, market, threads);
  if (!unknown.empty())
    warnings.push_back("these features are missing in every bar after the warm-up: " +
                       first_few(unknown));
  print(dataset_text(summarise_dataset(data)));
  warn(warnings);
  warn(check_for_leaks(data, {}, threads).warnings());
}

std::string synth_dataset(const SynthSettings& settings, const std::string& output) {
  return dataset_text(
      summarise_dataset(write_dataset(output, synthesise(settings), available_threads()).data));
}

std::string list_features(const std::string& name) {
  if (const std::optional<std::string> set = named_set(name)) return *set;
  if (!std::filesystem::exists(name))
    throw InputError(fmt::format("{} is not builtin, alpha158, or a data set", quote(name)));
  const Dataset data(name);
  std::string text;
  for (const auto& [feature, expression] : recipe_for(data.recipe(), data.feature_names()).features)
    text += fmt::format("{} = {}\n", feature, expression);
  return text;
}

}  // namespace lockstep
