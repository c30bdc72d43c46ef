#include "lockstep/core/file_stamp.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tuple>

namespace lockstep {

struct FileStamp::Opened {
  explicit Opened(const std::filesystem::path& name)
      : path(name), descriptor(::open(name.c_str(), O_RDONLY | O_CLOEXEC)) {
    ::fstat(descriptor, &then);
  }
  Opened(const Opened&) = delete;
  Opened& operator=(const Opened&) = delete;
  ~Opened() { ::close(descriptor); }

  [[nodiscard]] bool differs(const struct stat& now) const {
    const auto marks = [](const struct stat& one) {
      return std::tie(one.st_ino, one.st_size, one.st_mtim.tv_sec, one.st_mtim.tv_nsec);
    };
    return marks(now) != marks(then);
  }

  std::filesystem::path path;
  int descriptor;
  struct stat then{};
};

FileStamp::FileStamp(const std::filesystem::path& path) : opened_(std::make_shared<Opened>(path)) {}

bool FileStamp::is_changed() const {
  struct stat now{};
  return ::fstat(opened_->descriptor, &now) != 0 || opened_->differs(now);
}

bool FileStamp::is_changed_or_replaced() const {
  struct stat now{};
  return ::stat(opened_->path.c_str(), &now) != 0 || opened_->differs(now);
}

}  // namespace lockstep
