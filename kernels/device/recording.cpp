// Many members in one launch. A learner knows of one member alone, and starts that member's
// kernels. Here each member's launches are listed instead. Members whose lists differ in nothing
// but the kernels' arguments have one shape, and each of their launches becomes one, with the
// member as the grid's third index. A block does what it would do alone, so no bit depends on the
// neighbours.
//
// Members that share their launches are a *track*. Tracks, and the chains of each, are branches of
// one graph, so that one computes while another's all-reduce is under way. The all-reduces
// themselves follow each other on one communicator: NCCL would put those of one in a row anyway,
// and warns that two which run at once can deadlock.

#include <algorithm>

#include <set>
#include "device/cuda_device.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/device/buffer.hpp"

namespace lockstep {
namespace {

/// Each launch's array of arguments begins at a multiple of this.
constexpr std::size_t kArgumentAlignment = 16;

using Stream = std::shared_ptr<std::remove_pointer_t<cudaStream_t>>;

Stream make_branch() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return {stream, cudaStreamDestroy};
}

}  // namespace

void CudaDevice::launch_member(MemberKernel kernel, const Grid& grid,
                               std::span<const std::byte> arguments) {
  if (listed_ != nullptr) {
    listed_->push_back(
        {Step::Kind::kLaunch, listed_chain_, kernel, grid, {arguments.begin(), arguments.end()}});
    return;
  }
  void* own = const_cast<std::byte*>(arguments.data());
  launch(kernel.alone, grid, &own);
}

void CudaDevice::enqueue_collective(const Work& work) {
  if (listed_ == nullptr) return work();
  listed_->push_back({.kind = Step::Kind::kCollective, .chain = listed_chain_, .collective = work});
}

void CudaDevice::side_by_side(int chains, int turns, const std::function<void(int, int)>& work) {
  if (listed_ == nullptr || chains == 1) return Device::side_by_side(chains, turns, work);
  listed_->push_back({Step::Kind::kFork});
  Device::side_by_side(chains, turns,
                       [&](int chain, int turn) { work(listed_chain_ = chain, turn); });
  listed_chain_ = 0;
  listed_->push_back({Step::Kind::kJoin});
}

CudaDevice::Steps CudaDevice::list_steps(const Work& work, int sharing_members) {
  Steps steps;
  const std::shared_ptr<void> restore(nullptr, [this](void*) {
    listed_ = nullptr;
    listed_chain_ = 0;
    sharing_members_ = 1;
  });
  listed_ = &steps;
  sharing_members_ = sharing_members;
  work();
  return steps;
}

/// Members that wait for all-reduces go on two tracks, though they have one shape.
std::vector<std::vector<CudaDevice::Steps>> CudaDevice::sort_into_tracks(
    const std::vector<Work>& members) {
  const auto shape_of = [](const Step& step) {
    const Grid& grid = step.grid;
    return std::tie(step.kind, step.kernel.alone, grid.blocks.x, grid.blocks.y, grid.threads,
                    grid.shared_bytes);
  };
  std::vector<std::vector<Steps>> shapes;
  for (const Work& member : members) {
    Steps steps = list_steps(member, static_cast<int>(members.size()));
    // Tracks keep the members' order, which is that of their all-reduces.
    if (shapes.empty() || !std::ranges::equal(shapes.back()[0], steps, {}, shape_of, shape_of))
      shapes.emplace_back();
    shapes.back().push_back(std::move(steps));
  }
  if (std::vector<Steps>& first = shapes[0];
      shapes.size() == 1 && first.size() > 1 &&
      std::ranges::count(first[0], Step::Kind::kCollective, &Step::kind) > 0) {
    const auto half = first.begin() + std::ssize(first) / 2;
    return {{first.begin(), half}, {half, first.end()}};
  }
  return shapes;
}

/// Members' steps on their way into a graph.
class CudaDevice::Track {
 public:
  Track(CudaDevice& device, std::vector<Steps> members)
      : device_(device), members_(std::move(members)) {
    std::vector<std::byte> all;
    for (std::size_t i = 0; i < members_[0].size(); ++i) {
      offsets_.push_back(all.size());
      for (const Steps& member : members_)
        all.insert(all.end(), member[i].arguments.begin(), member[i].arguments.end());
      all.resize(round_up(all.size(), kArgumentAlignment));
    }
    if (members_.size() > 1)
      arguments_ = std::make_shared<Buffer<std::byte>>(device, all, "arguments");
  }

  /// The members' arguments in device memory, which the graph reads.
  [[nodiscard]] std::shared_ptr<void> arguments() const { return arguments_; }

  void begin() { follow(streams_[0].get(), device_.stream_); }
  void end() { follow(device_.stream_, streams_[0].get()); }

  /// Issues the steps up to the next all-reduce, which waits for `latest` and then becomes it.
  /// Returns whether there was one. Ranks may differ in their launches, but not in these turns.
  bool take_turn(Event& latest) {
    for (; next_ < members_[0].size(); ++next_) {
      const Step& step = members_[0][next_];
      const std::shared_ptr<void> restore(nullptr, [this](void*) { device_.branch_ = nullptr; });
      device_.branch_ = streams_.at(step.chain).get();
      if (step.kind == Step::Kind::kLaunch) launch(step);
      if (step.kind == Step::Kind::kFork) follow(streams_[1].get(), streams_[0].get());
      if (step.kind == Step::Kind::kJoin) follow(streams_[0].get(), streams_[1].get());
      if (step.kind != Step::Kind::kCollective) continue;
      if (latest) check(cudaStreamWaitEvent(device_.branch_, latest.get()), "ordering all-reduces");
      for (const Steps& member : members_) member[next_].collective();
      latest = mark(device_.branch_);
      ++next_;
      return true;
    }
    return false;
  }

 private:
  static Event mark(cudaStream_t stream) {
    Event event = make_event();
    check(cudaEventRecord(event.get(), stream), "marking a branch");
    return event;
  }

  void follow(cudaStream_t later, cudaStream_t earlier) {
    check(cudaStreamWaitEvent(later, mark(earlier).get()), "joining a branch");
    has_waited_.insert(later);
  }

  void launch(const Step& first) {
    device_.may_overlap_ = has_waited_.erase(device_.branch_) == 0;
    // The widest layers leave no shared memory for a member's arguments.
    if (members_.size() == 1 ||
        first.grid.shared_bytes > device_.prepare(first.kernel.together, first.grid.carveout)) {
      for (const Steps& member : members_)
        device_.launch_member(first.kernel, first.grid, member[next_].arguments);
      return;
    }
    Grid grid = first.grid;
    grid.blocks.z = static_cast<unsigned>(members_.size());
    const std::byte* arguments = arguments_->data() + offsets_[next_];
    void* array = static_cast<void*>(&arguments);
    device_.launch(first.kernel.together, grid, &array);
  }

  CudaDevice& device_;
  std::vector<Steps> members_;
  std::shared_ptr<Buffer<std::byte>> arguments_;  ///< By [step][member].
  std::vector<std::size_t> offsets_;              ///< Each step's offset into `arguments_`.
  std::array<Stream, 2> streams_{make_branch(), make_branch()};  ///< By chain.
  /// The streams that have waited for another since their last launch.
  std::set<cudaStream_t> has_waited_;
  std::size_t next_ = 0;
};

/// Captures work as a graph, which keeps `kept` alive.
Device::Work CudaDevice::capture(const Work& work, std::shared_ptr<void> kept) {
  cudaGraph_t captured = nullptr;
  {
    const std::scoped_lock lock(gpu_->memory_mutex);
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal), "starting a graph");
    try {
      work();
    } catch (...) {
      if (cudaStreamEndCapture(stream_, &captured) == cudaSuccess) cudaGraphDestroy(captured);
      throw;
    }
    check(cudaStreamEndCapture(stream_, &captured), "capturing a graph");
  }
  cudaGraphExec_t executable = nullptr;
  const cudaError_t status =
      cudaGraphInstantiate(&executable, captured, cudaGraphInstantiateFlagUseNodePriority);
  cudaGraphDestroy(captured);
  check(status, "instantiating a graph");
  const std::shared_ptr<std::remove_pointer_t<cudaGraphExec_t>> graph(executable,
                                                                      cudaGraphExecDestroy);
  return [this, graph, kept = std::move(kept)] {
    check(cudaGraphLaunch(graph.get(), stream()), "launching a graph");
  };
}

Device::Work CudaDevice::record(std::vector<Work> members) {
  bind();
  std::vector<Track> tracks;
  const auto kept = std::make_shared<std::vector<std::shared_ptr<void>>>();
  for (std::vector<Steps>& own : sort_into_tracks(members))
    kept->push_back(tracks.emplace_back(*this, std::move(own)).arguments());
  const auto launch_all = [&] {
    for (Track& track : tracks) track.begin();
    Event latest;
    for (bool goes_on = true; std::exchange(goes_on, false);) {
      for (Track& track : tracks) goes_on = track.take_turn(latest) || goes_on;
    }
    for (Track& track : tracks) track.end();
  };
  return capture(launch_all, kept);
}

}  // namespace lockstep
