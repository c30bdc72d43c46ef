#!/usr/bin/env bash
# One run for each seed, in RUNS/seed-N, on a GPU of its own. Flags of sbatch override those below.
# usage: sbatch launch/array.sbatch RUNS train --algo ppo --data DATA.h5
#SBATCH --job-name=lockstep
#SBATCH --array=1-8
#SBATCH --ntasks=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# SLURM runs a copy of this script, and remembers where the original lies.
script=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o | head -n 1)
exec "$(dirname "${script%%.sbatch*}")/requeueing-step" "${@:2}" \
  --seed "$SLURM_ARRAY_TASK_ID" --out "$1/seed-$SLURM_ARRAY_TASK_ID"
