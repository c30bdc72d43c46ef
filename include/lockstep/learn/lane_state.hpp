// State that is divided among lanes lies in a checkpoint in the order of the lanes, so no rank
// count shows in it.
#pragma once

#include <string>

#include "lockstep/cluster/world.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/core/snapshot.hpp"
#include "lockstep/device/buffer.hpp"

namespace lockstep {

struct LaneShare {
  const World& world;
  int all = 0;
  Range own = shard(all, world.size(), world.rank());

  template <class T>
  void save(Snapshot& saved, const std::string& name, const Buffer<T>& buffer) const {
    saved.put(name, world.gather(buffer.download()));
  }

  template <class T>
  void restore(const Snapshot& saved, const std::string& name, Buffer<T>& buffer) const {
    const std::size_t per_lane = buffer.size() / own.size();
    const std::vector<T> values = saved.get<T>(name);
    if (values.size() != per_lane * all) throw InputError("the checkpoint lacks some " + name);
    buffer.upload(std::span(values).subspan(per_lane * own.begin, buffer.size()));
  }
};

}  // namespace lockstep
