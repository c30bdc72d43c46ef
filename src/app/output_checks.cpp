#include "lockstep/app/output_checks.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "lockstep/core/error.hpp"
#include "lockstep/data/hdf5_file.hpp"
#include "lockstep/report/ledger_files.hpp"
#include "lockstep/store/run_folder.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

bool is_of_a_run(const fs::path& file) {
  const fs::path folder = file.parent_path();
  const std::string name = file.filename();
  std::vector<const char*> own = LedgerFiles::found_in(folder);
  own.insert(own.end(), RunFolder::kRecords.begin(), RunFolder::kRecords.end());
  return std::ranges::count(own, name) > 0 &&
         (exists(folder / RunFolder::kBacktest) || RunFolder(folder).holds_run() ||
          (folder.filename() == RunFolder::kMembers &&
           RunFolder(folder.parent_path()).holds_run()));
}

}  // namespace

void check_replaceable(const fs::path& path) {
  if (is_directory(path) || (is_regular_file(path) && Hdf5File::is_hdf5(path)))
    throw InputError(path.string() +
                     ": it is a data set, a model or a folder, so it is not replaced");
  if (is_regular_file(path) && is_of_a_run(weakly_canonical(absolute(path))))
    throw InputError(path.string() + ": it belongs to a run or a backtest, so it is not replaced");
}

void check_spares(const fs::path& output, const fs::path& input, const char* what) {
  if (!is_regular_file(output)) return;
  std::error_code absent;
  for (const fs::path& spelling :
       {absolute(output).lexically_normal(), canonical(output, absent)}) {
    for (fs::path path = spelling; path.has_relative_path(); path = path.parent_path()) {
      if (equivalent(path, input, absent))
        throw InputError(fmt::format("{}: -o would replace {}", output.string(), what));
    }
  }
}

}  // namespace lockstep
