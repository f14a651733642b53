#!/bin/bash
# `morphtok pretrain` on every GPU of one or more nodes. Submit from morphtok's folder:
#
#   sbatch --nodes 2 --gpus-per-node 8 infra/slurm/pretrain.sbatch --config conf/train/word-18k.toml
#
# The arguments go to `pretrain`. A requeued or resubmitted job resumes from its last checkpoint,
# so the environment and --out must be on a disk that all nodes share.

#SBATCH --job-name=morphtok-pretrain
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

set -euo pipefail

python=${MORPHTOK_PYTHON:-$SLURM_SUBMIT_DIR/.venv/bin/python}
mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
port=$((20000 + SLURM_JOB_ID % 10000)) # So that two jobs on one node do not collide.

# One torchrun a node. `auto` starts a rank for each GPU.
srun --kill-on-bad-exit=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    "$python" -m torch.distributed.run \
    --nnodes "${#nodes[@]}" --nproc-per-node "${RANKS_PER_NODE:-auto}" \
    --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "${nodes[0]}:$port" \
    -m morphtok_jobs pretrain "$@"
