#include <array>

#include "device/cuda_device.hpp"
#include "lockstep/device/buffer.hpp"

namespace lockstep {
namespace {

/// Pages take two slots in turn, and a stream of its own fills one while the other is in use.
class DoubleBuffer final : public PageFeed {
 public:
  DoubleBuffer(CudaDevice& device, std::size_t page_bytes) : device_(device) {
    for (Slot& slot : slots_)
      slot = {Buffer<std::byte>(device, page_bytes, "bins"), make_event(), make_event()};
    device.wait();
    check(cudaStreamCreateWithFlags(&copies_, cudaStreamNonBlocking), "creating a stream");
  }
  DoubleBuffer(const DoubleBuffer&) = delete;
  DoubleBuffer& operator=(const DoubleBuffer&) = delete;
  ~DoubleBuffer() override { cudaStreamDestroy(copies_); }

  /// A copy from memory that is not pinned holds up the host, but by then the work on the page
  /// before is queued.
  void each(std::span<const std::span<const std::byte>> pages, const Use& use) override {
    for (std::size_t i = 0; i < pages.size(); ++i) {
      const Slot& slot = slots_[turn_++ % slots_.size()];
      check(cudaStreamWaitEvent(copies_, slot.used.get()), "ordering a page's copy");
      check(cudaMemcpyAsync(slot.bytes.data(), pages[i].data(), pages[i].size(),
                            cudaMemcpyHostToDevice, copies_),
            "copying a page");
      check(cudaEventRecord(slot.filled.get(), copies_), "marking a page's copy");
      check(cudaStreamWaitEvent(device_.stream(), slot.filled.get()), "ordering a page's use");
      use(i, slot.bytes.data());
      check(cudaEventRecord(slot.used.get(), device_.stream()), "marking a page's use");
    }
  }

 private:
  struct Slot {
    Buffer<std::byte> bytes;
    Event filled;
    Event used;
  };

  CudaDevice& device_;
  std::array<Slot, 2> slots_;
  cudaStream_t copies_ = nullptr;
  std::size_t turn_ = 0;
};

}  // namespace

std::unique_ptr<PageFeed> CudaDevice::make_feed(std::size_t page_bytes) {
  return std::make_unique<DoubleBuffer>(*this, page_bytes);
}

}  // namespace lockstep
