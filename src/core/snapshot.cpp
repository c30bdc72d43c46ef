#include "lockstep/core/snapshot.hpp"

#include <fmt/format.h>

#include "lockstep/core/error.hpp"
#include "lockstep/core/hash.hpp"

namespace lockstep {

void Snapshot::put_folder(const std::string& folder, const Snapshot& part) {
  for (const auto& [name, array] : part.arrays_)
    arrays_[fmt::format("{}/{}", folder, name)] = array;
}

Snapshot Snapshot::folder(const std::string& folder) const {
  const std::string prefix = folder + "/";
  Snapshot part;
  for (const auto& [name, array] : arrays_) {
    if (name.starts_with(prefix)) part.arrays_[name.substr(prefix.size())] = array;
  }
  return part;
}

std::uint64_t Snapshot::hash(std::uint64_t seed) const {
  for (const auto& [name, array] : arrays_) seed = hash_bytes(array.bytes, seed);
  return seed;
}

std::span<const std::byte> Snapshot::find(const std::string& name, std::size_t element_size) const {
  const auto found = arrays_.find(name);
  if (found == arrays_.end() || found->second.bytes.size() % element_size != 0) {
    throw InputError(fmt::format("the checkpoint's array {} is missing or cut off", name));
  }
  return found->second.bytes;
}

}  // namespace lockstep
