#include "lockstep/cluster/world.hpp"

#include <fmt/format.h>
#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <new>
#include <optional>
#include <thread>

#include "communicators.hpp"
#include "lockstep/core/events.hpp"
#include "lockstep/core/temporary_file.hpp"
#include "lockstep/core/text.hpp"
#include "watchdog.hpp"

namespace lockstep {
namespace {

/// How long a failed rank waits for the others, who may be stuck in a GPU collective without it.
constexpr std::chrono::seconds kPatience{10};
/// Ranks that share a model seldom wait longer than this for each other.
constexpr std::chrono::milliseconds kEagerness{50};
/// The most bytes in one message, since MPI counts are ints.
constexpr std::size_t kLargestMessage = std::size_t{1} << 30;

/// Unwinds a healthy rank. It is no std::exception, so that nothing catches it on the way.
struct PeerFailed {
  int rank;
};

/// Waits for a request. After spinning for `eagerness` it sleeps, to leave the core to others.
void await(MPI_Request& request, std::chrono::milliseconds eagerness) {
  const Waiting waiting(Waiting::kRanks);
  const auto sleepy = std::chrono::steady_clock::now() + eagerness;
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    if (std::chrono::steady_clock::now() >= sleepy)
      std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

template <class Kind>
bool is_a(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

int status_of(const std::exception& error) {
  if (is_a<Interrupted>(error)) return kInterrupted;
  return is_a<InputError>(error) ? kBadInput : kFailed;
}

/// The root speaks for all ranks of what they meet alike, so naming it would blame it.
bool names_its_rank(const std::exception& error, bool is_root) {
  if (is_a<Interrupted>(error) || is_a<SharedFailure>(error)) return false;
  return !is_root || is_a<OutOfRoom>(error) || !is_a<InputError>(error);
}

/// A rank's answer to a roll call: its number if it has failed, and else the world's size. The
/// least comes back. A few numbers can ride along, and come back summed.
struct RollCall {
  std::int64_t first_failed = 0;
  std::array<std::uint64_t, 7> sums{};

  MPI_Request start(MPI_Comm communicator) {
    static const auto [type, operation] = [] {
      std::pair<MPI_Datatype, MPI_Op> made;
      MPI_Type_contiguous(sizeof(RollCall), MPI_BYTE, &made.first);
      MPI_Type_commit(&made.first);
      MPI_Op_create(combine, 1, &made.second);
      return made;
    }();
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, this, 1, type, operation, communicator, &request);
    return request;
  }

  // NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
  static void combine(void* from, void* to, int* count, MPI_Datatype* /*type*/) {
    for (int i = 0; i < *count; ++i) {
      const RollCall& other = static_cast<RollCall*>(from)[i];
      RollCall& own = static_cast<RollCall*>(to)[i];
      own.first_failed = std::min(own.first_failed, other.first_failed);
      std::ranges::transform(own.sums, other.sums, own.sums.begin(), std::plus());
    }
  }
};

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
  const Waiting waiting(Waiting::kRanks);
  MPI_Bcast(&status, 1, MPI_INT, failed_rank, MPI_COMM_WORLD);
  return status;
}

template <class Transfer>
void in_pieces(std::span<std::byte> bytes, Transfer transfer) {
  for (std::size_t done = 0; done < bytes.size(); done += kLargestMessage) {
    const Waiting waiting(Waiting::kRanks);
    transfer(&bytes[done], static_cast<int>(std::min(kLargestMessage, bytes.size() - done)));
  }
}

}  // namespace

/// Integers are summed, and of doubles the largest is taken.
template <class T>
void World::all_reduce(std::span<T> values) const {
  constexpr bool kIsReal = std::is_same_v<T, double>;
  if (size_ == 1) return;
  RollCall call{size_};
  const bool rides = !kIsReal && values.size() <= call.sums.size();
  if (rides) std::ranges::copy(values, call.sums.begin());
  MPI_Request request = call.start(communicators_->get());
  await(request, Communicators::is_aside ? std::chrono::milliseconds() : kEagerness);
  if (call.first_failed < size_) throw PeerFailed{static_cast<int>(call.first_failed)};
  if (rides)
    return static_cast<void>(std::copy_n(call.sums.begin(), values.size(), values.begin()));
  const Waiting waiting(Waiting::kRanks);
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()),
                kIsReal ? MPI_DOUBLE : MPI_UINT64_T, kIsReal ? MPI_MAX : MPI_SUM,
                communicators_->get());
}

World World::split(int group) const {
  World part = *this;
  if (size_ == 1) return part;
  barrier();
  const Waiting waiting(Waiting::kRanks);
  MPI_Comm communicator = MPI_COMM_NULL;
  MPI_Comm_split(communicators_->get(), group, rank_, &communicator);
  MPI_Comm_rank(communicator, &part.rank_);
  MPI_Comm_size(communicator, &part.size_);
  part.communicators_ = std::make_shared<Communicators>(communicator);
  return part;
}

int World::run(bool starts_mpi, const std::function<void(const World&)>& job) {
  World world;
  if (starts_mpi) world.join();
  std::optional<Watchdog> watchdog(world);
  int status = kDone;
  try {
    job(world);
    world.barrier();
  } catch (const PeerFailed& peer) {
    status = share_status(status, peer.rank);
  } catch (const std::exception& error) {
    status = world.report(error);
  }
  // The last waits have a deadline too.
  if (starts_mpi) ::alarm(static_cast<unsigned>(Watchdog::timeout) + 10);
  watchdog.reset();
  if (starts_mpi) MPI_Finalize();
  return status;
}

void World::set_timeout(double seconds) { Watchdog::timeout = seconds; }

void World::aside(const std::function<void()>& work) const {
  Communicators::is_aside = true;
  try {
    work();
    barrier();
  } catch (const PeerFailed&) {
    return;
  } catch (const std::exception&) {
    if (RollCall call{rank_}; size_ > 1) {
      MPI_Request request = call.start(communicators_->get());
      await(request, {});
    }
    throw;
  }
}

void World::require_agreement(const std::string& what, const std::string& value,
                              ExitStatus otherwise) const {
  std::string roots = value;
  broadcast(roots);
  if (value != roots) {
    const std::string message = fmt::format("the ranks differ in {}: {} on rank 0, and {} here",
                                            what, quote(roots), quote(value));
    if (otherwise == kBadInput) throw InputError(message);
    throw std::runtime_error(message);
  }
  barrier();
}

void World::join() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  if (provided < MPI_THREAD_MULTIPLE) {
    tell_error("this MPI lacks MPI_THREAD_MULTIPLE, which the watchdog needs", kFailed);
    MPI_Abort(MPI_COMM_WORLD, kFailed);
  }
  communicators_ = std::make_shared<Communicators>(MPI_COMM_WORLD);
  MPI_Comm_rank(communicators_->get(), &rank_);
  MPI_Comm_size(communicators_->get(), &size_);
  rank_in_job_ = rank_;
  MPI_Comm on_host = MPI_COMM_NULL;
  MPI_Comm_split_type(communicators_->get(), MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &on_host);
  MPI_Comm_rank(on_host, &local_rank_);
  MPI_Comm_size(on_host, &local_size_);
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) std::memset(&cores, 0xFF, sizeof cores);
  MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, on_host);
  local_cores_ = std::min(CPU_COUNT(&cores), static_cast<int>(std::thread::hardware_concurrency()));
  MPI_Comm_free(&on_host);
}

void World::print(const std::exception& error) const {
  tell_error(fmt::format("{}{}", message_of(error),
                         names_its_rank(error, rank_in_job_ == 0)
                             ? fmt::format(" (rank {} on {})", rank_in_job_, host())
                             : ""),
             status_of(error));
}

int World::announce(const std::exception& error) const {
  if (size_ == 1) return 0;
  RollCall call{rank_};
  MPI_Request request = call.start(communicators_->get());
  if (!completes_in_time(request)) {
    print(error);
    TemporaryFile::remove_all();
    MPI_Abort(MPI_COMM_WORLD, status_of(error));
  }
  return static_cast<int>(call.first_failed);
}

int World::report(const std::exception& error) const {
  const int first_failed = announce(error);
  if (first_failed == rank_) print(error);
  return size_ == 1 ? status_of(error) : share_status(status_of(error), first_failed);
}

void World::in_team(const World& team, const std::function<void()>& work) const {
  if (team.size_ == 1 || team.size_ == size_) return work();
  try {
    work();
    team.barrier();
  } catch (const PeerFailed&) {
    return;
  } catch (const std::exception& error) {
    team.announce(error);
    throw;
  }
}

std::string World::host() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

std::string World::mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string all = text.data();
  return all.substr(0, all.find_first_of(",\n"));
}

void World::barrier() const { all_reduce(std::span<std::int64_t>()); }

void World::sum(std::span<std::int64_t> values) const { all_reduce(values); }

std::uint64_t World::sum(std::uint64_t value) const {
  all_reduce(std::span(&value, 1));
  return value;
}

void World::maximum(std::span<double> values) const { all_reduce(values); }

std::vector<std::int64_t> World::all_sizes(std::size_t mine) const {
  std::vector<std::int64_t> sizes(size_);
  sizes[rank_] = static_cast<std::int64_t>(mine);
  sum(sizes);
  return sizes;
}

void World::broadcast_bytes(std::span<std::byte> bytes, int from) const {
  if (size_ == 1) return;
  in_pieces(bytes, [&](std::byte* piece, int count) {
    MPI_Bcast(piece, count, MPI_BYTE, from, communicators_->get());
  });
}

void World::send_to_root(std::span<std::byte> bytes, int from) const {
  in_pieces(bytes, [&](std::byte* piece, int count) {
    if (rank_ == from) MPI_Send(piece, count, MPI_BYTE, 0, 0, communicators_->get());
    if (is_root())
      MPI_Recv(piece, count, MPI_BYTE, from, 0, communicators_->get(), MPI_STATUS_IGNORE);
  });
}

}  // namespace lockstep
