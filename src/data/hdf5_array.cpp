#include "hdf5_array.hpp"

#include <unistd.h>

#include <array>
#include <functional>
#include <numeric>
#include <utility>

#include <span>
#include "fletcher32.hpp"
#include "hdf5_virtual.hpp"
#include "lockstep/core/text.hpp"

namespace lockstep {
namespace {

std::string find_missing_filter(hid_t layout) {
  for (int i = 0; i < H5Pget_nfilters(layout); ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(layout, i, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr);
    if (H5Zfilter_avail(filter) <= 0)
      return name[0] != 0 ? quote(name.data()) : fmt::format("filter {}", filter);
  }
  return "";
}

herr_t read_raw_chunk(hid_t set, const Dimensions& offset, std::span<std::byte> chunk) {
  std::uint32_t skipped_filters = 0;
#if H5_VERSION_GE(2, 0, 0)
  std::size_t size = chunk.size();
  return H5Dread_chunk2(set, H5P_DEFAULT, offset.data(), &skipped_filters, chunk.data(), &size);
#else
  return H5Dread_chunk(set, H5P_DEFAULT, offset.data(), &skipped_filters, chunk.data());
#endif
}

}  // namespace

Hdf5File::Array::Array(hid_t file, const std::string& file_name, const std::string& name) {
  const auto ok = reading(file_name, name);
  set = std::make_unique<Handle>(ok(H5Dopen2(file, name.c_str(), H5P_DEFAULT)));
  type = std::make_unique<Handle>(H5Dget_type(*set));
  const Dimensions all = dimensions_of(Handle(H5Dget_space(*set)));
  extents.assign(all.begin(), all.end());
  const Handle layout(H5Dget_create_plist(*set));
  if (all.empty()) return;
  if (H5Pget_layout(layout) == H5D_VIRTUAL) check_virtual_sources(*set, layout, ok.operation);
  if (H5Pget_layout(layout) != H5D_CHUNKED) {
    find_contiguous();
    return;
  }
  Dimensions chunk(all.size());
  H5Pget_chunk(layout, static_cast<int>(chunk.size()), chunk.data());
  row_bytes = static_cast<std::int64_t>(H5Tget_size(*type));
  for (std::size_t i = 1; i < all.size(); ++i)
    row_bytes *= static_cast<std::int64_t>(round_up(all[i], chunk[i]));
  missing_filter = find_missing_filter(layout);
  has_only_checksum = H5Pget_nfilters(layout) == 1 &&
                      H5Pget_filter2(layout, 0, nullptr, nullptr, nullptr, 0, nullptr, nullptr) ==
                          H5Z_FILTER_FLETCHER32;
  if (has_only_checksum && std::equal(all.begin() + 1, all.end(), chunk.begin() + 1) &&
      chunk[0] * row_bytes % 2 == 0 && chunk[0] * row_bytes <= 2 * kChunkBytes) {
    plain_chunk_rows = static_cast<std::int64_t>(chunk[0]);
    return;
  }
  // Reads go down the rows, so the cache must hold all the chunks that a row lies in, and those
  // that several threads are in. Without that, each small read would unpack them again.
  constexpr std::size_t kSlots = 10'007;
  const Handle access(H5Pcreate(H5P_DATASET_ACCESS));
  H5Pset_chunk_cache(access, kSlots, std::max<std::size_t>(2 * chunk[0] * row_bytes, 32 << 20), 0);
  set.reset();
  set = std::make_unique<Handle>(ok(H5Dopen2(file, name.c_str(), access)));
}

void Hdf5File::Array::find_contiguous() {
  // A link may have led to another file.
  const Handle file(H5Iget_file_id(*set));
  const Handle access(H5Fget_access_plist(file));
  const haddr_t address = H5Dget_offset(*set);
  void* handle = nullptr;
  if (address == HADDR_UNDEF || H5Dget_storage_size(*set) == 0 ||
      H5Pget_driver(access) != H5FD_SEC2 || H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) < 0)
    return;
  descriptor = *static_cast<const int*>(handle);
  first_byte = static_cast<std::int64_t>(address);
  row_bytes = row_size() * static_cast<std::int64_t>(H5Tget_size(*type));
}

bool Hdf5File::Array::read_contiguous(Range rows, std::byte* to) const {
  const std::int64_t size = rows.size() * row_bytes;
  return rows.begin >= 0 && rows.end <= extents[0] &&
         ::pread(descriptor, to, size, first_byte + rows.begin * row_bytes) == size;
}

const std::byte* Hdf5File::Array::read_chunk(std::int64_t first_row) const {
  // An array's next read often begins in the chunk that this one ends in.
  struct Kept {
    std::pair<std::int64_t, std::int64_t> place;
    std::vector<std::byte> bytes;
  };
  thread_local std::array<Kept, kMostOpenArrays> by_array;
  auto& [latest, chunk] = by_array.at(serial % kMostOpenArrays);
  if (latest == std::pair(serial, first_row)) return chunk.data();
  latest = {};
  chunk.resize(plain_chunk_rows * row_bytes + sizeof(std::uint32_t));
  Dimensions offset(extents.size());
  offset[0] = first_row;
  {
    const auto lock = enter_library();
    hsize_t size = 0;
    if (H5Dget_chunk_storage_size(*set, offset.data(), &size) < 0 || size != chunk.size() ||
        read_raw_chunk(*set, offset, chunk) < 0)
      return nullptr;
  }
  if (!has_right_fletcher32(chunk)) return nullptr;
  latest = {serial, first_row};
  return chunk.data();
}

bool Hdf5File::Array::read_chunks(Range rows, std::byte* to) const {
  for (std::int64_t first = rows.begin / plain_chunk_rows * plain_chunk_rows; first < rows.end;
       first += plain_chunk_rows) {
    const std::byte* chunk = read_chunk(first);
    if (chunk == nullptr) return false;
    const Range part{std::max(first, rows.begin), std::min(first + plain_chunk_rows, rows.end)};
    std::copy_n(chunk + (part.begin - first) * row_bytes, part.size() * row_bytes,
                to + (part.begin - rows.begin) * row_bytes);
  }
  return true;
}

std::int64_t Hdf5File::Array::row_size() const {
  if (extents.empty()) return 1;
  return std::accumulate(extents.begin() + 1, extents.end(), std::int64_t{1}, std::multiplies());
}

}  // namespace lockstep
