#include "lockstep/store/archive.hpp"

#include <fmt/format.h>

#include "lockstep/core/hash.hpp"

namespace lockstep {

namespace {

/// The checksum is a sum over the arrays, so that they may be written in any order.
std::uint64_t checksum_of(const Snapshot& arrays) {
  std::uint64_t sum = 0;
  for (const auto& [name, array] : arrays.arrays())
    sum += hash_bytes(array.bytes, hash_bytes(std::as_bytes(std::span(name)), 0));
  return sum;
}

}  // namespace

ArchiveWriter::ArchiveWriter(const std::filesystem::path& path)
    : pending_(path), file_(std::make_unique<Hdf5File>(Hdf5File::create(pending_.path(), path))) {
  file_->set_attribute("format_version", kRunVersion);
}

void ArchiveWriter::add(const Snapshot& arrays) {
  checksum_ += checksum_of(arrays);
  for (const auto& [name, array] : arrays.arrays()) file_->write_plain(name, array.bytes);
}

void ArchiveWriter::commit() {
  file_->set_attribute("checksum", static_cast<std::int64_t>(checksum_));
  file_->flush();
  file_.reset();
  pending_.commit();
}

void write_archive(const std::filesystem::path& path, const Snapshot& arrays) {
  ArchiveWriter writer(path);
  writer.add(arrays);
  writer.commit();
}

std::string archive_image(const Snapshot& arrays) {
  return Hdf5File::image(arrays.bytes(), [&](Hdf5File& file) {
    file.set_attribute("format_version", kRunVersion);
    file.set_attribute("checksum", static_cast<std::int64_t>(checksum_of(arrays)));
    for (const auto& [name, array] : arrays.arrays()) file.write_plain(name, array.bytes);
  });
}

Snapshot read_archive(const std::filesystem::path& path, const std::string& prefix) {
  const Hdf5File file = Hdf5File::open(path);
  const std::int64_t version = file.attribute("format_version").value_or(0);
  if (version > kRunVersion)
    throw LaterFormat(
        fmt::format("{}: a later Lockstep wrote it, in format {}", file.name(), version));
  Snapshot arrays;
  for (const std::string& name : file.list_arrays(prefix))
    arrays.put(name, file.read<std::byte>(name));
  // Format 1 chains the arrays' hashes.
  if (prefix.empty() &&
      file.attribute("checksum") !=
          static_cast<std::int64_t>(version > 1 ? checksum_of(arrays) : arrays.hash(0)))
    throw InputError(file.name() + ": its checksum is wrong");
  return arrays;
}

Snapshot broadcast(const World& world, Snapshot arrays) {
  if (world.size() == 1) return arrays;
  if (!world.is_root()) arrays = {};
  auto next = arrays.arrays().begin();
  for (auto left = world.sum(arrays.arrays().size()); left > 0; --left) {
    std::string name;
    std::vector<std::byte> bytes;
    if (world.is_root()) {
      name = next->first;
      bytes.assign(next->second.bytes.begin(), next->second.bytes.end());
      ++next;
    }
    world.broadcast(name);
    world.broadcast(bytes);
    if (!world.is_root()) arrays.put(name, std::move(bytes));
  }
  return arrays;
}

}  // namespace lockstep
