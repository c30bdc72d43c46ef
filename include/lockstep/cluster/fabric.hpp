// Collectives of every kind and type, for `doctor` to check.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lockstep/cluster/backend.hpp"

namespace lockstep {

enum class Pattern { kAllReduce, kBroadcast, kReduce, kAllGather, kReduceScatter };
enum class Operation { kSum, kProduct, kMinimum, kMaximum, kAverage, kScaledSum };

/// The factor of a pre-multiplied sum.
inline constexpr double kPremultiplier = 2;

struct ElementType {
  const char* name;
  std::size_t size;
  double epsilon;  ///< The type's relative rounding error; 0 for integers.
  void (*store)(double value, std::byte* to);
  double (*load)(const std::byte* from);

  /// Describes the type T. Integers convert directly, and narrow floats by way of a float, `Via`.
  template <class T, class Via = T>
  static ElementType of(const char* name, double epsilon) {
    return {
        name, sizeof(T), epsilon,
        [](double value, std::byte* to) { *reinterpret_cast<T*>(to) = T(static_cast<Via>(value)); },
        [](const std::byte* from) {
          return static_cast<double>(static_cast<Via>(*reinterpret_cast<const T*>(from)));
        }};
  }
};

/// The types that MPI and NCCL share: int8, uint8, int32, uint32, int64, uint64, float32, float64.
std::vector<ElementType> common_types();

/// One collective to check. Each rank has a buffer to send and one to receive, each with room for
/// `count` elements of every rank.
struct Exchange {
  Pattern pattern = Pattern::kAllReduce;
  Operation operation = Operation::kSum;
  std::size_t type = 0;
  std::size_t memory = 0;
  bool in_place = false;  ///< Only the receiving buffer is used.
  int root = 0;
  std::size_t count = 0;

  /// In elements: where a rank's input lies in its buffer, and where its result does.
  [[nodiscard]] std::size_t input_at(int rank) const {
    return in_place && pattern == Pattern::kAllGather ? rank * count : 0;
  }
  [[nodiscard]] std::size_t result_at(int rank) const {
    return in_place && pattern == Pattern::kReduceScatter ? rank * count : 0;
  }
};

class Fabric {
 public:
  virtual ~Fabric() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::vector<ElementType> types() const = 0;
  [[nodiscard]] virtual std::vector<Operation> operations() const = 0;
  [[nodiscard]] virtual std::vector<std::string> entries() const = 0;

  /// Does each exchange on its own part of the two buffers, `stride` bytes after the one before,
  /// and leaves the results in `received`. All use one kind of memory.
  virtual void run(std::span<const Exchange> exchanges, std::size_t stride,
                   std::span<const std::byte> sent, std::span<std::byte> received) = 0;
  /// The seconds that `repeats` all-reduces of `count` int64 take, one after the other.
  virtual double time_sums(std::size_t count, int repeats) = 0;
};

std::unique_ptr<Fabric> make_mpi_fabric(const World& world);
/// Defined in kernels/cluster.
std::unique_ptr<Fabric> make_nccl_fabric(const World& world, Device& device, bool shared);

}  // namespace lockstep
