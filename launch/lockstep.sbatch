#!/usr/bin/env bash
# Trains as a SLURM job, with a rank for each GPU, from the last checkpoint. Before its time runs out
# the job checkpoints and goes back into the queue. Flags of sbatch override those below.
# Each task of an --array takes its number as the seed, and writes to RUN/seed-N.
# SLURM_MPI_TYPE names another MPI plugin than pmix.
# usage: sbatch [FLAG...] launch/lockstep.sbatch train|walk-forward --data DATA.h5 --out RUN [FLAG...]
#SBATCH --job-name=lockstep
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -uo pipefail

# SLURM runs a copy of this script, and remembers where the original lies.
script=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o | head -n 1)
lockstep=$("$(dirname "$(realpath "${script%%.sbatch*}.sbatch")")/which-lockstep") || exit

job=$SLURM_JOB_ID
words=("$@")
if [[ -v SLURM_ARRAY_TASK_ID ]]; then
  job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
  out=
  for i in "${!words[@]}"; do
    [[ ${words[i]} != --out=* ]] || out=$i
    [[ ${words[i]} != --out ]] || out=$((i + 1))
  done
  [[ $out ]] || { echo "An array needs --out among the script's own flags" >&2 && exit 2; }
  words[out]+=/seed-$SLURM_ARRAY_TASK_ID
  words+=(--seed "$SLURM_ARRAY_TASK_ID")
fi

# The step takes the GPUs that the job has got. Asked for again, they may clash with a --gres, and
# bound to tasks they are hidden from NCCL.
unset SLURM_GPUS SLURM_GPUS_PER_NODE SLURM_GPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_GPU_BIND SLURM_TRES_BIND
gpus=()
((${SLURM_GPUS_ON_NODE:-0} == 0)) || gpus=(--gpu-bind=none)

# SLURM signals the ranks itself. This shell must outlive them.
trap : TERM USR1
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
  "${gpus[@]}" "$lockstep" "${words[@]}" --resume
status=$?

# A job that was cancelled is no longer running, and one that was pre-empted is SLURM's to requeue.
if ((status == 75)) && [[ $(squeue --noheader --jobs="$job" --format=%T) == RUNNING ]]; then
  scontrol requeue "$job"
fi
exit $status
