#include "lockstep/features/series_store.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

namespace lockstep {
namespace {

void check_spill(bool holds) {
  if (holds) return;
  throw std::system_error(errno, std::generic_category(),
                          "cannot keep features in " +
                              std::filesystem::temp_directory_path().string() +
                              "; TMPDIR names another folder");
}

}  // namespace

void SeriesStore::add(int key, std::vector<double> values) {
  if (const std::size_t bytes = values.size() * sizeof(double); bytes <= room_) {
    room_ -= bytes;
    in_memory_[key] = std::move(values);
    return;
  }
  if (!file_) {
    std::string path = std::filesystem::temp_directory_path() / "lockstep-XXXXXX";
    std::FILE* const file = ::fdopen(::mkstemp(path.data()), "w+");
    check_spill(file != nullptr);
    file_.reset(file, [](std::FILE* own) { std::ignore = std::fclose(own); });
    std::filesystem::remove(path);
  }
  in_file_[key] = std::ftell(file_.get());
  check_spill(std::fwrite(values.data(), sizeof(double), values.size(), file_.get()) ==
                  values.size() &&
              std::fflush(file_.get()) == 0);
}

void SeriesStore::read(int key, Range rows, double* to) const {
  if (const auto kept = in_memory_.find(key); kept != in_memory_.end()) {
    std::copy_n(&kept->second[rows.begin], rows.size(), to);
    return;
  }
  constexpr std::int64_t kBytes = sizeof(double);
  check_spill(::pread(::fileno(file_.get()), to, rows.size() * kBytes,
                      in_file_.at(key) + rows.begin * kBytes) == rows.size() * kBytes);
}

}  // namespace lockstep
