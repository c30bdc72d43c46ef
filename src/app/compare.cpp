#include <fmt/format.h>
#include <fstream>
#include <set>

#include "lockstep/app/commands.hpp"
#include "lockstep/app/output_checks.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/device/host.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/report/comparison.hpp"
#include "lockstep/store/run_returns.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kMostRuns = 2000;

std::vector<RunReturns> read_runs(std::span<const std::string> paths, int threads) {
  if (paths.size() > kMostRuns)
    throw InputError(
        fmt::format("more than the limit of {} runs; --trials counts those left out", kMostRuns));
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    if (!seen.insert(std::filesystem::weakly_canonical(path)).second)
      throw InputError(path + ": this run is given twice");
  }
  std::vector<RunReturns> runs(paths.size());
  parallel_items(threads, std::ssize(runs),
                 [&](std::int64_t i) { runs[i] = read_run_returns(paths[i]); });

  return runs;
}

void check_page(const std::string& path) {
  std::string start(15, ' ');
  std::ifstream(path).read(start.data(), std::ssize(start));
  if (!std::filesystem::is_empty(path) && !is_word(start, "<!doctype html>"))
    throw InputError(path + ": it exists and is no page, so it is not replaced");
}

}  // namespace

std::string compare(std::span<const std::string> paths, const CompareSettings& settings) {
  const int trials = settings.trials.value_or(static_cast<int>(paths.size()));
  if (trials < std::ssize(paths))
    throw InputError(
        fmt::format("--trials counts the {} runs that are given too, so it cannot be {}",
                    paths.size(), trials));
  check_replaceable(settings.output);
  if (std::filesystem::is_regular_file(settings.output)) check_page(settings.output);
  const int threads = available_threads();
  const RunComparison comparison =
      compare_returns_of(read_runs(paths, threads), settings.trials, threads);
  if (!settings.output.empty()) {
    write_text_file(settings.output, comparison_page(comparison));
  }
  return (settings.json ? comparison_json : comparison_text)(comparison);
}

}  // namespace lockstep
