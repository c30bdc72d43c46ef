#include "lockstep/core/pending_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "lockstep/core/error.hpp"
#include "lockstep/core/events.hpp"
#include "lockstep/core/text.hpp"

namespace lockstep {
namespace {

[[noreturn]] void fail_to_write(const std::filesystem::path& path, int cause) {
  throw std::system_error(cause, std::generic_category(), "cannot write " + path.string());
}

/// The most symbolic links that are followed, as the kernel allows.
constexpr int kMostLinks = 40;

std::optional<std::filesystem::path> plain_file_behind(const std::filesystem::path& destination) {
  namespace fs = std::filesystem;
  std::error_code absent;
  fs::path path = destination;
  const fs::file_status status = fs::status(path, absent);
  if (fs::is_directory(status)) throw InputError(path.string() + ": it is a folder");
  if (fs::is_other(status)) return std::nullopt;
  for (int links = 0; fs::is_symlink(fs::symlink_status(path, absent)); ++links) {
    if (links == kMostLinks) throw InputError(destination.string() + ": its links go in a circle");
    // A link under /proc stands for a stream that is open already, perhaps for appending.
    if (fs::canonical(fs::absolute(path).parent_path()).string().starts_with("/proc/"))
      return std::nullopt;
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

/// Gives `to` the owner and mode of `from`, with the permissions `more` added.
void copy_owner_and_mode(const std::filesystem::path& from, const std::filesystem::path& to,
                         mode_t more) {
  if (struct stat old{}; ::stat(from.c_str(), &old) == 0) {
    // Only root may give a file away.
    std::ignore = ::chown(to.c_str(), ::geteuid() == 0 ? old.st_uid : ::geteuid(), old.st_gid);
    ::chmod(to.c_str(), (old.st_mode & ALLPERMS) | more);
  }
}

void append_to_stream(const std::filesystem::path& from, const std::filesystem::path& to) {
  std::ifstream in(from, std::ios::binary);
  std::ofstream out(to, std::ios::binary | std::ios::app);
  // Copying stops without a word at the first byte that is not taken.
  if (in.peek() != EOF) out << in.rdbuf();
  if (!out.flush() || in.peek() != EOF) fail_to_write(to, errno);
}

}  // namespace

void keep_under_new_name(const std::filesystem::path& path, std::string_view ours) {
  std::filesystem::path kept = path;
  for (int number = 1; exists(symlink_status(kept)); ++number)
    kept.replace_filename(
        fmt::format("{}.{}{}", path.stem().string(), number, path.extension().string()));
  rename(path, kept);
  tell_warning(fmt::format("{} was not {}, and is now {}", path.string(), ours, kept.string()));
}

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
      target_(plain_file_behind(destination_)),
      temporary_(target_
                     ? TemporaryFile(fmt::format("{}.{}.partial", target_->string(), ::getpid()))
                     : TemporaryFile()) {
  if (!std::ofstream(path())) {
    if (errno == ENOSPC || errno == EDQUOT) fail_to_write(destination_, errno);
    throw InputError(fmt::format("cannot write {}: {}", destination_.string(),
                                 std::generic_category().message(errno)));
  }
  if (target_) copy_owner_and_mode(*target_, path(), S_IRUSR | S_IWUSR);
}

void PendingFile::commit(Sync sync) {
  if (!target_) return append_to_stream(path(), destination_);
  if (sync == Sync::kYes) sync_to_disk(path());
  copy_owner_and_mode(*target_, path(), 0);
  std::filesystem::rename(path(), *target_);
  if (sync == Sync::kYes) sync_to_disk(std::filesystem::absolute(*target_).parent_path());
}

bool PendingFile::is_temporary(const std::filesystem::path& path) {
  const std::string process = path.stem().extension();
  return path.extension() == ".partial" && !process.empty() && is_digits(process.substr(1));
}

// The file is new and empty. If it were truncated again, ext4 would write it out as it closes.
PendingText::PendingText(const std::filesystem::path& destination)
    : file_(destination), stream_(file_.path(), std::ios::app) {}

void PendingText::write(std::string_view text) {
  if (!(stream_ << text)) fail_to_write(file_.destination(), errno);
}

void PendingText::finish() {
  if (!stream_.flush()) fail_to_write(file_.destination(), errno);
  sync_to_disk(path());
}

void PendingText::commit(Sync sync) {
  stream_.close();
  if (!stream_) fail_to_write(file_.destination(), errno);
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

void tidy_away(const std::filesystem::path& path) {
  std::error_code kept;
  std::filesystem::remove_all(path, kept);
}

}  // namespace lockstep
