#!/usr/bin/env bash
# One rank for each GPU of two to four nodes, as the queue has them. Flags of sbatch override those below.
# usage: sbatch launch/many-nodes.sbatch train --algo ppo --data DATA.h5 --out RUN --lanes 128
#SBATCH --job-name=lockstep
#SBATCH --nodes=2-4
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# SLURM runs a copy of this script, and remembers where the original lies.
script=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o | head -n 1)
exec "$(dirname "${script%%.sbatch*}")/requeueing-step" "$@"
