#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace lockstep {

/// Named arrays on the host: a model, or all the state of a run.
class Snapshot {
 public:
  using Arrays = std::map<std::string, std::vector<std::byte>>;

  template <class Container>
  void put(const std::string& name, const Container& values) {
    const auto bytes = std::as_bytes(std::span(values));
    arrays_[name].assign(bytes.begin(), bytes.end());
  }

  template <class T>
  [[nodiscard]] std::vector<T> get(const std::string& name) const {
    static_assert(std::is_trivially_copyable_v<T>);
    const std::span<const std::byte> bytes = find(name, sizeof(T));
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!bytes.empty()) std::memcpy(static_cast<void*>(values.data()), bytes.data(), bytes.size());
    return values;
  }

  /// Adds the arrays of `part` under the names "folder/name".
  void put_folder(const std::string& folder, const Snapshot& part);
  [[nodiscard]] Snapshot folder(const std::string& folder) const;

  [[nodiscard]] const Arrays& arrays() const { return arrays_; }
  [[nodiscard]] bool empty() const { return arrays_.empty(); }
  [[nodiscard]] std::uint64_t hash(std::uint64_t seed) const;

 private:
  [[nodiscard]] std::span<const std::byte> find(const std::string& name,
                                                std::size_t element_size) const;

  Arrays arrays_;
};

}  // namespace lockstep
