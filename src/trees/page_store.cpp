#include "lockstep/trees/page_store.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "lockstep/core/shard.hpp"

namespace lockstep {

// A CPU's memory is the host's, which the pages have already outgrown.
PageStore::PageStore(const Backend& backend)
    : backend_(backend), room_(backend.device->is_gpu() ? backend.host_limit : 0) {}

PageStore::~PageStore() {
  if (file_ >= 0) ::close(file_);
}

void PageStore::add(std::span<const std::byte> page) {
  if (page.size() <= room_ && !uses_file()) {
    ++pinned_pages_;
    room_ -= page.size();
    const std::shared_ptr<std::byte> pinned = backend_.device->pin(page.size());
    std::ranges::copy(page, pinned.get());
    owners_.emplace_back(pinned);
  } else {
    owners_.push_back(append_to_file(page));
  }
  pages_.emplace_back(owners_.back().get(), page.size());
}

void PageStore::put_away(std::size_t index) const {
  if (index < pinned_pages_) return;
  ::madvise(const_cast<std::byte*>(pages_[index].data()), pages_[index].size(), MADV_DONTNEED);
}

std::shared_ptr<const std::byte> PageStore::append_to_file(std::span<const std::byte> page) {
  const std::filesystem::path folder =
      backend_.cache_dir.empty() ? std::filesystem::temp_directory_path() : backend_.cache_dir;
  const auto fail = [&] {
    throw std::system_error(
        errno, std::generic_category(),
        fmt::format("cannot write the cache of bins in {} (--cache-dir)", folder.string()));
  };
  if (file_ < 0) {
    std::string name = folder / "lockstep-bins-XXXXXX";
    file_ = ::mkstemp(name.data());
    if (file_ < 0) fail();
    ::unlink(name.c_str());
  }
  const auto offset = static_cast<off_t>(file_bytes_);
  for (std::size_t done = 0; done < page.size();) {
    const ssize_t written = ::pwrite(file_, &page[done], page.size() - done, offset + done);
    if (written < 0) fail();
    done += written;
  }
  file_bytes_ += round_up<std::size_t>(page.size(), ::sysconf(_SC_PAGESIZE));
  void* mapped = ::mmap(nullptr, page.size(), PROT_READ, MAP_SHARED, file_, offset);
  if (mapped == MAP_FAILED) fail();
  return {static_cast<std::byte*>(mapped),
          [size = page.size()](void* memory) { ::munmap(memory, size); }};
}

}  // namespace lockstep
