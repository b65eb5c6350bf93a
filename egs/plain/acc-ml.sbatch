#!/usr/bin/env bash
# One shard of a Baum-Welch pass, as a task of a job array. dtk must be on the PATH.
#
#     sbatch --wait --array=1-8 acc-ml.sbatch 8 1.mdl ark:graphs.ark scp:feats.scp 1.stats
#     dtk sum-stats 1.stats 1.stats.{1..8}
#
# To redo a failed task, submit it alone: --array=3. sum-stats names any shard that is missing.
#SBATCH --job-name=acc-ml
#SBATCH --mem=2G
#SBATCH --time=1:00:00
set -euo pipefail
shards=$1 model=$2 graphs=$3 feats=$4 stats=$5
exec dtk acc-ml --shard="$SLURM_ARRAY_TASK_ID/$shards" "$model" "$graphs" "$feats" "$stats.$SLURM_ARRAY_TASK_ID"
