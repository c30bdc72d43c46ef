#include "lockstep/core/pending_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"

namespace lockstep {
namespace {

[[noreturn]] void fail_to_write(const std::filesystem::path& path, int cause) {
  throw std::system_error(cause, std::generic_category(), "cannot write " + path.string());
}

}  // namespace

void sync_to_disk(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_to_write(path, errno);
  const int cause = ::fsync(descriptor) == 0 ? 0 : errno;
  ::close(descriptor);
  // EINVAL: the file system has nothing to sync, as with folders on some network mounts.
  if (cause != 0 && cause != EINVAL) fail_to_write(path, cause);
}

PendingFile::PendingFile(std::filesystem::path destination)
    : destination_(std::move(destination)),
      temporary_(fmt::format("{}.{}.partial", destination_.string(), ::getpid())) {
  if (!std::ofstream(temporary_)) {
    if (errno == ENOSPC || errno == EDQUOT) fail_to_write(destination_, errno);
    throw InputError(fmt::format("cannot write {}: {}", destination_.string(),
                                 std::generic_category().message(errno)));
  }
}

PendingFile::~PendingFile() {
  std::error_code ignored;
  std::filesystem::remove(temporary_, ignored);
}

void PendingFile::commit(Sync sync) {
  if (sync == Sync::kYes) sync_to_disk(temporary_);
  std::filesystem::rename(temporary_, destination_);
  if (sync == Sync::kYes) sync_to_disk(std::filesystem::absolute(destination_).parent_path());
}

bool PendingFile::is_temporary(const std::filesystem::path& path) {
  const std::string process = path.stem().extension();
  return path.extension() == ".partial" && !process.empty() && is_digits(process.substr(1));
}

void PendingText::write(std::string_view text) {
  if (!(stream_ << text)) fail_to_write(destination_, errno);
}

void PendingText::commit(Sync sync) {
  stream_.close();
  if (!stream_) fail_to_write(destination_, errno);
  file_.commit(sync);
}

void write_text_file(const std::filesystem::path& path, std::string_view text, Sync sync) {
  PendingText file(path);
  file.write(text);
  file.commit(sync);
}

void write_file(const std::filesystem::path& path,
                const std::function<void(std::ostream&)>& write) {
  PendingText file(path);
  write(file.stream());
  file.commit();
}

}  // namespace lockstep
