#include <mpi.h>

#include <algorithm>

#include "lockstep/cluster/fabric.hpp"
#include "lockstep/core/stopwatch.hpp"
#include "lockstep/core/waiting.hpp"

namespace lockstep {
namespace {

class MpiFabric final : public Fabric {
 public:
  explicit MpiFabric(const World& world) : world_(world) {
    int is_started = 0;
    MPI_Initialized(&is_started);
    is_started_ = is_started != 0;
  }

  [[nodiscard]] std::string name() const override { return is_started_ ? "MPI" : "none"; }
  /// A process that no launcher started has nothing to check.
  [[nodiscard]] std::vector<ElementType> types() const override {
    return is_started_ ? common_types() : std::vector<ElementType>();
  }
  [[nodiscard]] std::vector<Operation> operations() const override {
    return {Operation::kSum, Operation::kProduct, Operation::kMinimum, Operation::kMaximum};
  }
  [[nodiscard]] std::vector<std::string> entries() const override { return {"plain"}; }

  void run(std::span<const Exchange> exchanges, std::size_t stride, std::span<const std::byte> sent,
           std::span<std::byte> received) override {
    for (std::size_t i = 0; i < exchanges.size(); ++i)
      run(exchanges[i], &sent[i * stride], &received[i * stride]);
  }

  double time_sums(std::size_t count, int repeats) override {
    std::vector<std::int64_t> values(count);
    const Stopwatch stopwatch;
    for (int i = 0; i < repeats; ++i) world_.sum(values);
    return stopwatch.seconds();
  }

 private:
  void run(const Exchange& exchange, const std::byte* sent, std::byte* received) const {
    const std::array types{MPI_INT8_T,  MPI_UINT8_T,  MPI_INT32_T, MPI_UINT32_T,
                           MPI_INT64_T, MPI_UINT64_T, MPI_FLOAT,   MPI_DOUBLE};
    MPI_Datatype type = types.at(exchange.type);
    MPI_Op operation =
        std::array{MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX}.at(static_cast<int>(exchange.operation));
    const auto count = static_cast<int>(exchange.count);
    const std::size_t bytes = exchange.count * common_types()[exchange.type].size;
    const void* source = exchange.in_place ? MPI_IN_PLACE : sent;
    const Waiting waiting(Waiting::kRanks);
    switch (exchange.pattern) {
      case Pattern::kAllReduce:
        MPI_Allreduce(source, received, count, type, operation, MPI_COMM_WORLD);
        break;
      case Pattern::kBroadcast:
        if (!exchange.in_place && world_.rank() == exchange.root)
          std::copy_n(sent, bytes, received);
        MPI_Bcast(received, count, type, exchange.root, MPI_COMM_WORLD);
        break;
      case Pattern::kReduce:
        MPI_Reduce(world_.rank() == exchange.root ? source : sent, received, count, type, operation,
                   exchange.root, MPI_COMM_WORLD);
        break;
      case Pattern::kAllGather:
        MPI_Allgather(source, count, type, received, count, type, MPI_COMM_WORLD);
        break;
      case Pattern::kReduceScatter:
        MPI_Reduce_scatter_block(source, received, count, type, operation, MPI_COMM_WORLD);
        // In place, MPI leaves the result at the start.
        if (exchange.in_place && world_.rank() > 0)
          std::copy_n(received, bytes, received + world_.rank() * bytes);
    }
  }

  const World& world_;
  bool is_started_ = false;
};

}  // namespace

std::vector<ElementType> common_types() {
  return {ElementType::of<std::int8_t>("int8", 0),    ElementType::of<std::uint8_t>("uint8", 0),
          ElementType::of<std::int32_t>("int32", 0),  ElementType::of<std::uint32_t>("uint32", 0),
          ElementType::of<std::int64_t>("int64", 0),  ElementType::of<std::uint64_t>("uint64", 0),
          ElementType::of<float>("float32", 0x1p-23), ElementType::of<double>("float64", 0x1p-52)};
}

std::unique_ptr<Fabric> make_mpi_fabric(const World& world) {
  return std::make_unique<MpiFabric>(world);
}

}  // namespace lockstep
