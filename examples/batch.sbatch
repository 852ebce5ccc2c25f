#!/bin/sh
# A batch as a Slurm array: sbatch examples/batch.sbatch GRAPH FOLDER OUT
# Submit it again to do whatever failed or ran out of time. Each task that ends renews OUT/results.jsonl.
#SBATCH --job-name=scanpath
#SBATCH --array=0-9
#SBATCH --cpus-per-task=4
#SBATCH --mem=4G
#SBATCH --time=04:00:00
exec scanpath batch "$1" "$2" --out "$3" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT"
