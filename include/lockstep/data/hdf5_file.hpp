#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "lockstep/core/shard.hpp"

namespace lockstep {

using Extents = std::vector<std::int64_t>;

/// An HDF5 file as named arrays. Errors name the file.
/// Any thread may read it.
class Hdf5File {
 public:
  /// Opens a file to read. Errors name it as `shown`, the name that the user knows.
  static Hdf5File open(const std::filesystem::path& path, const std::filesystem::path& shown = {});
  static Hdf5File create(const std::filesystem::path& path, const std::filesystem::path& shown);
  /// Creates a file that lies in memory, and ends with its last copy.
  static Hdf5File in_memory(const std::string& shown);
  /// The bytes of a file that `fill` writes in memory. Its arrays come to about `bytes`.
  static std::string image(std::size_t bytes, const std::function<void(Hdf5File&)>& fill);
  static std::string library_version();
  static bool is_hdf5(const std::filesystem::path& path);

  /// Writes out what is buffered. Unlike the destructor, it reports a failure.
  void flush();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool has(const std::string& array) const;
  /// The names of the arrays that begin with `prefix`.
  [[nodiscard]] std::vector<std::string> list_arrays(const std::string& prefix) const;
  [[nodiscard]] Extents extents(const std::string& array) const;
  [[nodiscard]] bool holds_integers(const std::string& array) const;
  [[nodiscard]] bool holds_bytes(const std::string& array) const;
  [[nodiscard]] bool has_checksum(const std::string& array) const;

  /// Reads whole rows of an array, converted to T.
  template <class T>
  [[nodiscard]] std::vector<T> read(const std::string& array, Range rows) const {
    std::vector<T> values(rows.size() * row_size(array));
    read(array, rows, values.data());
    return values;
  }

  template <class T>
  void read(const std::string& array, Range rows, T* to) const {
    read_rows(array, element_of<T>(), rows, to);
  }
  template <class T>
  [[nodiscard]] std::vector<T> read(const std::string& array) const {
    const Extents all = extents(array);
    return read<T>(array, {0, all.empty() ? 0 : all[0]});
  }
  [[nodiscard]] std::vector<std::string> read_strings(const std::string& array) const;
  [[nodiscard]] std::optional<std::int64_t> attribute(const std::string& key) const;

  /// Creates an array that is stored in chunks, each with a checksum.
  template <class T>
  void declare(const std::string& array, const Extents& extents) {
    declare_array(array, element_of<T>(), extents);
  }
  /// Writes whole rows of a declared array, from row `first` on.
  template <class Values>
  void write_at(const std::string& array, std::int64_t first, const Values& values) {
    const Range rows{first, first + std::ssize(values) / row_size(array)};
    write_rows(array, element_of<typename Values::value_type>(), rows, values.data());
  }
  template <class Values>
  void write(const std::string& array, const Values& values) {
    declare<typename Values::value_type>(array, {std::ssize(values)});
    write_at(array, 0, values);
  }
  /// Writes an array in one piece with no checksum, which is several times quicker for a small one.
  void write_plain(const std::string& array, std::span<const std::byte> bytes);
  void write_strings(const std::string& array, std::span<const std::string> strings);
  void set_attribute(const std::string& key, std::int64_t value);

  enum class Element { kByte, kInt64, kFloat, kDouble };
  class Handle;

 private:
  struct Array;
  using OpenArrays = std::map<std::string, std::shared_ptr<const Array>>;

  Hdf5File(std::shared_ptr<Handle> file, std::string name);

  template <class T>
  static constexpr Element element_of() {
    if constexpr (std::is_same_v<T, std::byte>) {
      return Element::kByte;
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      return Element::kInt64;
    } else {
      static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>);
      return std::is_same_v<T, float> ? Element::kFloat : Element::kDouble;
    }
  }

  [[nodiscard]] std::shared_ptr<const Array> open_array(const std::string& array) const;
  [[nodiscard]] std::int64_t row_size(const std::string& array) const;
  void read_rows(const std::string& array, Element element, Range rows, void* to) const;
  void declare_array(const std::string& array, Element element, const Extents& extents);
  void write_rows(const std::string& array, Element element, Range rows, const void* from);

  std::shared_ptr<Handle> file_;
  std::string name_;
  /// The most recently used arrays. An open array keeps the chunks that it has unpacked.
  std::shared_ptr<OpenArrays> open_arrays_ = std::make_shared<OpenArrays>();
};

}  // namespace lockstep
