#include "lockstep/cluster/world.hpp"

#include <fmt/core.h>
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <new>
#include <thread>

namespace lockstep {
namespace {

/// How long a failed rank waits for the others, who may be stuck in a GPU collective without it.
constexpr std::chrono::seconds kPatience{10};
/// MPI counts are ints.
constexpr std::size_t kLargestMessage = std::size_t{1} << 30;

/// Unwinds a healthy rank. It is no std::exception, so that nothing catches it on the way.
struct PeerFailed {
  int rank;
};

bool started_by_launcher() {
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"},
                             [](const char* name) { return std::getenv(name) != nullptr; });
}

/// Starts a roll call, which leaves in `first_failed` the least of the ranks' answers.
MPI_Request start_roll_call(int& first_failed) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &first_failed, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &request);
  return request;
}

bool completes_in_time(MPI_Request& request) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (int done = 0; std::chrono::steady_clock::now() < deadline;) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (done != 0) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

/// All ranks take the failed rank's status, and none leaves before it has spoken.
int share_status(int status, int failed_rank) {
  MPI_Bcast(&status, 1, MPI_INT, failed_rank, MPI_COMM_WORLD);
  return status;
}

template <class Transfer>
void in_pieces(std::span<std::byte> bytes, Transfer transfer) {
  for (std::size_t done = 0; done < bytes.size(); done += kLargestMessage) {
    transfer(&bytes[done], static_cast<int>(std::min(kLargestMessage, bytes.size() - done)));
  }
}

template <class T>
void all_reduce(const World& world, std::span<T> values, MPI_Datatype type, MPI_Op operation) {
  if (world.size() == 1) return;
  world.barrier();
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), type, operation,
                MPI_COMM_WORLD);
}

}  // namespace

int World::run(const std::function<void(const World&)>& job) {
  World world;
  const bool launched = started_by_launcher();
  if (launched) world.join();
  int status = kDone;
  try {
    job(world);
    world.barrier();
  } catch (const PeerFailed& peer) {
    status = share_status(status, peer.rank);
  } catch (const std::exception& error) {
    status = world.report(error);
  }
  if (launched) MPI_Finalize();
  return status;
}

void World::join() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  MPI_Comm on_host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &on_host);
  MPI_Comm_rank(on_host, &local_rank_);
  MPI_Comm_size(on_host, &local_size_);
  MPI_Comm_free(&on_host);
}

int World::report(const std::exception& error) const {
  const int status = dynamic_cast<const InputError*>(&error) != nullptr ? kBadInput : kFailed;
  const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  const bool located = size_ > 1 && (status == kFailed || !is_root());
  const auto print = [&] {
    fmt::print(stderr, "lockstep: {}{}\n", out_of_memory ? "out of host memory" : error.what(),
               located ? fmt::format(" (rank {} on {})", rank_, host()) : "");
  };
  if (size_ == 1) {
    print();
    return status;
  }
  int first_failed = rank_;
  MPI_Request request = start_roll_call(first_failed);
  if (!completes_in_time(request)) {
    print();
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  if (first_failed == rank_) print();
  return share_status(status, first_failed);
}

std::string World::host() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

void World::barrier() const {
  if (size_ == 1) return;
  int first_failed = size_;
  MPI_Request request = start_roll_call(first_failed);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (first_failed < size_) throw PeerFailed{first_failed};
}

void World::sum(std::span<std::int64_t> values) const {
  all_reduce(*this, values, MPI_INT64_T, MPI_SUM);
}

std::uint64_t World::sum(std::uint64_t value) const {
  all_reduce(*this, std::span(&value, 1), MPI_UINT64_T, MPI_SUM);
  return value;
}

void World::maximum(std::span<double> values) const {
  all_reduce(*this, values, MPI_DOUBLE, MPI_MAX);
}

std::vector<std::int64_t> World::all_sizes(std::size_t mine) const {
  std::vector<std::int64_t> sizes(size_);
  sizes[rank_] = static_cast<std::int64_t>(mine);
  sum(sizes);
  return sizes;
}

void World::broadcast_bytes(std::span<std::byte> bytes, int from) const {
  if (size_ == 1) return;
  in_pieces(bytes, [&](std::byte* piece, int count) {
    MPI_Bcast(piece, count, MPI_BYTE, from, MPI_COMM_WORLD);
  });
}

void World::send_to_root(std::span<std::byte> bytes, int from) const {
  in_pieces(bytes, [&](std::byte* piece, int count) {
    if (rank_ == from) MPI_Send(piece, count, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    if (is_root()) MPI_Recv(piece, count, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  });
}

}  // namespace lockstep
