// Any bytes either import to tradable bars with finite features, or are refused.
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "lockstep/core/error.hpp"
#include "lockstep/features/builtin.hpp"
#include "lockstep/import/import.hpp"

namespace lockstep {
namespace {

void check(const Series& series) {
  const auto features = builtin_features(series.bars, {0, std::ssize(series.bars)});
  const bool is_sound =
      std::ranges::none_of(series.bars,
                           [](const Bar& bar) { return price_fault(bar).has_value(); }) &&
      std::ranges::adjacent_find(series.bars, std::greater_equal(), &Bar::time) ==
          series.bars.end() &&
      std::ranges::all_of(features, [](float value) { return std::isfinite(value); });
  if (!is_sound) std::abort();
}

/// The input's length chooses the flags.
void import_bytes(std::string_view bytes) {
  static const std::filesystem::path path =
      std::filesystem::temp_directory_path() / std::to_string(::getpid()).append(".csv");
  const std::vector<ImportSettings> flags{
      {},
      {},
      {},
      {.extra = "2,volume", .timezone = "Europe/Berlin"},
      {.columns = "date,time,close"},
      {.columns = "close=2", .closes_only = true},
      {.time_format = "%d/%m/%y %H:%M:%S%z", .decimal_comma = true},
      {.wide = true},
      {.encoding = "cp1252", .duplicates = "last"}};
  std::ofstream(path, std::ios::binary) << bytes;
  try {
    std::ranges::for_each(import_bars({&path, 1}, flags[bytes.size() % flags.size()]).market.series,
                          check);
  } catch (const InputError& error) {
    if (!std::string_view(error.what()).starts_with(path.string())) std::abort();
  }
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace lockstep

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  lockstep::import_bytes({bytes, size});
  return 0;
}
