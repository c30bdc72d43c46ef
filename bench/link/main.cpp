// Times one GPU's share of a model that many GPUs train, with a stand-in for their link.
//
// Its argument is a JSON object: `settings` are those of `train`, and `links` has a table of
// [bytes, microseconds] for each link. For each it prints the median seconds of an iteration, and
// the count and the bytes of its all-reduces. An empty table is a lone GPU.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "hold.hpp"
#include "lockstep/config/json.hpp"
#include "lockstep/core/stopwatch.hpp"
#include "lockstep/learn/algorithms.hpp"
#include "lockstep/study/study_plan.hpp"

namespace lockstep {
namespace {

using Latencies = std::map<double, double>;

/// The microseconds by which holds that follow each other outlast what they ask for. Published
/// latencies are of all-reduces that follow each other, and so include that.
double time_launch(Device& device) {
  constexpr int kHolds = 1000;
  constexpr double kMicroseconds = 15;
  const Device::Work holds = device.record({[&] {
    for (int i = 0; i < kHolds; ++i)
      device.enqueue_collective([&] { hold_stream(device, kMicroseconds); });
  }});
  double seconds = HUGE_VAL;
  for (int turn = 0; turn < 3; ++turn) {
    const Stopwatch watch;
    holds();
    device.wait();
    seconds = std::min(seconds, watch.seconds());
  }

  return 1e6 * seconds / kHolds - kMicroseconds;
}

class StandIn final : public Collective {
 public:
  StandIn(Device& device, Latencies latencies)
      : latencies_(std::move(latencies)), launch_(time_launch(device)) {}

  [[nodiscard]] std::string name() const override { return "a stand-in"; }
  [[nodiscard]] bool is_shared() const override { return !latencies_.empty(); }
  [[nodiscard]] bool spans_hosts() const override {
    constexpr double kLongestInAHost = 40;
    return is_shared() && latencies_.begin()->second > kLongestInAHost;
  }

 private:
  void exchange(Device& device, std::span<std::int64_t> values) override {
    const auto bytes = static_cast<double>(values.size_bytes());
    const auto above = latencies_.upper_bound(std::min(bytes, latencies_.rbegin()->first - 1));
    const auto below = std::prev(above);
    hold_stream(device, std::lerp(below->second, above->second,
                                  (bytes - below->first) / (above->first - below->first)) -
                            launch_);
  }

  Latencies latencies_;
  double launch_;
};

void time_iterations(const Backend& backend, std::span<const std::unique_ptr<Learner>> members) {
  constexpr int kIterations = 15;
  std::vector<Device::Work> works;
  for (const auto& member : members) works.push_back(member->recordable_work());
  backend.collective->take_traffic();
  const Device::Work recorded = works[0] ? backend.device->record(works) : [] {};
  std::vector<double> seconds;
  Collective::Traffic traffic;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const Stopwatch watch;
    for (const auto& member : members) member->begin_iteration(iteration, 0);
    recorded();
    for (const auto& member : members) member->end_iteration();
    seconds.push_back(watch.seconds());
    if (iteration == 0) traffic = backend.collective->take_traffic();
  }
  std::ranges::sort(seconds);
  fmt::print("{}\n", Json{{"seconds", seconds[kIterations / 2]}, {"all_reduces", traffic}}.dump());
}

void project(const World& world, const Json& job) {
  StudyPlan plan(resolve_settings(
      {}, job["settings"], [](const std::string& path) { return DataTraits::of(Dataset(path)); }));
  const Algorithm& algorithm = plan.settings().algorithm();
  Dataset data(plan.settings().data, missing_values_for(algorithm.output));
  Backend backend = open_backend(world, world, plan.settings().backend);
  std::vector<std::string> warnings;
  plan.bind(data, backend.device->threads(), warnings);
  const Split split =
      split_dataset(world, data, split_settings(plan.settings(), data), plan.minimum())[0];
  const TrainSettings own = plan.settings_for({});
  const LearnerInputs inputs{backend,    data,      split.training,
                             own.market, own.learn, split.validation};
  const SharedData prepared = algorithm.prepare(inputs);
  for (const Latencies latencies : job["links"]) {
    backend.collective = std::make_shared<StandIn>(*backend.device, latencies);
    std::vector<std::unique_ptr<Learner>> members(plan.seeds());
    std::ranges::generate(members, [&] { return algorithm.make(inputs, prepared); });
    time_iterations(backend, members);
  }
}

}  // namespace
}  // namespace lockstep

int main(int count, char** words) {
  return lockstep::World::run(false, [&](const lockstep::World& world) {
    lockstep::project(world, lockstep::Json::parse(count == 2 ? words[1] : ""));
  });
}
