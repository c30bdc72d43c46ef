#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lockstep/core/error.hpp"

namespace lockstep {

/// A group of ranks, and their collectives over host memory: all the ranks of a job, or some of
/// them.
///
/// Each collective begins with a roll call, and a sum of a few numbers is no more than that. A rank
/// that has thrown answers the next roll call with its error, so all ranks stop together, and the
/// error is printed once.
class World {
 public:
  /// Runs `job` on this rank, and returns the exit status that all ranks agree on. Without MPI it
  /// is a world of one rank.
  static int run(bool starts_mpi, const std::function<void(const World&)>& job);

  /// A world of one rank, without MPI.
  World() = default;

  /// Collective. The ranks that give the same `group`, in their order, as a world of their own.
  [[nodiscard]] World split(int group) const;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }
  /// This rank's place among those on its host, and their number, in the whole job.
  [[nodiscard]] int local_rank() const { return local_rank_; }
  [[nodiscard]] int local_size() const { return local_size_; }
  /// The number of cores that the ranks on this host may run on, between them.
  [[nodiscard]] int local_cores() const { return local_cores_; }
  [[nodiscard]] static std::string host();
  [[nodiscard]] static std::string mpi_version();

  /// How long a rank may be silent, or all ranks wait in vain, before the job is ended.
  static void set_timeout(double seconds);
  static constexpr double kUsualTimeout = 60;

  /// Lets a second thread of each rank use the collectives, apart from the first's. Where `work`
  /// throws on one rank, this throws there, and returns early on the others.
  void aside(const std::function<void()>& work) const;

  /// For work with the collectives of `team`, a part of this world. Where it throws on one rank,
  /// this throws there, and returns early on its team's others. They hear why at this world's next
  /// collective.
  void in_team(const World& team, const std::function<void()>& work) const;

  /// Throws on all ranks unless they have the same value. `what` names it.
  void require_agreement(const std::string& what, const std::string& value,
                         ExitStatus otherwise = kBadInput) const;

  void barrier() const;
  void sum(std::span<std::int64_t> values) const;
  /// The sum of `value` over all ranks, modulo 2^64.
  [[nodiscard]] std::uint64_t sum(std::uint64_t value) const;
  void maximum(std::span<double> values) const;

  /// Gives every rank the root's vector or string.
  template <class Container>
  void broadcast(Container& values) const {
    values.resize(sum(is_root() ? values.size() : 0));
    broadcast_bytes(std::as_writable_bytes(std::span(values)), 0);
  }

  /// Every rank's vector or string, by rank, on every rank.
  template <class Container>
  [[nodiscard]] std::vector<Container> all_gather(const Container& mine) const {
    std::vector<Container> all(size_);
    const std::vector<std::int64_t> sizes = all_sizes(mine.size());
    all[rank_] = mine;
    for (int rank = 0; rank < size_; ++rank) {
      all[rank].resize(sizes[rank]);
      broadcast_bytes(std::as_writable_bytes(std::span(all[rank])), rank);
    }
    return all;
  }

  /// The ranks' vectors end to end on the root, and nothing elsewhere.
  template <class Vector>
  [[nodiscard]] Vector gather(Vector mine) const {
    const std::vector<std::int64_t> sizes = all_sizes(mine.size());
    for (int rank = 1; rank < size_; ++rank) {
      const std::size_t begin = is_root() ? mine.size() : 0;
      if (is_root()) mine.resize(begin + sizes[rank]);
      send_to_root(std::as_writable_bytes(std::span(mine).subspan(begin)), rank);
    }
    return is_root() ? std::move(mine) : Vector();
  }

 private:
  friend class Mailbox;
  class Communicators;

  void join();
  template <class T>
  void all_reduce(std::span<T> values) const;
  void print(const std::exception& error) const;
  /// Answers the others' next roll call, and returns the first rank that has failed. Where they do
  /// not come, it ends the job.
  int announce(const std::exception& error) const;  // NOLINT(modernize-use-nodiscard)
  [[nodiscard]] int report(const std::exception& error) const;
  [[nodiscard]] std::vector<std::int64_t> all_sizes(std::size_t mine) const;
  void broadcast_bytes(std::span<std::byte> bytes, int from) const;
  void send_to_root(std::span<std::byte> bytes, int from) const;

  std::shared_ptr<Communicators> communicators_;  ///< Null without MPI.
  int rank_ = 0;
  int rank_in_job_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
  int local_cores_ = std::numeric_limits<int>::max();
};

}  // namespace lockstep
