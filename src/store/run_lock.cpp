#include "lockstep/store/run_lock.hpp"

#include "lockstep/core/error.hpp"

namespace lockstep {

RunLock::RunLock(const World& world, const TrainSettings& asked) : folder_(asked.out) {
  if (!world.is_root() || asked.out.empty() || asked.dry_run || folder_.is_vacant()) return;
  if (!folder_.holds_run()) throw InputError(asked.out + ": it exists, and is not a run");
  const std::filesystem::path parent = canonical(folder_.root()).parent_path();
  if (parent.filename() == RunFolder::kMembers && RunFolder(parent.parent_path()).holds_run())
    throw InputError(asked.out + ": it is one member of the study in " +
                     parent.parent_path().string());
  if (!asked.resume && !asked.overwrite)
    throw InputError(asked.out + ": a run is already there; pass --resume or --overwrite");
  lock_ = folder_.lock();
}

void RunLock::confirm() {
  if (lock_) return;
  lock_ = folder_.lock();
  if (!folder_.is_vacant())
    throw InputError(folder_.root().string() + ": another job has just written this run");
}

}  // namespace lockstep
