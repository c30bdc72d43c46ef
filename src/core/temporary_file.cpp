#include "lockstep/core/temporary_file.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <system_error>

namespace lockstep {
namespace {

/// A signal handler can take no lock. Whoever empties an entry owns its text.
std::array<std::atomic<char*>, 256> living_files;

std::filesystem::path make_unique_file() {
  std::string name = std::filesystem::temp_directory_path() / "lockstep-XXXXXX";
  const int descriptor = ::mkstemp(name.data());
  if (descriptor < 0)
    throw std::system_error(errno, std::generic_category(), "cannot write " + name);
  ::close(descriptor);
  return name;
}

}  // namespace

TemporaryFile::TemporaryFile(std::filesystem::path path) : path_(std::move(path)) {
  char* name = ::strdup(path_.c_str());
  for (std::atomic<char*>& entry : living_files) {
    if (char* empty = nullptr; !entry.compare_exchange_strong(empty, name)) continue;
    entry_ = &entry;
    return;
  }
  std::free(name);
}

TemporaryFile::TemporaryFile() : TemporaryFile(make_unique_file()) {}

TemporaryFile::~TemporaryFile() {
  ::unlink(path_.c_str());
  if (entry_ != nullptr) std::free(entry_->exchange(nullptr));
}

void TemporaryFile::remove_all() {
  for (std::atomic<char*>& entry : living_files) {
    if (const char* name = entry.exchange(nullptr)) ::unlink(name);
  }
}

}  // namespace lockstep
