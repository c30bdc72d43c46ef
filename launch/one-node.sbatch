#!/usr/bin/env bash
# One rank for each GPU of one node. Flags of sbatch override those below.
# usage: sbatch launch/one-node.sbatch train --algo ppo --data DATA.h5 --out RUN
#SBATCH --job-name=lockstep
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# SLURM runs a copy of this script, and remembers where the original lies.
script=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o | head -n 1)
exec "$(dirname "${script%%.sbatch*}")/requeueing-step" "$@"
