#include "lockstep/study/link.hpp"

#include <chrono>
#include <nlohmann/json.hpp>
#include <thread>

#include "lockstep/core/stopwatch.hpp"

namespace lockstep {
namespace {

enum class Call { kTake, kPost, kStopForSignal, kStopForFailure, kLeave };

/// Calls come in bursts, so the root looks more often for this many seconds after one.
constexpr double kBurstSeconds = 0.002;
constexpr std::chrono::microseconds kShortNap{50};
constexpr std::chrono::microseconds kLongNap{2000};

template <class T>
T single(const Snapshot& message, const char* name) {
  return message.get<T>(name).at(0);
}

Snapshot request(Call call) {
  Snapshot message;
  message.put("call", std::array{call});
  return message;
}

Snapshot pack_report(MemberReport report) {
  Snapshot message;
  message.put("member", std::array{report.member});
  message.put("iteration", std::array{report.iteration});
  message.put("steps", std::array{report.steps});
  message.put("lines", std::move(report.lines));
  message.put("events", std::move(report.events));
  message.put_folder("checkpoint", report.checkpoint);
  if (report.result) message.put("result", json_text(report.result->json(), -1));
  message.put("orders", std::move(report.orders));
  return message;
}

std::vector<MemberReport> unpack_reports(const Snapshot& message) {
  std::vector<MemberReport> reports;
  for (Snapshot one; !(one = message.folder(std::to_string(reports.size()))).empty();) {
    reports.push_back({single<Member>(one, "member"),
                       single<int>(one, "iteration"),
                       single<std::int64_t>(one, "steps"),
                       one.text("lines"),
                       one.text("events"),
                       one.folder("checkpoint"),
                       {},
                       one.get<OrderCode>("orders")});
    if (one.has("result"))
      reports.back().result = MemberResult::from(Json::parse(one.text("result")));
  }
  return reports;
}

}  // namespace

Snapshot Handout::pack() const {
  Snapshot message;
  message.put("members", members);
  message.put("outlook", std::array{outlook});
  for (std::size_t i = 0; i < checkpoints.size(); ++i)
    message.put_folder(std::to_string(i), checkpoints[i]);
  return message;
}

Handout Handout::unpack(const Snapshot& message) {
  Handout handout{message.get<MemberSpec>("members"), {}, single<Outlook>(message, "outlook")};
  for (std::size_t i = 0; i < handout.members.size(); ++i)
    handout.checkpoints.push_back(message.folder(std::to_string(i)));
  return handout;
}

Handout RemoteLink::take() { return Handout::unpack(mailbox_.ask(request(Call::kTake))); }

bool RemoteLink::post(std::vector<MemberReport> reports) {
  Snapshot message = request(Call::kPost);
  for (std::size_t i = 0; i < reports.size(); ++i)
    message.put_folder(std::to_string(i), pack_report(std::move(reports[i])));
  return single<char>(mailbox_.ask(message), "stop") != 0;
}

void RemoteLink::stop(Stop cause) {
  mailbox_.ask(request(cause == Stop::kSignal ? Call::kStopForSignal : Call::kStopForFailure));
}

void RemoteLink::leave() { mailbox_.ask(request(Call::kLeave)); }

void serve_links(const Mailbox& mailbox, int count, Link& link) {
  for (Stopwatch quiet; count > 0;) {
    const std::optional<Mailbox::Request> next = mailbox.receive();
    if (!next) {
      std::this_thread::sleep_for(quiet.seconds() < kBurstSeconds ? kShortNap : kLongNap);
      continue;
    }
    Snapshot reply;
    const auto call = single<Call>(next->content, "call");
    if (call == Call::kTake) reply = link.take().pack();
    if (call == Call::kPost)
      reply.put("stop", std::array{static_cast<char>(link.post(unpack_reports(next->content)))});
    if (call == Call::kStopForSignal) link.stop(Link::Stop::kSignal);
    if (call == Call::kStopForFailure) link.stop(Link::Stop::kFailure);
    if (call == Call::kLeave) --count;
    mailbox.reply(*next, reply);
    quiet = {};
  }
}

}  // namespace lockstep
