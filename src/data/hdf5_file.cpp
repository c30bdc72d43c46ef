#include "lockstep/data/hdf5_file.hpp"

#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <functional>
#include <numeric>
#include <system_error>
#include <utility>

#include "hdf5_array.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"

namespace lockstep {

namespace {

/// Smaller reads do better with the library's cache of chunks.
constexpr std::int64_t kLeastDirectBytes = 32 << 10;

Checked<std::runtime_error> writing(const std::string& file) { return {"cannot write " + file}; }

hid_t native_type(Hdf5File::Element element) {
  using enum Hdf5File::Element;
  if (element == kByte) return H5T_NATIVE_UINT8;
  if (element == kInt64) return H5T_NATIVE_INT64;
  return element == kFloat ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
}

hid_t make_space(const Dimensions& dimensions) {
  return H5Screate_simple(static_cast<int>(dimensions.size()), dimensions.data(), nullptr);
}

/// Selects whole rows in `space`, and returns a space of their shape for memory.
hid_t select_rows(hid_t space, Range rows) {
  Dimensions count = dimensions_of(space);
  Dimensions offset(count.size());
  offset[0] = rows.begin;
  count[0] = rows.size();
  H5Sselect_hyperslab(space, H5S_SELECT_SET, offset.data(), nullptr, count.data(), nullptr);
  return make_space(count);
}

hid_t create_array(hid_t file, const std::string& array, hid_t type, const Dimensions& dimensions,
                   bool is_plain = false) {
  const Handle links(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(links, 1);
  const Handle layout(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_obj_track_times(layout, false);
  if (dimensions[0] > 0 && !is_plain) {
    Dimensions chunk = dimensions;
    const hsize_t row_bytes =
        std::accumulate(chunk.begin() + 1, chunk.end(), H5Tget_size(type), std::multiplies());
    chunk[0] = std::clamp<hsize_t>(kChunkBytes / row_bytes, 1, dimensions[0]);
    H5Pset_chunk(layout, static_cast<int>(chunk.size()), chunk.data());
    H5Pset_fletcher32(layout);
  }
  const Handle space(make_space(dimensions));
  return H5Dcreate2(file, array.c_str(), type, space, links, layout, H5P_DEFAULT);
}

}  // namespace

Hdf5File::Hdf5File(std::shared_ptr<Handle> file, std::string name)
    : file_(std::move(file)), name_(std::move(name)) {}

std::string Hdf5File::library_version() {
  const auto lock = enter_library();
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  H5get_libversion(&major, &minor, &release);
  return fmt::format("HDF5 {}.{}.{}", major, minor, release);
}

// The library's own test takes a lock. The signature comes first, or after a user's block.
bool Hdf5File::is_hdf5(const std::filesystem::path& path) {
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
  std::ifstream stream(path, std::ios::binary);
  std::string found(kSignature.size(), ' ');
  for (std::int64_t at = 0; stream.seekg(at).read(found.data(), std::ssize(found));
       at = std::max<std::int64_t>(2 * at, 512)) {
    if (found == kSignature) return true;
  }
  return false;
}

Hdf5File Hdf5File::open(const std::filesystem::path& path, const std::filesystem::path& shown) {
  const auto lock = enter_library();
  const std::string name = shown.empty() ? path : shown;
  if (!std::ifstream(path)) {
    throw InputError(fmt::format("{}: {}", name, std::generic_category().message(errno)));
  }
  if (!std::filesystem::is_regular_file(path)) throw InputError(name + ": not a file");
  if (std::filesystem::is_empty(path)) throw InputError(name + ": the file is empty");
  if (!is_hdf5(path)) {
    throw InputError(name + ": not an HDF5 file; `lockstep import` makes a data set from bars");
  }
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  skip_locks(access);
  const Checked<InputError> ok{name + ": the file is cut off or damaged"};
  return {std::make_shared<Handle>(ok(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access))), name};
}

Hdf5File Hdf5File::create(const std::filesystem::path& path, const std::filesystem::path& shown) {
  const auto lock = enter_library();
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  skip_locks(access);
  // From this format on, HDF5's own metadata has checksums too.
  H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
  // What waited in this buffer would be written as its array closes, where no error is heard.
  H5Pset_sieve_buf_size(access, 0);
  // A study's model has thousands of arrays, whose metadata would fill a cache of the usual size.
  H5AC_cache_config_t cache{.version = H5AC__CURR_CACHE_CONFIG_VERSION};
  H5Pget_mdc_config(access, &cache);
  cache.initial_size = cache.min_size = cache.max_size = 64 << 10;
  H5Pset_mdc_config(access, &cache);
  const hid_t file = writing(shown)(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
  return {std::make_shared<Handle>(file), shown};
}

Hdf5File Hdf5File::in_memory(const std::string& shown) {
  const auto lock = enter_library();
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_core(access, kChunkBytes * 16, false);
  // The library tells such files apart by their names.
  static std::int64_t count = 0;
  const std::string name = fmt::format("data set {} in memory", ++count);
  return {std::make_shared<Handle>(
              writing(shown)(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access))),
          shown};
}

// H5Fget_file_image would be simpler, but in HDF5 1.10 it spoils the superblock's checksum.
std::string Hdf5File::image(std::size_t bytes, const std::function<void(Hdf5File&)>& fill) {
  const auto lock = enter_library();
  std::string image;
  image.reserve(bytes + bytes / 8);
  static constexpr auto kResize = [](void*, std::size_t size, H5FD_file_image_op_t,
                                     void* text) -> void* {
    static_cast<std::string*>(text)->resize(size);
    return static_cast<std::string*>(text)->data();
  };
  H5FD_file_image_callbacks_t callbacks{
      .image_malloc = [](std::size_t size, H5FD_file_image_op_t use,
                         void* text) { return kResize(nullptr, size, use, text); },
      .image_realloc = kResize,
      .image_free = [](void*, H5FD_file_image_op_t, void*) -> herr_t { return 0; },
      .udata_copy = [](void* text) { return text; },
      .udata_free = [](void*) -> herr_t { return 0; },
      .udata = &image};
  {
    const std::string name = "a file in memory";
    const Handle access(H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_fapl_core(access, std::max<std::size_t>(bytes / 16, 4096), false);
    H5Pset_file_image_callbacks(access, &callbacks);
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    Hdf5File file(std::make_shared<Handle>(
                      writing(name)(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access))),
                  name);
    fill(file);
  }
  return image;
}

void Hdf5File::flush() {
  const auto lock = enter_library();
  writing(name_)(H5Fflush(*file_, H5F_SCOPE_GLOBAL));
}

bool Hdf5File::has(const std::string& array) const {
  const auto lock = enter_library();
  return reading(name_, array)(H5Lexists(*file_, array.c_str(), H5P_DEFAULT)) > 0;
}

std::vector<std::string> Hdf5File::list_arrays(const std::string& prefix) const {
  const auto lock = enter_library();
  std::vector<std::string> links;
  const auto collect = [](hid_t, const char* link, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(link);
    return 0;
  };
  reading(name_, "")(H5Lvisit(*file_, H5_INDEX_NAME, H5_ITER_INC, collect, &links));
  std::erase_if(links, [&](const std::string& link) {
    if (!link.starts_with(prefix)) return true;
    const Handle object(reading(name_, link)(H5Oopen(*file_, link.c_str(), H5P_DEFAULT)));
    return H5Iget_type(object) != H5I_DATASET;
  });
  return links;
}

std::shared_ptr<const Hdf5File::Array> Hdf5File::open_array(const std::string& array) const {
  const auto lock = enter_library();
  if (const auto known = open_arrays_->find(array); known != open_arrays_->end())
    return known->second;
  if (open_arrays_->size() == kMostOpenArrays) open_arrays_->clear();
  return (*open_arrays_)[array] = std::make_shared<Array>(*file_, name_, array);
}

Extents Hdf5File::extents(const std::string& array) const { return open_array(array)->extents; }

bool Hdf5File::holds_integers(const std::string& array) const {
  const auto lock = enter_library();
  return H5Tget_class(*open_array(array)->type) == H5T_INTEGER;
}

bool Hdf5File::holds_bytes(const std::string& array) const {
  const auto lock = enter_library();
  return H5Tequal(*open_array(array)->type, H5T_NATIVE_UINT8) > 0;
}

bool Hdf5File::has_checksum(const std::string& array) const {
  return open_array(array)->has_only_checksum;
}

std::int64_t Hdf5File::row_size(const std::string& array) const {
  return open_array(array)->row_size();
}

void Hdf5File::read_rows(const std::string& array, Element element, Range rows, void* to) const {
  if (rows.empty()) return;
  auto lock = enter_library();
  const std::shared_ptr<const Array> opened = open_array(array);
  const bool is_chunked =
      opened->plain_chunk_rows > 0 && rows.size() * opened->row_bytes >= kLeastDirectBytes;
  if ((is_chunked || opened->descriptor >= 0) &&
      H5Tequal(*opened->type, native_type(element)) > 0) {
    lock.unlock();
    auto* bytes = static_cast<std::byte*>(to);
    if (is_chunked ? opened->read_chunks(rows, bytes) : opened->read_contiguous(rows, bytes))
      return;
    lock.lock();
  }
  const Handle space(H5Dget_space(*opened->set));
  const Handle memory(select_rows(space, rows));
  const herr_t status = H5Dread(*opened->set, native_type(element), memory, space, H5P_DEFAULT, to);
  if (status < 0 && !opened->missing_filter.empty())
    throw InputError(
        fmt::format("{}: /{} is compressed with {}, which HDF5 itself cannot unpack; write it with "
                    "gzip or without compression",
                    name_, array, opened->missing_filter));
  reading(name_, array)(status);
}

std::vector<std::string> Hdf5File::read_strings(const std::string& array) const {
  const auto lock = enter_library();
  const auto ok = reading(name_, array);
  const Handle set(ok(H5Dopen2(*file_, array.c_str(), H5P_DEFAULT)));
  const Handle type(H5Dget_type(set));
  const Handle space(H5Dget_space(set));
  if (H5Tget_class(type) != H5T_STRING) throw InputError(ok.operation + ": it must hold strings");
  std::vector<std::string> strings(H5Sget_simple_extent_npoints(space));
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> pointers(strings.size());
    ok(H5Dread(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<void*>(pointers.data())));
    std::ranges::transform(pointers, strings.begin(),
                           [](const char* text) { return text != nullptr ? text : ""; });
    H5Dvlen_reclaim(type, space, H5P_DEFAULT, static_cast<void*>(pointers.data()));
    return strings;
  }
  const std::size_t width = H5Tget_size(type);
  std::vector<char> padded(width * strings.size());
  ok(H5Dread(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, padded.data()));
  for (std::size_t i = 0; i < strings.size(); ++i) {
    strings[i].assign(&padded[i * width], ::strnlen(&padded[i * width], width));
  }
  return strings;
}

std::optional<std::int64_t> Hdf5File::attribute(const std::string& key) const {
  const auto lock = enter_library();
  const Checked<InputError> ok{fmt::format("{}: cannot read the attribute {}", name_, key)};
  if (ok(H5Aexists(*file_, key.c_str())) == 0) return std::nullopt;
  const Handle attribute(ok(H5Aopen(*file_, key.c_str(), H5P_DEFAULT)));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1) {
    throw InputError(ok.operation + ": it must be one integer");
  }
  std::int64_t value = 0;
  ok(H5Aread(attribute, H5T_NATIVE_INT64, &value));
  return value;
}

void Hdf5File::declare_array(const std::string& array, Element element, const Extents& extents) {
  const auto lock = enter_library();
  const Dimensions dimensions(extents.begin(), extents.end());
  const Handle set(writing(name_)(create_array(*file_, array, native_type(element), dimensions)));
}

void Hdf5File::write_rows(const std::string& array, Element element, Range rows, const void* from) {
  const auto lock = enter_library();
  if (rows.empty()) return;
  const auto ok = writing(name_);
  const std::shared_ptr<const Array> opened = open_array(array);
  const Handle& set = *opened->set;
  const Handle space(H5Dget_space(set));
  const Handle memory(select_rows(space, rows));
  ok(H5Dwrite(set, native_type(element), memory, space, H5P_DEFAULT, from));
  ok(H5Dflush(set));
}

void Hdf5File::write_plain(const std::string& array, std::span<const std::byte> bytes) {
  const auto lock = enter_library();
  const auto ok = writing(name_);
  const Handle set(ok(create_array(*file_, array, H5T_NATIVE_UINT8, {bytes.size()}, true)));
  if (!bytes.empty())
    ok(H5Dwrite(set, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()));
}

// Strings have a fixed width, because HDF5 keeps variable ones outside the checksum.
void Hdf5File::write_strings(const std::string& array, std::span<const std::string> strings) {
  const auto lock = enter_library();
  std::size_t width = 1;
  for (const std::string& text : strings) width = std::max(width, text.size());
  std::vector<char> padded(width * strings.size());
  for (std::size_t i = 0; i < strings.size(); ++i) strings[i].copy(&padded[i * width], width);
  const Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, width);
  H5Tset_strpad(type, H5T_STR_NULLPAD);
  H5Tset_cset(type, H5T_CSET_UTF8);
  const auto ok = writing(name_);
  const Handle set(ok(create_array(*file_, array, type, {strings.size()})));
  ok(H5Dwrite(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, padded.data()));
  ok(H5Dflush(set));
}

void Hdf5File::set_attribute(const std::string& key, std::int64_t value) {
  const auto lock = enter_library();
  const auto ok = writing(name_);
  const Handle space(H5Screate(H5S_SCALAR));
  const Handle attribute(
      ok(H5Acreate2(*file_, key.c_str(), H5T_NATIVE_INT64, space, H5P_DEFAULT, H5P_DEFAULT)));
  ok(H5Awrite(attribute, H5T_NATIVE_INT64, &value));
}

}  // namespace lockstep
