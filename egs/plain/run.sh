#!/usr/bin/env bash
# A monophone recogniser from stage commands alone, as a start for your own scripts.
# DATA holds train/, test/ and lexicon.txt, as `dtk synthesise-corpus DATA` or a recipe's prepare.py writes them.
#
#     . egs/path.sh; egs/plain/run.sh DATA EXP
set -euo pipefail
[[ $# == 2 ]] || { echo "usage: [NJ=2] [ITERATIONS=12] [CMD=slurm] $0 DATA EXP" >&2; exit 2; }
data=$1 exp=$2 nj=${NJ:-2} iterations=${ITERATIONS:-12}
mkdir -p "$exp/log"

# Accumulates in $nj shards, and sums them.
accumulate() {
    local model=$1 stats=$2 job jobs=()
    local arguments=("$model" "ark:$exp/graphs.ark" "scp:$exp/train.scp")
    if [[ ${CMD:-local} == slurm ]]; then
        sbatch --wait --array="1-$nj" --output="$exp/log/acc.%a.log" \
            "$(dirname "$0")/acc-ml.sbatch" "$nj" "${arguments[@]}" "$stats"
    else
        for job in $(seq "$nj"); do
            dtk acc-ml --shard="$job/$nj" "${arguments[@]}" "$stats.$job" &
            jobs+=($!)
        done
        for job in "${jobs[@]}"; do wait "$job"; done
    fi
    local shards=()
    for job in $(seq "$nj"); do shards+=("$stats.$job"); done
    dtk sum-stats "$stats" "${shards[@]}"
}

for part in train test; do
    dtk compute-mfcc --use-energy=false "scp:$data/$part/wav.scp" "ark:$exp/$part.mfcc"
    dtk prepare-feats --utt2spk="$data/$part/utt2spk" "ark:$exp/$part.mfcc" "ark,scp:$exp/$part.ark,$exp/$part.scp"
done
dtk prepare-lang "$data/lexicon.txt" "$exp/lang"
dtk train-lm --order=1 --lang="$exp/lang" "$data/train/text" "$exp/lm.arpa"
dtk compile-lm "$exp/lang" "$exp/lm.arpa" "$exp/G.fst"

# A flat start, from alignments that share each utterance's frames equally among its states.
dtk init-mono "$exp/lang" "scp:$exp/train.scp" "$exp"
dtk compile-train-graphs "$exp/lang" "$exp/tree" "$exp/0.mdl" "$data/train/text" "ark:$exp/graphs.ark"
dtk align-equal "$exp/0.mdl" "ark:$exp/graphs.ark" "scp:$exp/train.scp" "ark:$exp/equal.ali"
dtk acc-ali "$exp/0.mdl" "scp:$exp/train.scp" "ark:$exp/equal.ali" "$exp/stats"
dtk update-ml "$exp/0.mdl" "$exp/stats" "$exp/final.mdl"

for iteration in $(seq "$iterations"); do
    accumulate "$exp/final.mdl" "$exp/stats"
    dtk update-ml --mix-up=$((iteration * 40)) "$exp/final.mdl" "$exp/stats" "$exp/final.mdl"
done

dtk make-graph "$exp/lang" "$exp/G.fst" "$exp/tree" "$exp/final.mdl" "$exp/HCLG.fst"
dtk decode "$exp/final.mdl" "$exp/HCLG.fst" "scp:$exp/test.scp" "ark:$exp/words.ark"
dtk score --words="$exp/lang/words.txt" "$data/test/text" "ark:$exp/words.ark"
