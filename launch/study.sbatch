#!/usr/bin/env bash
# A study, whose models are dealt out to one rank for each GPU of one to eight nodes, as the queue has them.
# Flags of sbatch override those below.
# usage: sbatch launch/study.sbatch walk-forward --algo ppo --data DATA.h5 --out RUN --folds 10 --seeds 200
#SBATCH --job-name=lockstep
#SBATCH --nodes=1-8
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=12
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# SLURM runs a copy of this script, and remembers where the original lies.
script=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o | head -n 1)
exec "$(dirname "${script%%.sbatch*}")/requeueing-step" "$1" --distribute members "${@:2}"
