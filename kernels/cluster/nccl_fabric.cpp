#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "cluster/communicator.hpp"
#include "device/cuda_device.hpp"
#include "lockstep/cluster/fabric.hpp"
#include "lockstep/core/stopwatch.hpp"
#include "lockstep/core/waiting.hpp"
#include "lockstep/device/buffer.hpp"

namespace lockstep {
namespace {

enum Memory : std::size_t { kPlain, kManaged, kRegistered };

class NcclFabric final : public Fabric {
 public:
  NcclFabric(const World& world, CudaDevice& device, bool shared)
      : rank_(world.rank()), device_(device), communicator_(world, shared) {
    add(ElementType::of<__half, float>("float16", 0x1p-10), ncclFloat16);
    add(ElementType::of<__nv_bfloat16, float>("bfloat16", 0x1p-7), ncclBfloat16);
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 24, 0)
    if (loaded_nccl_version() < NCCL_VERSION(2, 24, 0)) return;
    // NCCL's short cut for a lone rank cannot scale fp8.
    if (world.sum(device.properties().major >= 9 ? 0 : 1) > 0 || world.size() == 1) return;
    add(ElementType::of<__nv_fp8_e4m3, float>("float8e4m3", 0x1p-3), ncclFloat8e4m3);
    add(ElementType::of<__nv_fp8_e5m2, float>("float8e5m2", 0x1p-2), ncclFloat8e5m2);
#endif
  }

  [[nodiscard]] std::string name() const override { return "NCCL"; }
  [[nodiscard]] std::vector<ElementType> types() const override { return types_; }
  [[nodiscard]] std::vector<Operation> operations() const override {
    using enum Operation;
    return {kSum, kProduct, kMinimum, kMaximum, kAverage, kScaledSum};
  }
  [[nodiscard]] std::vector<std::string> entries() const override {
    return {"plain", "managed", "registered"};
  }

  void run(std::span<const Exchange> exchanges, std::size_t stride, std::span<const std::byte> sent,
           std::span<std::byte> received) override {
    const std::shared_ptr<std::byte> memory = allocate(exchanges[0].memory, 2 * sent.size());
    const std::span both(memory.get(), 2 * sent.size());
    device_.copy(both, sent);
    device_.copy(both.last(sent.size()), received);
    for (std::size_t i = 0; i < exchanges.size(); ++i)
      enqueue(exchanges[i], &both[i * stride], &both[sent.size() + i * stride]);
    device_.copy(received, both.last(sent.size()));
  }

  double time_sums(std::size_t count, int repeats) override {
    const Buffer<std::int64_t> values(device_, count);
    device_.wait();
    const Stopwatch stopwatch;
    const Waiting waiting(Waiting::kGpu);
    for (int i = 0; i < repeats; ++i)
      check(LOCKSTEP_NCCL(ncclAllReduce)(values.data(), values.data(), count, ncclInt64, ncclSum,
                                         communicator_, device_.stream()),
            "NCCL all-reduce");
    device_.wait();
    return stopwatch.seconds();
  }

 private:
  void add(const ElementType& type, ncclDataType_t code) {
    types_.push_back(type);
    codes_.push_back(code);
  }

  std::shared_ptr<std::byte> allocate(std::size_t kind, std::size_t bytes) {
    void* memory = nullptr;
    if (kind != kRegistered) {
      check(kind == kPlain ? cudaMalloc(&memory, bytes) : cudaMallocManaged(&memory, bytes),
            "allocating on the GPU");
      return {static_cast<std::byte*>(memory), cudaFree};
    }
    void* handle = nullptr;
    check(LOCKSTEP_NCCL(ncclMemAlloc)(&memory, bytes), "allocating through NCCL");
    check(LOCKSTEP_NCCL(ncclCommRegister)(communicator_, memory, bytes, &handle),
          "registering memory with NCCL");
    return {static_cast<std::byte*>(memory), [this, handle](void* registered) {
              LOCKSTEP_NCCL(ncclCommDeregister)(communicator_, handle);
              LOCKSTEP_NCCL(ncclMemFree)(registered);
            }};
  }

  void enqueue(const Exchange& exchange, const std::byte* sent, std::byte* received) {
    const ElementType& element = types_[exchange.type];
    const ncclDataType_t type = codes_[exchange.type];
    const std::byte* from =
        exchange.in_place ? received + exchange.input_at(rank_) * element.size : sent;
    std::byte* to = received + exchange.result_at(rank_) * element.size;
    const bool is_scaled = exchange.operation == Operation::kScaledSum;
    ncclRedOp_t operation = std::array{ncclSum, ncclProd, ncclMin, ncclMax, ncclAvg, ncclSum}.at(
        static_cast<int>(exchange.operation));
    if (is_scaled) {
      alignas(double) std::array<std::byte, sizeof(double)> factor{};
      element.store(kPremultiplier, factor.data());
      check(LOCKSTEP_NCCL(ncclRedOpCreatePreMulSum)(&operation, factor.data(), type,
                                                    ncclScalarHostImmediate, communicator_),
            "making a pre-multiplied sum");
    }
    const Waiting waiting(Waiting::kGpu);
    cudaStream_t stream = device_.stream();
    const std::size_t count = exchange.count;
    switch (exchange.pattern) {
      case Pattern::kAllReduce:
        check(LOCKSTEP_NCCL(ncclAllReduce)(from, to, count, type, operation, communicator_, stream),
              "NCCL all-reduce");
        break;
      case Pattern::kBroadcast:
        check(LOCKSTEP_NCCL(ncclBroadcast)(from, to, count, type, exchange.root, communicator_,
                                           stream),
              "NCCL broadcast");
        break;
      case Pattern::kReduce:
        check(LOCKSTEP_NCCL(ncclReduce)(from, to, count, type, operation, exchange.root,
                                        communicator_, stream),
              "NCCL reduce");
        break;
      case Pattern::kAllGather:
        check(LOCKSTEP_NCCL(ncclAllGather)(from, to, count, type, communicator_, stream),
              "NCCL all-gather");
        break;
      case Pattern::kReduceScatter:
        check(LOCKSTEP_NCCL(ncclReduceScatter)(from, to, count, type, operation, communicator_,
                                               stream),
              "NCCL reduce-scatter");
    }
    if (is_scaled) LOCKSTEP_NCCL(ncclRedOpDestroy)(operation, communicator_);
  }

  int rank_;
  CudaDevice& device_;
  Communicator communicator_;
  std::vector<ElementType> types_ = common_types();
  std::vector<ncclDataType_t> codes_{ncclInt8,  ncclUint8,  ncclInt32,   ncclUint32,
                                     ncclInt64, ncclUint64, ncclFloat32, ncclFloat64};
};

}  // namespace

std::unique_ptr<Fabric> make_nccl_fabric(const World& world, Device& device, bool shared) {
  return std::make_unique<NcclFabric>(world, cuda(device), shared);
}

}  // namespace lockstep
