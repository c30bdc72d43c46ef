// Calling the HDF5 library: its lock, its handles and its errors.
#pragma once

#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>
#include <mutex>

#include "lockstep/core/error.hpp"
#include "lockstep/data/hdf5_file.hpp"

namespace lockstep {

/// Many builds of HDF5 are not thread-safe. Errors come back as exceptions, so it must not print
/// them, in any thread, and not at exit either.
inline std::unique_lock<std::recursive_mutex> enter_library() {
  static std::recursive_mutex mutex;
  std::unique_lock lock(mutex);
  [[maybe_unused]] static const herr_t once = H5dont_atexit();
  [[maybe_unused]] thread_local const herr_t silenced = H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

class Hdf5File::Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    const auto lock = enter_library();
    H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

using Handle = Hdf5File::Handle;
using Dimensions = std::vector<hsize_t>;

/// The innermost entry of HDF5's error stack is the one that names the cause.
inline std::string last_cause() {
  std::string cause;
  const auto take_first = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_first, &cause);
  std::erase(cause, '\n');
  // A failed system call comes wrapped in a page of details.
  constexpr std::string_view kSystem = "error message = '";
  if (const std::size_t at = cause.find(kSystem); at != std::string::npos) {
    cause = cause.substr(at + kSystem.size(),
                         cause.find('\'', at + kSystem.size()) - at - kSystem.size());
  }
  return cause;
}

/// Passes HDF5's results through, and throws on a negative one.
template <class Error>
struct Checked {
  std::string operation;

  template <class Result>
  Result operator()(Result result) const {
    if (result < 0) throw Error(fmt::format("{}: {}", operation, last_cause()));
    return result;
  }
};

inline Checked<InputError> reading(const std::string& file, const std::string& array) {
  return {fmt::format("{}: cannot read /{}", file, array)};
}

inline Dimensions dimensions_of(hid_t space) {
  Dimensions dimensions(std::max(0, H5Sget_simple_extent_ndims(space)));
  H5Sget_simple_extent_dims(space, dimensions.data(), nullptr);
  return dimensions;
}

/// File locks fail on some parallel file systems, and on a file that h5py holds open. No file is
/// ever changed in place.
inline void skip_locks(hid_t access) { H5Pset_file_locking(access, false, true); }

}  // namespace lockstep
