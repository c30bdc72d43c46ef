#include "lockstep/study/remote_link.hpp"

#include <fmt/format.h>

#include <list>
#include <nlohmann/json.hpp>
#include <utility>

#include "lockstep/cluster/signals.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/stopwatch.hpp"
#include "lockstep/core/waiting.hpp"

namespace lockstep {
namespace {

constexpr int kPostingThreads = 8;
/// A message is copied on its way, so a fold's decisions go in several. Each ends with the seed
/// that takes it past this size.
constexpr std::size_t kBytesOfDecisions = 1 << 20;

enum class Call {
  kTake,
  kPost,
  kStopForSignal,
  kStopForFailure,
  kLeave,
  kTakeFold,
  kTakeDecisions,
  kReadModel,
  kSendScores,
  kDisconnect
};

Snapshot request(Call call) {
  Snapshot message;
  message.put("call", std::array{call});
  return message;
}

Snapshot reply_of(bool stops) {
  Snapshot message;
  message.put("stop", std::array{static_cast<char>(stops)});
  return message;
}

bool says_stop(const Snapshot& reply) { return reply.one<char>("stop") != 0; }

/// A message's folders "0", "1" and so on, up to the first that is missing.
std::vector<Snapshot> numbered_folders(const Snapshot& message) {
  std::vector<Snapshot> folders;
  for (Snapshot next; !(next = message.folder(std::to_string(folders.size()))).empty();)
    folders.push_back(std::exchange(next, {}));
  return folders;
}

void put_decisions(Snapshot& message, Decisions decisions) {
  message.put("orders", std::move(decisions.orders));
  message.put("signals", std::vector(decisions.signals.begin(), decisions.signals.end()));
  message.put("rule", std::array{decisions.rule});
}

Decisions decisions_in(const Snapshot& message) {
  return {message.get<OrderCode>("orders"), message.get<double>("signals"),
          message.one<SignalRule>("rule")};
}

/// Moves the first seeds' decisions into a message, whose folders are numbered from 0.
Snapshot pack_next_decisions(std::deque<Decisions>& unsent) {
  Snapshot message;
  for (std::size_t count = 0, bytes = 0; !unsent.empty() && bytes < kBytesOfDecisions; ++count) {
    Snapshot own;
    put_decisions(own, std::move(unsent.front()));
    unsent.pop_front();
    bytes += own.bytes();
    message.put_folder(std::to_string(count), own);
  }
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
  put_decisions(message, std::move(report.decisions));
  return message;
}

std::vector<MemberReport> unpack_reports(const Snapshot& message) {
  std::vector<MemberReport> reports;
  for (const Snapshot& own : numbered_folders(message)) {
    reports.push_back({own.one<Member>("member"),
                       own.one<int>("iteration"),
                       own.one<std::int64_t>("steps"),
                       own.text("lines"),
                       own.text("events"),
                       {},
                       own.text("checkpoint"),
                       {},
                       own.folder("model"),
                       decisions_in(own)});
    if (own.has("sharpe"))
      reports.back().score = {own.one<double>("sharpe"), own.one<std::int64_t>("iterations"),
                              own.text("fingerprint")};
    if (own.has("result"))
      reports.back().result = MemberResult::from(Json::parse(own.text("result")));
  }
  return reports;
}

/// Runs work of the server, and ends the job if it throws, since a rank would wait for its reply.
void run_or_end_job(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    end_process(fmt::format("{} (rank 0 on {})", message_of(error), World::host()));
  }
}

}  // namespace

// A rank that has failed gives the others only seconds to join it, which a scorer may not manage.
RemoteLink::~RemoteLink() { mailbox_.ask(request(Call::kDisconnect)); }

Snapshot RemoteLink::ask_and_wait(const Snapshot& request) {
  bool has_told = false;
  return mailbox_.ask(request, Waiting::kTask, [&] {
    if (is_stop_requested() && !std::exchange(has_told, true)) stop(Stop::kSignal);
  });
}

Assignment RemoteLink::take() { return Assignment::unpack(ask_and_wait(request(Call::kTake))); }

bool RemoteLink::post(std::vector<MemberReport> reports) {
  Snapshot message = request(Call::kPost);
  for (std::size_t i = 0; i < reports.size(); ++i)
    message.put_folder(std::to_string(i), pack_report(std::move(reports[i])));
  return says_stop(mailbox_.ask(message));
}

void RemoteLink::stop(Stop cause) {
  mailbox_.tell(request(cause == Stop::kSignal ? Call::kStopForSignal : Call::kStopForFailure));
}

void RemoteLink::score_fold(FoldTask task, const ScoreForRoot& score) {
  const Waiting awaited(Waiting::kAwaited);
  const auto ask = [this, fold = task.choice.fold](Call call, const Snapshot& content) {
    Snapshot message = request(call);
    message.put("fold", std::array{fold});
    message.put_folder("content", content);
    Snapshot reply = mailbox_.ask(message);
    if (says_stop(reply)) throw Interrupted("the study has stopped");
    return reply;
  };
  score(
      std::move(task),
      [&](int seed) {
        Snapshot which;
        which.put("seed", std::array{seed});
        return ask(Call::kReadModel, which).folder("model");
      },
      [&](const Snapshot& part) { ask(Call::kSendScores, part); });
}

// The root may hold a request for a fold for as long as the study trains, so to the watchdog that
// is no wait.
FoldTask RemoteLink::take_fold() {
  const Snapshot reply = mailbox_.ask(request(Call::kTakeFold), Waiting::kNothing);
  FoldTask task{reply.one<FoldChoice>("choice")};
  for (const auto seeds = reply.one<std::size_t>("seeds"); task.decisions.size() < seeds;) {
    for (const Snapshot& own : numbered_folders(mailbox_.ask(request(Call::kTakeDecisions))))
      task.decisions.push_back(decisions_in(own));
  }
  return task;
}

void RemoteLink::score_folds(const ScoreForRoot& score) {
  try {
    for (FoldTask task; !(task = take_fold()).decisions.empty();)
      score_fold(std::move(task), score);
  } catch (const Interrupted&) {
    stop(Stop::kSignal);
  } catch (...) {
    stop(Stop::kFailure);
    throw;
  }
}

// A study that has stopped must not wait for this rank's scoring.
void RemoteLink::leave() {
  if (says_stop(ask_and_wait(request(Call::kLeave)))) request_stop();
}

LinkServer::LinkServer(const Mailbox& mailbox, int ranks, Link& link, Coordinator* folds)
    : mailbox_(mailbox),
      link_(link),
      folds_(folds),
      connected_(ranks - 1),
      staying_(ranks - 1),
      posts_(kPostingThreads, 1),
      thread_(std::async(std::launch::async, [this] { run_or_end_job([this] { serve(); }); })) {}

LinkServer::~LinkServer() {
  wait();
  // Where the root has failed, its scorers may not have been told.
  if (std::uncaught_exceptions() > 0) link_.stop(Link::Stop::kFailure);
  has_ended_ = true;
  const Waiting waiting(Waiting::kRanks);
  thread_.wait();
}

void LinkServer::wait() {
  const Waiting waiting(Waiting::kRanks);
  staying_.wait();
}

bool LinkServer::answer(const Mailbox::Request& request) {
  Snapshot reply;
  switch (const auto call = request.content.one<Call>("call")) {
    case Call::kTake: {
      const Assignment assignment = link_.take();
      if (assignment.members.empty() && assignment.outlook.may_get_more) return false;
      reply = assignment.pack();
      break;
    }
    case Call::kTakeFold: {
      std::optional<FoldTask> task = folds_->deal_fold();
      if (!task) return false;
      reply.put("choice", std::array{task->choice});
      reply.put("seeds", std::array{task->decisions.size()});
      std::ranges::move(task->decisions, std::back_inserter(unsent_[request.rank]));
      break;
    }
    case Call::kTakeDecisions:
      reply = pack_next_decisions(unsent_.at(request.rank));
      break;
    case Call::kSendScores: {
      const std::optional<bool> stops =
          folds_->offer_scores(request.content.one<int>("fold"), request.content.folder("content"));
      if (!stops) return false;
      reply = reply_of(*stops);
      break;
    }
    case Call::kDisconnect:
      if (connected_ > 0) return false;
      break;
    case Call::kLeave:
      if (!has_ended_) return false;
      reply = reply_of(link_.post({}));
      break;
    default:
      link_.stop(call == Call::kStopForSignal ? Link::Stop::kSignal : Link::Stop::kFailure);
      return true;
  }
  mailbox_.reply(request, reply);
  return true;
}

void LinkServer::post(const Mailbox::Request& request) {
  mailbox_.reply(request, reply_of(link_.post(unpack_reports(request.content))));
}

void LinkServer::send_model(const Mailbox::Request& request) {
  const Snapshot model =
      folds_->model_for(request.content.one<int>("fold"), request.content.one<int>("content/seed"));
  Snapshot reply = reply_of(model.empty());
  reply.put_folder("model", model);
  mailbox_.reply(request, reply);
}

void LinkServer::serve() {
  constexpr double kRetrySeconds = 0.01;
  const Waiting polling(Waiting::kNothing);
  std::list<Mailbox::Request> held;
  for (Stopwatch quiet, since_retry; !has_ended_ || !held.empty() || connected_ > 0;) {
    if (std::optional<Mailbox::Request> next = mailbox_.receive()) {
      const auto call = next->content.one<Call>("call");
      if (call == Call::kDisconnect) --connected_;
      if (const int rank = next->rank; call == Call::kPost) {
        posts_.add(rank, 0, [this, own = std::move(*next)] { run_or_end_job([&] { post(own); }); });
      } else if (const int number = next->number; call == Call::kReadModel) {
        posts_.add(rank + number, 0,
                   [this, own = std::move(*next)] { run_or_end_job([&] { send_model(own); }); });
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
