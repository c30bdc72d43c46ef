#include "lockstep/study/link.hpp"

#include <list>
#include <nlohmann/json.hpp>

#include "lockstep/cluster/signals.hpp"
#include "lockstep/core/stopwatch.hpp"
#include "lockstep/core/waiting.hpp"

namespace lockstep {
namespace {

constexpr int kMostPosting = 8;

enum class Call { kTake, kPost, kStopForSignal, kStopForFailure, kLeave };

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
  if (!report.checkpoint.empty())
    report.checkpoint_file = archive_image(std::exchange(report.checkpoint, {}));
  message.put("checkpoint", std::move(report.checkpoint_file));
  message.put_folder("model", report.model);
  if (report.result) message.put("result", json_text(report.result->json(), -1));
  if (const auto& score = report.score) {
    message.put("sharpe", std::array{score->sharpe});
    message.put("iterations", std::array{score->iterations});
    message.put("fingerprint", score->fingerprint);
  }
  message.put("orders", std::move(report.decisions.orders));
  message.put("signals",
              std::vector(report.decisions.signals.begin(), report.decisions.signals.end()));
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
                       {},
                       one.text("checkpoint"),
                       {},
                       one.folder("model"),
                       {one.get<OrderCode>("orders"), one.get<double>("signals")}});
    if (one.has("sharpe"))
      reports.back().score = {single<double>(one, "sharpe"),
                              single<std::int64_t>(one, "iterations"), one.text("fingerprint")};
    if (one.has("result"))
      reports.back().result = MemberResult::from(Json::parse(one.text("result")));
  }
  return reports;
}

}  // namespace

TrainSettings MemberSpec::settings(const StudyPlan& plan) const {
  TrainSettings own = plan.settings_for(member);
  own.iterations = iterations;
  if (!choices.empty()) assign_all(table_for(setting_table(own), own.algo), choices);
  return own;
}

Snapshot Assignment::pack() const {
  Snapshot message;
  Json specs = Json::array();
  for (const auto& [member, iterations, last, schedule_length, choices] : members)
    specs.push_back({member.fold, member.trial, member.seed, member.is_refit, member.surrogate,
                     iterations, last, schedule_length, choices});
  message.put("members", json_text(specs, -1));
  message.put("outlook", std::array{outlook});
  message.put("surrogate", std::array{surrogate});
  message.put("checkpoints", std::array{checkpoints.size()});
  for (std::size_t i = 0; i < checkpoints.size(); ++i)
    message.put_folder(std::to_string(i), checkpoints[i]);
  return message;
}

Assignment Assignment::unpack(const Snapshot& message) {
  Assignment assignment{.outlook = single<Outlook>(message, "outlook"),
                        .surrogate = single<Surrogate>(message, "surrogate")};
  for (const Json& spec : Json::parse(message.text("members")))
    assignment.members.push_back(
        {{spec[0], spec[1], spec[2], spec[3], spec[4]}, spec[5], spec[6], spec[7], spec[8]});
  for (std::size_t i = 0; i < single<std::size_t>(message, "checkpoints"); ++i)
    assignment.checkpoints.push_back(message.folder(std::to_string(i)));
  return assignment;
}

void RootLink::guarded(const std::function<void()>& work) {
  if (const std::scoped_lock lock(mutex_); error_) return;
  try {
    work();
  } catch (const Interrupted&) {
    stop(Stop::kSignal);
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (!error_) error_ = std::current_exception();
    stop_ = Stop::kFailure;
    changed_.notify_all();
  }
}

void RootLink::stop(Stop cause) {
  const std::scoped_lock lock(mutex_);
  if (stop_ != Stop::kFailure) stop_ = cause;
  changed_.notify_all();
}

bool RootLink::heed_signals() {
  if (is_stop_requested()) stop(Stop::kSignal);
  const std::scoped_lock lock(mutex_);
  return stop_.has_value();
}

void MemberReport::write_checkpoint(const MemberFolder& folder) const {
  if (checkpoint.empty() && checkpoint_file.empty()) return;
  folder.add_checkpoint(iteration, [&](const std::filesystem::path& path) {
    checkpoint.empty() ? write_text_file(path, checkpoint_file) : write_archive(path, checkpoint);
  });
}

Snapshot RemoteLink::ask_and_wait(const Snapshot& request) {
  bool has_told = false;
  return mailbox_.ask(request, [&] {
    if (is_stop_requested() && !std::exchange(has_told, true)) stop(Stop::kSignal);
  });
}

Assignment RemoteLink::take() { return Assignment::unpack(ask_and_wait(request(Call::kTake))); }

bool RemoteLink::post(std::vector<MemberReport> reports) {
  Snapshot message = request(Call::kPost);
  for (std::size_t i = 0; i < reports.size(); ++i)
    message.put_folder(std::to_string(i), pack_report(std::move(reports[i])));
  return single<char>(mailbox_.ask(message), "stop") != 0;
}

void RemoteLink::stop(Stop cause) {
  mailbox_.tell(request(cause == Stop::kSignal ? Call::kStopForSignal : Call::kStopForFailure));
}

void RemoteLink::leave() { ask_and_wait(request(Call::kLeave)); }

LinkServer::LinkServer(const Mailbox& mailbox, int ranks, Link& link)
    : mailbox_(mailbox),
      link_(link),
      staying_(ranks - 1),
      posts_(std::clamp(ranks - 1, 1, kMostPosting), 1),
      thread_(std::async(std::launch::async, [this] { serve(); })) {}

LinkServer::~LinkServer() {
  wait();
  has_ended_ = true;
}

void LinkServer::wait() {
  const Waiting waiting(Waiting::kRanks);
  staying_.wait();
}

bool LinkServer::answer(const Mailbox::Request& request) {
  Snapshot reply;
  switch (const auto call = single<Call>(request.content, "call")) {
    case Call::kTake: {
      const Assignment assignment = link_.take();
      if (assignment.members.empty() && assignment.outlook.may_get_more) return false;
      reply = assignment.pack();
      break;
    }
    case Call::kLeave:
      if (!has_ended_) return false;
      break;
    default:
      link_.stop(call == Call::kStopForSignal ? Link::Stop::kSignal : Link::Stop::kFailure);
      return true;
  }
  mailbox_.reply(request, reply);
  return true;
}

void LinkServer::post(const Mailbox::Request& request) {
  Snapshot reply;
  reply.put("stop", std::array{static_cast<char>(link_.post(unpack_reports(request.content)))});
  mailbox_.reply(request, reply);
}

void LinkServer::serve() {
  constexpr double kRetrySeconds = 0.01;
  const Waiting polling(Waiting::kNothing);
  std::list<Mailbox::Request> held;
  for (Stopwatch quiet, since_retry; !has_ended_ || !held.empty();) {
    if (std::optional<Mailbox::Request> next = mailbox_.receive()) {
      const auto call = single<Call>(next->content, "call");
      if (const int rank = next->rank; call == Call::kPost) {
        posts_.add(rank, 0, [this, own = std::move(*next)] { post(own); });
      } else if (!answer(*next)) {
        held.push_back(std::move(*next));
      }
      if (call == Call::kLeave) staying_.count_down();
      quiet = {};
    } else {
      Mailbox::nap(quiet.seconds());
    }
    if (since_retry.seconds() < kRetrySeconds && !has_ended_) continue;
    held.remove_if([this](const Mailbox::Request& request) { return answer(request); });
    since_retry = {};
  }
}

}  // namespace lockstep
