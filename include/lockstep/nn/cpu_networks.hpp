#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/device/threads.hpp"
#include "lockstep/nn/adamw.hpp"
#include "lockstep/nn/feature_table.hpp"
#include "lockstep/nn/perceptron.hpp"
#include "lockstep/nn/tasks.hpp"

namespace lockstep {

/// The CPU's side of `Networks`.
class CpuNetworks {
 public:
  CpuNetworks(int threads, std::span<const Shape> shapes, FeatureView table);

  [[nodiscard]] static const char* path() { return "cpu"; }
  [[nodiscard]] static int members_that_fill(Batch /*batch*/) { return 1; }
  [[nodiscard]] static int chains(bool /*hides_all_reduce*/) { return 1; }
  void load(std::span<const float> parameters);
  void optimiser_step(std::span<const AdamW> steps, Range networks);

  template <class ForwardTask>
  void forward_steps(int network, int items, int steps, const ForwardTask& task,
                     CpuNetworks& partner) {
    parallel_blocks(threads_, items, [&](int thread, Range own) {
      for (std::int64_t first = own.begin; first < own.end; first += kTileRows) {
        step_tile(thread, network, {first, std::min(first + kTileRows, own.end)}, steps, task,
                  partner);
      }
    });
  }

  /// Sums the batch's gradient. Threads take whole tiles, whose bounds depend on its rows alone.
  template <class Objective>
  void gradient(Batch batch, const Objective& objective, std::span<std::int64_t> sums) {
    const int tiles_per_lane = divide_up(batch.rows, kTileRows);
    const int tiles = batch.lanes * tiles_per_lane;
    // Networks take turns, since one may cost more than another.
    constexpr int kNetworks = Objective::kNetworks;
    parallel_blocks(threads_, std::int64_t{tiles} * kNetworks, [&](int thread, Range jobs) {
      Tile<Objective> rows;
      for (auto job = static_cast<int>(jobs.begin); job < jobs.end; ++job) {
        if (const int tile = job / kNetworks; job == jobs.begin || job % kNetworks == 0) {
          look_up(objective, tile / tiles_per_lane,
                  shard(batch.rows, tiles_per_lane, tile % tiles_per_lane), rows);
        }
        add_tile(workers_[thread], job % kNetworks, rows, objective);
      }
    });
    collect(sums);
  }

 private:
  static constexpr int kTileRows = 128;

  struct Worker {
    std::vector<Pass> passes;        ///< A pass for each network.
    std::vector<std::int64_t> sums;  ///< Each network's gradient sums in turn, as AdamW takes them.
  };

  /// Some rows of a batch, as all its networks see them.
  template <class Objective>
  struct Tile {
    int rows = 0;
    std::array<Input, kTileRows> inputs;
    std::array<typename Objective::Sample, kTileRows> samples;
  };

  void set_input(Pass& pass, int row, const Input& input) const {
    pass.set_input(row, reinterpret_cast<const float*>(table_.row(input.row)), input.extras.data());
  }

  template <class ForwardTask>
  Pass& forward(int thread, int network, const ForwardTask& task,
                const std::vector<typename ForwardTask::Item>& items) {
    Pass& pass = workers_[thread].passes[network];
    const auto rows = static_cast<int>(items.size());
    for (int row = 0; row < rows; ++row) set_input(pass, row, task.input(items[row]));
    pass.forward(networks_[network], rows);
    return pass;
  }

  template <class ForwardTask>
  void step_tile(int thread, int network, Range own, int steps, const ForwardTask& task,
                 CpuNetworks& partner) {
    const auto rows = static_cast<int>(own.size());
    std::vector<typename ForwardTask::Item> items(rows);
    for (int row = 0; row < rows; ++row) items[row] = task.load(static_cast<int>(own.begin) + row);
    for (int step = 0; step < steps; ++step) {
      Pass& pass = forward(thread, network, task, items);
      Pass& second = PairedTask<ForwardTask> ? partner.forward(thread, network, task, items) : pass;
      for (int row = 0; row < rows; ++row) {
        const auto cue = task.cue(items[row], step);
        const HostRow outputs(pass.output(row));
        if constexpr (PairedTask<ForwardTask>) {
          task.advance(items[row], step, task.read(cue, outputs, HostRow(second.output(row))));
        } else {
          task.advance(items[row], step, task.read(cue, outputs));
        }
      }
    }
  }

  /// Fetches a tile's samples. Each loop is short, so the processor waits for many rows at once.
  template <class Objective>
  void look_up(const Objective& objective, int lane, Range own, Tile<Objective>& tile) const {
    constexpr int kCacheLine = 64;
    tile.rows = static_cast<int>(own.size());
    std::array<int, kTileRows> picked{};
    for (int row = 0; row < tile.rows; ++row)
      picked[row] = objective.pick(lane, static_cast<int>(own.begin) + row);
    for (int row = 0; row < tile.rows; ++row) {
      tile.inputs[row] = objective.input(picked[row]);
      tile.samples[row] = objective.sample(picked[row]);
    }
    for (const Input& input : std::span(tile.inputs).first(tile.rows)) {
      for (int byte = 0; byte < table_.row_bytes; byte += kCacheLine)
        __builtin_prefetch(table_.row(input.row) + byte);
    }
  }

  template <class Objective>
  LOCKSTEP_VECTORISED static void differentiate(int network, const Tile<Objective>& tile,
                                                const Objective& objective, Pass& pass) {
    for (int row = 0; row < tile.rows; ++row) {
      HostRow outputs(pass.output(row));
      objective.differentiate(network, tile.samples[row], outputs);
    }
  }

  template <class Objective>
  void add_tile(Worker& worker, int network, const Tile<Objective>& tile,
                const Objective& objective) const {
    Pass& pass = worker.passes[network];
    const int rows = tile.rows;
    for (int row = 0; row < rows; ++row) set_input(pass, row, tile.inputs[row]);
    pass.forward(networks_[network], rows);
    differentiate(network, tile, objective, pass);
    if (!pass.backward(networks_[network], rows,
                       std::span(worker.sums).subspan(offsets_[network] + network))) {
      ++worker.sums[offsets_[network + 1] + network];
    }
  }

  void step_network(const AdamW& step) const;
  /// Moves the workers' sums into `sums`.
  void collect(std::span<std::int64_t> sums);

  int threads_;
  FeatureView table_;
  std::vector<int> offsets_;
  std::vector<Perceptron> networks_;
  std::vector<Worker> workers_;
};

}  // namespace lockstep
