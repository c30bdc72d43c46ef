#include "watchdog.hpp"

#include <condition_variable>
#include <mutex>
#include <utility>

#include "lockstep/cluster/signals.hpp"
#include "lockstep/core/stopwatch.hpp"

namespace lockstep {
namespace {

constexpr std::chrono::milliseconds kPulseEvery{200};
/// After a longer sleep than this, this process was itself stopped, as a suspended job is.
constexpr double kOverslept = 2;
/// When the root falls silent, rank 1 says so this long before the others would.
constexpr double kHeadStart = 2;
enum Tag : int { kPulse, kFarewell };

}  // namespace

Watchdog::Watchdog(const World& world)
    : rank_(world.rank()), detector_(world.all_gather(World::host())) {
  if (world.size() > 1) MPI_Comm_dup(MPI_COMM_WORLD, &pulses_);
  for (int rank = 0; rank < world.size(); ++rank) {
    if (rank != rank_ && (rank == 0 || rank_ == 0)) peers_.push_back({rank});
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

Watchdog::~Watchdog() {
  thread_.request_stop();
  thread_.join();
  // MPI may be finalised only once every message is received. A rank's arrive in order, so its
  // farewell comes after all its pulses.
  std::vector<MPI_Request> sends;
  for (const Peer& peer : peers_) {
    sends.push_back(peer.sending);
    MPI_Isend(nullptr, 0, MPI_BYTE, peer.rank, kFarewell, pulses_, &sends.emplace_back());
  }
  for (const Peer& peer : peers_) {
    Waiting::State pulse;
    for (MPI_Status status{}; status.MPI_TAG != kFarewell;)
      MPI_Recv(&pulse, sizeof pulse, MPI_BYTE, peer.rank, MPI_ANY_TAG, pulses_, &status);
  }
  if (peers_.empty()) return;
  MPI_Waitall(static_cast<int>(sends.size()), sends.data(), MPI_STATUSES_IGNORE);
  MPI_Comm_free(&pulses_);
}

void Watchdog::trade_pulses(const Waiting::State& own, double now) {
  for (Peer& peer : peers_) {
    int is_sent = 0;
    MPI_Test(&peer.sending, &is_sent, MPI_STATUS_IGNORE);
    if (is_sent == 0) continue;
    peer.sent = own;
    MPI_Isend(&peer.sent, sizeof own, MPI_BYTE, peer.rank, kPulse, pulses_, &peer.sending);
  }
  // A probe that finds nothing may be what fetches the next message.
  for (int misses = 0; !peers_.empty() && misses < 4;) {
    int has_come = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, kPulse, pulses_, &has_come, &status);
    misses = has_come != 0 ? 0 : misses + 1;
    if (has_come == 0) continue;
    Waiting::State pulse;
    MPI_Recv(&pulse, sizeof pulse, MPI_BYTE, status.MPI_SOURCE, kPulse, pulses_, MPI_STATUS_IGNORE);
    detector_.hear(status.MPI_SOURCE, pulse, now);
  }
}

void Watchdog::watch(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any alarm;
  const Stopwatch clock;
  for (double before = 0; !stop.stop_requested();
       alarm.wait_for(lock, stop, kPulseEvery, [] { return false; })) {
    const double now = clock.seconds();
    if (now - std::exchange(before, now) > kOverslept) detector_.forgive(now);
    const Waiting::State own = Waiting::state();
    detector_.hear(rank_, own, now);
    trade_pulses(own, now);
    std::optional<std::string> fault =
        rank_ == 0 ? detector_.standstill(now, timeout) : std::nullopt;
    const double patience = timeout + (rank_ > 1 ? kHeadStart : 0);
    for (const Peer& peer : peers_) {
      if (!fault) fault = detector_.silence(peer.rank, now, patience);
    }
    if (fault) end_process(*fault);
  }
}

}  // namespace lockstep
