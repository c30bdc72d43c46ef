#include "hdf5_virtual.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "lockstep/core/text.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

/// The text from a function of HDF5 that tells its length when it is given no room.
template <class Get, class... Arguments>
std::string text_from(Get get, Arguments... arguments) {
  std::string text(std::max<ssize_t>(get(arguments..., nullptr, 0), 0), ' ');
  get(arguments..., text.data(), text.size() + 1);
  return text;
}

/// Where HDF5 looks for a source, in its order. `own` is the virtual array's file.
std::vector<fs::path> places_of(const fs::path& source, const fs::path& own) {
  if (source == ".") return {own};
  const fs::path name = source.is_absolute() ? source.filename() : source;
  std::vector<fs::path> places;
  if (source.is_absolute()) places.push_back(source);
  const char* prefixes = std::getenv("HDF5_VDS_PREFIX");
  for (const std::string& prefix : split_list(prefixes != nullptr ? prefixes : "", ':'))
    places.push_back(prefix.starts_with("${ORIGIN}")
                         ? fs::path(own.parent_path().string() + prefix.substr(9)) / name
                         : prefix / name);
  std::error_code absent;
  places.insert(places.end(),
                {own.parent_path() / name, name, fs::canonical(own, absent).parent_path() / name});
  return places;
}

/// The values that a source holds, or -1 where it cannot be opened.
hssize_t size_of_source(const fs::path& own, const fs::path& source, const std::string& array) {
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  skip_locks(access);
  for (const fs::path& place : places_of(source, own)) {
    const Handle file(H5Fopen(place.c_str(), H5F_ACC_RDONLY, access));
    if (file < 0) continue;
    const Handle set(H5Dopen2(file, array.c_str(), H5P_DEFAULT));
    return set < 0 ? -1 : H5Sget_simple_extent_npoints(Handle(H5Dget_space(set)));
  }
  return -1;
}

}  // namespace

void check_virtual_sources(hid_t set, hid_t layout, const std::string& operation) {
  const fs::path own = fs::absolute(text_from(H5Fget_name, set));
  std::size_t count = 0;
  H5Pget_virtual_count(layout, &count);
  hssize_t unmapped = H5Sget_simple_extent_npoints(Handle(H5Dget_space(set)));
  for (std::size_t i = 0; i < count; ++i) {
    const hssize_t mapped = H5Sget_select_npoints(Handle(H5Pget_virtual_vspace(layout, i)));
    // An array with no fixed end is only as long as the sources that are there.
    if (mapped < 0) return;
    unmapped -= mapped;
    const std::string source = text_from(H5Pget_virtual_filename, layout, i);
    const std::string array = text_from(H5Pget_virtual_dsetname, layout, i);
    if (size_of_source(own, source, array) < mapped)
      throw InputError(
          fmt::format("{}: it is virtual, and its source {} in {} is missing or cut short",
                      operation, quote(array), source));
  }
  if (unmapped > 0)
    throw InputError(
        fmt::format("{}: it is virtual, and {} of its values have no source", operation, unmapped));
}

}  // namespace lockstep
