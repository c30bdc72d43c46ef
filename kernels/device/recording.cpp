// Many members in one launch. A learner knows of one member alone, and starts that member's
// kernels. Here each member's launches are listed instead. Members whose lists differ in nothing
// but the kernels' arguments have one shape, and each of their launches becomes one, with the
// member as the grid's third index. A block does what it would do alone, so no bit depends on the
// neighbours.

#include <algorithm>

#include "device/cuda_device.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/device/buffer.hpp"

namespace lockstep {
namespace {

/// Each launch's array of arguments begins at a multiple of this.
constexpr std::size_t kArgumentAlignment = 16;

}  // namespace

void CudaDevice::launch_member(MemberKernel kernel, const Grid& grid,
                               std::span<const std::byte> arguments) {
  if (listed_ != nullptr) {
    listed_->push_back({kernel, grid, {arguments.begin(), arguments.end()}});
    return;
  }
  void* own = const_cast<std::byte*>(arguments.data());
  launch(kernel.alone, grid, &own);
}

void CudaDevice::enqueue(Work work) {
  if (listed_ == nullptr) return work();
  listed_->push_back({.other = std::move(work)});
}

CudaDevice::Steps CudaDevice::list_steps(const Work& work, int sharing_members) {
  Steps steps;
  const std::shared_ptr<void> restore(nullptr, [this](void*) {
    listed_ = nullptr;
    sharing_members_ = 1;
  });
  listed_ = &steps;
  sharing_members_ = sharing_members;
  work();
  return steps;
}

std::vector<std::vector<CudaDevice::Steps>> CudaDevice::sort_by_shape(
    const std::vector<Work>& members) {
  const auto shape_of = [](const Step& step) {
    const Grid& grid = step.grid;
    return std::tie(step.kernel.alone, grid.blocks.x, grid.blocks.y, grid.threads,
                    grid.shared_bytes);
  };
  std::vector<std::vector<Steps>> shapes;
  for (const Work& member : members) {
    Steps steps = list_steps(member, static_cast<int>(members.size()));
    const auto same = std::ranges::find_if(shapes, [&](const std::vector<Steps>& shape) {
      return std::ranges::equal(shape[0], steps, {}, shape_of, shape_of);
    });
    (same != shapes.end() ? *same : shapes.emplace_back()).push_back(std::move(steps));
  }
  return shapes;
}

/// `arguments` is in device memory, and moves on past those of these launches.
void CudaDevice::launch_shape(std::vector<Steps>& members, const std::byte*& arguments) {
  for (std::size_t i = 0; i < members[0].size(); ++i) {
    const Step& first = members[0][i];
    // The widest layers leave no shared memory for a member's arguments.
    if (!first.other && members.size() > 1 &&
        first.grid.shared_bytes <= prepare(first.kernel.together, first.grid.carveout)) {
      Grid grid = first.grid;
      grid.blocks.z = static_cast<unsigned>(members.size());
      void* array = static_cast<void*>(&arguments);
      launch(first.kernel.together, grid, &array);
    } else {
      for (const Steps& member : members) {
        const Step& step = member[i];
        step.other ? step.other() : launch_member(step.kernel, step.grid, step.arguments);
      }
    }
    if (members.size() > 1)
      arguments += round_up(members.size() * first.arguments.size(), kArgumentAlignment);
  }
}

/// The graph keeps `kept` alive.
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
  const cudaError_t status = cudaGraphInstantiate(&executable, captured, 0);
  cudaGraphDestroy(captured);
  check(status, "instantiating a graph");
  const std::shared_ptr<std::remove_pointer_t<cudaGraphExec_t>> graph(executable,
                                                                      cudaGraphExecDestroy);
  return [this, graph, kept = std::move(kept)] {
    check(cudaGraphLaunch(graph.get(), stream()), "launching a graph");
  };
}

Device::Work CudaDevice::record(std::vector<Work> members) {
  std::vector<std::vector<Steps>> shapes = sort_by_shape(members);
  // By [shape][launch][member].
  std::vector<std::byte> arguments;
  for (const std::vector<Steps>& shape : shapes) {
    for (std::size_t i = 0; i < shape[0].size() && shape.size() > 1; ++i) {
      for (const Steps& member : shape)
        arguments.insert(arguments.end(), member[i].arguments.begin(), member[i].arguments.end());
      arguments.resize(round_up(arguments.size(), kArgumentAlignment));
    }
  }
  const auto on_device = std::make_shared<Buffer<std::byte>>(*this, arguments, "arguments");
  return capture(
      [&] {
        const std::byte* next = on_device->data();
        for (std::vector<Steps>& shape : shapes) launch_shape(shape, next);
      },
      on_device);
}

}  // namespace lockstep
