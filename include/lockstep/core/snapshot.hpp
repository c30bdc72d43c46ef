#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace lockstep {

/// Named arrays on the host: a model, or all the state of a run. Copies share the arrays, which
/// never change.
class Snapshot {
 public:
  struct Array {
    std::span<const std::byte> bytes;
    std::shared_ptr<const void> owner;
  };
  using Arrays = std::map<std::string, Array>;

  /// Stores a vector, an array or a string under `name`.
  template <class Container>
  void put(const std::string& name, Container values) {
    static_assert(!std::ranges::view<Container>);
    const auto owner = std::make_shared<const Container>(std::move(values));
    arrays_[name] = {std::as_bytes(std::span(*owner)), owner};
  }

  template <class T>
  [[nodiscard]] std::vector<T> get(const std::string& name) const {
    static_assert(std::is_trivially_copyable_v<T>);
    const std::span<const std::byte> bytes = find(name, sizeof(T));
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!bytes.empty()) std::memcpy(static_cast<void*>(values.data()), bytes.data(), bytes.size());
    return values;
  }

  /// The value of an array that holds one.
  template <class T>
  [[nodiscard]] T one(const std::string& name) const {
    return get<T>(name).at(0);
  }

  [[nodiscard]] std::string text(const std::string& name) const;
  [[nodiscard]] bool has(const std::string& name) const { return arrays_.contains(name); }

  /// Adds the arrays of `part` under the names "folder/name".
  void put_folder(const std::string& folder, const Snapshot& part);
  [[nodiscard]] Snapshot folder(const std::string& folder) const;

  [[nodiscard]] const Arrays& arrays() const { return arrays_; }
  [[nodiscard]] bool empty() const { return arrays_.empty(); }
  [[nodiscard]] std::uint64_t hash(std::uint64_t seed) const;
  [[nodiscard]] std::size_t bytes() const;

  /// Serialises the snapshot as a message to another rank of the same build, padded with zeros to a
  /// multiple of `unit` bytes.
  [[nodiscard]] std::vector<std::byte> pack(std::size_t unit = 1) const;
  static Snapshot unpack(std::vector<std::byte> message);

 private:
  [[nodiscard]] std::span<const std::byte> find(const std::string& name,
                                                std::size_t element_size) const;

  Arrays arrays_;
};

}  // namespace lockstep
