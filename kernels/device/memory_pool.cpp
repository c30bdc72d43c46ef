#include "device/memory_pool.hpp"

#include <cuda.h>

#include <algorithm>
#include <limits>

#include "device/cuda_device.hpp"
#include "device/driver_function.hpp"
#include "lockstep/core/shard.hpp"

namespace lockstep {

class MemoryPool::Block {
 public:
  virtual ~Block() = default;
  /// Grows the block to `wanted` bytes. False where it cannot hold so much.
  virtual bool grow_to(std::size_t wanted) = 0;

  void* memory = nullptr;
  std::size_t bytes = 0;
  bool can_grow = false;
};

namespace {

/// The driver maps memory in units of this size.
constexpr std::size_t kUnit = std::size_t{2} << 20;
constexpr std::size_t kRoomToGrow = 64;
constexpr std::size_t kLongestRange = std::size_t{1} << 38;
constexpr std::size_t kMostSpare = 2048;
constexpr int kHostMappingSince = 12'050;

class FixedBlock final : public MemoryPool::Block {
 public:
  FixedBlock(std::size_t size, MemoryPool::Place place)
      : is_host_(place == MemoryPool::Place::kHost) {
    const cudaError_t status = is_host_ ? cudaMallocHost(&memory, size) : cudaMalloc(&memory, size);
    if (status != cudaErrorMemoryAllocation) check(status, "allocating memory for the GPU");
    cudaGetLastError();
    bytes = status == cudaSuccess ? size : 0;
  }
  FixedBlock(const FixedBlock&) = delete;
  FixedBlock& operator=(const FixedBlock&) = delete;
  ~FixedBlock() override { is_host_ ? cudaFreeHost(memory) : cudaFree(memory); }

  bool grow_to(std::size_t wanted) override { return wanted <= bytes; }

 private:
  bool is_host_;
};

class GrowingBlock final : public MemoryPool::Block {
 public:
  GrowingBlock(std::size_t size, int ordinal, MemoryPool::Place place)
      : range_(
            round_up(std::clamp(kRoomToGrow * size, size, std::max(size, kLongestRange)), kUnit)),
        readers_{{{CU_MEM_LOCATION_TYPE_DEVICE, ordinal}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}} {
    if (place == MemoryPool::Place::kHost) {
      int driver = 0;
      int node = 0;
      cudaDriverGetVersion(&driver);
      if (driver < kHostMappingSince) return;
      cudaDeviceGetAttribute(&node, cudaDevAttrHostNumaId, ordinal);
      readers_.push_back({{CU_MEM_LOCATION_TYPE_HOST_NUMA, std::max(node, 0)},
                          CU_MEM_ACCESS_FLAGS_PROT_READWRITE});
    }
    can_grow = LOCKSTEP_DRIVER(cuMemAddressReserve)(&start_, range_, kUnit, 0, 0) == CUDA_SUCCESS;
    memory = reinterpret_cast<void*>(start_);  // NOLINT(performance-no-int-to-ptr)
  }
  GrowingBlock(const GrowingBlock&) = delete;
  GrowingBlock& operator=(const GrowingBlock&) = delete;
  ~GrowingBlock() override {
    if (bytes > 0) unmap_(start_, bytes);
    if (can_grow) free_range_(start_, range_);
  }

  bool grow_to(std::size_t wanted) override {
    if (wanted <= bytes) return true;
    if (!can_grow || wanted > range_) return false;
    const std::size_t more = round_up(wanted - bytes, kUnit);
    CUmemAllocationProp kind{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                             .location = readers_.back().location};
    CUmemGenericAllocationHandle piece = 0;
    if (LOCKSTEP_DRIVER(cuMemCreate)(&piece, more, &kind, 0) != CUDA_SUCCESS) return false;
    const bool is_mapped =
        LOCKSTEP_DRIVER(cuMemMap)(start_ + bytes, more, 0, piece, 0) == CUDA_SUCCESS;
    // From here on the mapping owns the piece.
    LOCKSTEP_DRIVER(cuMemRelease)(piece);
    if (!is_mapped) return false;
    if (LOCKSTEP_DRIVER(cuMemSetAccess)(start_ + bytes, more, readers_.data(), readers_.size()) !=
        CUDA_SUCCESS) {
      unmap_(start_ + bytes, more);
      return false;
    }
    bytes += more;
    return true;
  }

 private:
  decltype(cuMemUnmap)* unmap_ = LOCKSTEP_DRIVER(cuMemUnmap);
  decltype(cuMemAddressFree)* free_range_ = LOCKSTEP_DRIVER(cuMemAddressFree);
  CUdeviceptr start_ = 0;
  std::size_t range_;
  /// Who may access the memory. The last entry is where it lies.
  std::vector<CUmemAccessDesc> readers_;
};

}  // namespace

MemoryPool::MemoryPool(int ordinal, Place place) : ordinal_(ordinal), place_(place) {}
MemoryPool::~MemoryPool() = default;

std::unique_ptr<MemoryPool::Block> MemoryPool::make_block(std::size_t bytes) const {
  if (keeps_ && bytes >= kUnit) {
    auto block = std::make_unique<GrowingBlock>(bytes, ordinal_, place_);
    if (block->grow_to(bytes)) return block;
  }
  auto block = std::make_unique<FixedBlock>(bytes, place_);
  return block->grow_to(bytes) ? std::move(block) : nullptr;
}

void* MemoryPool::take(std::size_t bytes) {
  // A block serves if it is at most twice too large, or can grow and is at most four times too
  // small.
  const auto misfit = [bytes](const std::unique_ptr<Block>& block) {
    const bool serves = block->bytes >= bytes ? block->bytes <= 2 * bytes
                                              : block->can_grow && 4 * block->bytes >= bytes;
    return serves ? std::max(block->bytes, bytes) - std::min(block->bytes, bytes)
                  : std::numeric_limits<std::size_t>::max();
  };
  std::unique_ptr<Block> block;
  const auto nearest = std::ranges::min_element(spare_, {}, misfit);
  if (nearest != spare_.end() && misfit(*nearest) <= bytes && (*nearest)->grow_to(bytes)) {
    block = std::move(*nearest);
    spare_.erase(nearest);
  }
  if (!block) block = make_block(bytes);
  if (!block) {
    spare_.clear();
    block = make_block(bytes);
  }
  return block ? in_use_.emplace_back(std::move(block))->memory : nullptr;
}

void MemoryPool::give_back(void* memory) noexcept {
  const auto block =
      std::ranges::find(in_use_, memory, [](const auto& one) { return one->memory; });
  if (keeps_) spare_.push_back(std::move(*block));
  if (spare_.size() > kMostSpare) spare_.erase(spare_.begin());
  in_use_.erase(block);
}

std::size_t MemoryPool::spare_bytes() const {
  std::size_t bytes = 0;
  for (const auto& block : spare_) bytes += block->bytes;
  return bytes;
}

}  // namespace lockstep
