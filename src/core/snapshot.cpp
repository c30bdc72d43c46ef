#include "lockstep/core/snapshot.hpp"

#include <fmt/format.h>

#include <utility>

#include "lockstep/core/error.hpp"
#include "lockstep/core/hash.hpp"
#include "lockstep/core/shard.hpp"

namespace lockstep {

void Snapshot::put_folder(const std::string& folder, const Snapshot& part) {
  for (const auto& [name, array] : part.arrays_)
    arrays_[fmt::format("{}/{}", folder, name)] = array;
}

Snapshot Snapshot::folder(const std::string& folder) const {
  const std::string prefix = folder + "/";
  Snapshot part;
  for (auto next = arrays_.lower_bound(prefix);
       next != arrays_.end() && next->first.starts_with(prefix); ++next)
    part.arrays_[next->first.substr(prefix.size())] = next->second;
  return part;
}

std::string Snapshot::text(const std::string& name) const {
  const std::span<const std::byte> letters = find(name, 1);
  return {reinterpret_cast<const char*>(letters.data()), letters.size()};
}

std::size_t Snapshot::bytes() const {
  std::size_t total = 0;
  for (const auto& [name, array] : arrays_) total += array.bytes.size();
  return total;
}

// The number of arrays; then each one's name and bytes, with their lengths before them.
std::vector<std::byte> Snapshot::pack(std::size_t unit) const {
  std::size_t size = sizeof size + bytes();
  for (const auto& [name, array] : arrays_) size += 2 * sizeof size + name.size();
  std::vector<std::byte> message(round_up(size, unit));
  auto next = message.begin();
  const auto add = [&](std::span<const std::byte> part) {
    next = std::ranges::copy(part, next).out;
  };
  const auto add_count = [&](std::size_t count) { add(std::as_bytes(std::span(&count, 1))); };
  add_count(arrays_.size());
  for (const auto& [name, array] : arrays_) {
    for (const std::span<const std::byte> part : {std::as_bytes(std::span(name)), array.bytes}) {
      add_count(part.size());
      add(part);
    }
  }
  return message;
}

Snapshot Snapshot::unpack(std::vector<std::byte> message) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(message));
  std::span<const std::byte> rest = *owner;
  const auto take = [&](std::size_t size) {
    return std::exchange(rest, rest.subspan(size)).first(size);
  };
  const auto take_count = [&] {
    std::size_t count = 0;
    std::memcpy(&count, take(sizeof count).data(), sizeof count);
    return count;
  };
  Snapshot all;
  for (std::size_t left = take_count(); left > 0; --left) {
    const std::span<const std::byte> name = take(take_count());
    all.arrays_[{reinterpret_cast<const char*>(name.data()), name.size()}] = {take(take_count()),
                                                                              owner};
  }
  return all;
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
