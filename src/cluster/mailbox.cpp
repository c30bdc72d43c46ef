#include "lockstep/cluster/mailbox.hpp"

#include <chrono>
#include <thread>

#include "communicators.hpp"
#include "lockstep/core/stopwatch.hpp"

namespace lockstep {
namespace {

/// MPI counts are ints, so a message is counted in units of this many bytes.
constexpr int kUnit = 64;

MPI_Datatype unit_type() {
  static MPI_Datatype type = [] {
    MPI_Datatype made = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(kUnit, MPI_BYTE, &made);
    MPI_Type_commit(&made);
    return made;
  }();
  return type;
}

void send(MPI_Comm communicator, int rank, int tag, const Snapshot& content) {
  const std::vector<std::byte> bytes = content.pack(kUnit);
  MPI_Send(bytes.data(), static_cast<int>(bytes.size() / kUnit), unit_type(), rank, tag,
           communicator);
}

std::optional<Mailbox::Request> try_receive(MPI_Comm communicator, int rank, int tag) {
  int has_come = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  // A probe that finds nothing may be what fetches the next message.
  for (int probe = 0; probe < 2 && has_come == 0; ++probe)
    MPI_Improbe(rank, tag, communicator, &has_come, &message, &status);
  if (has_come == 0) return std::nullopt;
  int units = 0;
  MPI_Get_count(&status, unit_type(), &units);
  std::vector<std::byte> bytes(static_cast<std::size_t>(units) * kUnit);
  MPI_Mrecv(bytes.data(), units, unit_type(), &message, MPI_STATUS_IGNORE);
  return Mailbox::Request{status.MPI_SOURCE, status.MPI_TAG, Snapshot::unpack(std::move(bytes))};
}

}  // namespace

void Mailbox::nap(double quiet_seconds) {
  std::this_thread::sleep_for(std::chrono::microseconds(quiet_seconds < 0.004 ? 50 : 2000));
}

int Mailbox::take_number() {
  const std::scoped_lock lock(mutex_);
  if (free_numbers_.empty()) return numbers_++;
  const int number = free_numbers_.back();
  free_numbers_.pop_back();
  return number;
}

Snapshot Mailbox::ask(const Snapshot& request, Waiting::Kind kind,
                      const std::function<void()>& between_naps) {
  const Waiting waiting(kind);
  MPI_Comm communicator = world_.communicators_->get();
  const int number = take_number();
  send(communicator, 0, number, request);
  for (const Stopwatch waited;; between_naps()) {
    nap(waited.seconds());
    if (std::optional<Request> reply = try_receive(communicator, 0, number)) {
      const std::scoped_lock lock(mutex_);
      free_numbers_.push_back(number);
      return std::move(reply->content);
    }
  }
}

void Mailbox::tell(const Snapshot& message) const {
  send(world_.communicators_->get(), 0, 0, message);
}

std::optional<Mailbox::Request> Mailbox::receive() const {
  return try_receive(world_.communicators_->get(), MPI_ANY_SOURCE, MPI_ANY_TAG);
}

void Mailbox::reply(const Request& request, const Snapshot& content) const {
  send(world_.communicators_->get(), request.rank, request.number, content);
}

}  // namespace lockstep
