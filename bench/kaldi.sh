#!/usr/bin/env bash
# Kaldi's programs, in the schedules and with the defaults of its recipe steps: `kaldi.sh STEP ARGUMENTS`.
# It runs in a benchmark's folder of inputs, with a job for each core that it is given.
# shellcheck disable=SC2086
set -euo pipefail
export LC_ALL=C
lang=given/lang jobs=$(env -u OMP_NUM_THREADS nproc)
scales="--transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1"
silence=$(cat $lang/phones/silence.csl)

# Runs a shell line for each job at once, with the job's number for @.
each_job() {
    local started=() job
    for job in $(seq $jobs); do
        bash -o pipefail -c "${*//@/$job}" &
        started+=($!)
    done
    for job in "${started[@]}"; do wait $job; done
}

word_ids() { # DATA
    awk -v oov="$(cat $lang/oov.int)" 'NR == FNR { id[$1] = $2; next }
        { for (i = 2; i <= NF; i++) $i = $i in id ? id[$i] : oov; print }' $lang/words.txt $1/text
}

# Deals a data folder's speakers out to the jobs, with their CMVN statistics. `audio` computes the MFCCs too.
split_data() { # DATA OUT [audio]
    mkdir -p $2
    word_ids $1 >$2/ids
    cp $1/text $2/text
    for table in $1/utt2spk $1/wav.scp $1/feats.scp $2/ids; do
        awk -v jobs=$jobs -v stem=$2/${table##*/} '
            NR == FNR { for (i = 2; i <= NF; i++) job[$i] = NR % jobs + 1; next }
            { print >(stem "." job[$1]) }' $1/spk2utt $table
    done
    awk -v jobs=$jobs -v stem=$2/spk2utt '{ print >(stem "." NR % jobs + 1) }' $1/spk2utt
    if [[ ${3-} ]]; then
        each_job "compute-mfcc-feats --use-energy=false scp:$2/wav.scp.@ ark:- |
            copy-feats --compress=true ark:- ark,scp:$2/mfcc.@,$2/feats.scp.@"
    fi
    each_job compute-cmvn-stats --spk2utt=ark:$2/spk2utt.@ scp:$2/feats.scp.@ ark:$2/cmvn.@
}

features() { # SPLIT
    echo "ark,s,cs:apply-cmvn --utt2spk=ark:$1/utt2spk.@ ark:$1/cmvn.@ scp:$1/feats.scp.@ ark:- |" \
        "add-deltas ark:- ark:- |"
}

training_graphs() { # SPLIT SYSTEM
    each_job "compile-train-graphs --read-disambig-syms=$lang/phones/disambig.int $2/tree $2/final.mdl" \
        "$lang/L.fst ark:$1/ids.@ 'ark:|gzip -c >$2/fsts.@.gz'"
}

align() { # SPLIT SYSTEM [BEAM]
    each_job "gmm-align-compiled $scales --beam=${3-10} --retry-beam=40 $2/final.mdl" \
        "'ark:gunzip -c $2/fsts.@.gz|' '$(features $1)' 'ark:|gzip -c >$2/ali.@.gz'"
}

reestimate() { # SPLIT SYSTEM OPTIONS
    each_job "gmm-acc-stats-ali $2/final.mdl '$(features $1)' 'ark,s,cs:gunzip -c $2/ali.@.gz|' $2/@.acc"
    gmm-est --power=0.25 "${@:3}" $2/final.mdl "gmm-sum-accs - $2/*.acc|" $2/final.mdl
}

mono() { # SPLIT OUT GAUSSIANS
    mkdir -p $2
    local feats size step pass
    feats=$(features $1)
    gmm-init-mono --shared-phones=$lang/phones/sets.int \
        "--train-feats=${feats//@/1} subset-feats --n=10 ark:- ark:-|" $lang/topo 39 $2/final.mdl $2/tree
    size=$(gmm-info $2/final.mdl | awk '/gaussians/ { print $NF }') step=$((($3 - size) / 30))
    training_graphs $1 $2
    each_job "align-equal-compiled 'ark:gunzip -c $2/fsts.@.gz|' '$feats' 'ark:|gzip -c >$2/ali.@.gz'"
    reestimate $1 $2 --mix-up=$size --min-gaussian-occupancy=3
    for pass in {1..39}; do
        case $pass in
        1) align $1 $2 6 ;;
        [2-9] | 1[02468] | 2[0369] | 3[258]) align $1 $2 ;;
        esac
        reestimate $1 $2 --mix-up=$size
        size=$((pass <= 30 ? size + step : size))
    done
}

tri() { # SPLIT PARENT OUT LEAVES GAUSSIANS
    mkdir -p $3
    local size=$4 step=$((($5 - $4) / 25)) pass
    align $1 $2
    each_job "acc-tree-stats --ci-phones=$(cat $lang/phones/context_indep.csl) $2/final.mdl" \
        "'$(features $1)' 'ark:gunzip -c $2/ali.@.gz|' $3/@.treeacc"
    sum-tree-stats $3/treeacc $3/*.treeacc
    cluster-phones $3/treeacc $lang/phones/sets.int $3/questions.int
    cat $lang/phones/extra_questions.int >>$3/questions.int
    compile-questions $lang/topo $3/questions.int $3/questions.qst
    build-tree --max-leaves=$4 --cluster-thresh=-1 $3/treeacc $lang/phones/roots.int $3/questions.qst \
        $lang/topo $3/tree
    gmm-init-model --write-occs=$3/occs $3/tree $3/treeacc $lang/topo $3/final.mdl
    gmm-mixup --mix-up=$size $3/final.mdl $3/occs $3/final.mdl
    each_job "convert-ali $2/final.mdl $3/final.mdl $3/tree 'ark:gunzip -c $2/ali.@.gz|'" \
        "'ark:|gzip -c >$3/ali.@.gz'"
    training_graphs $1 $3
    for pass in {1..34}; do
        if ((pass % 10 == 0)); then align $1 $3; fi
        reestimate $1 $3 --mix-up=$size
        size=$((pass <= 25 ? size + step : size))
    done
}

graph() { # GRAMMAR SYSTEM OUT
    mkdir -p $3
    fsttablecompose $lang/L_disambig.fst $1 | fstdeterminizestar --use-log=true | fstminimizeencoded |
        fstpushspecial >$3/LG.fst
    fstcomposecontext --context-size=3 --central-position=1 --read-disambig-syms=$lang/phones/disambig.int \
        --write-disambig-syms=$3/disambig $3/ilabels $3/LG.fst | fstarcsort --sort_type=ilabel >$3/CLG.fst
    make-h-transducer --disambig-syms-out=$3/disambig.tid $3/ilabels $2/tree $2/final.mdl >$3/H.fst
    fsttablecompose $3/H.fst $3/CLG.fst | fstdeterminizestar --use-log=true | fstrmsymbols $3/disambig.tid |
        fstrmepslocal | fstminimizeencoded |
        add-self-loops --self-loop-scale=0.1 --reorder=true $2/final.mdl >$3/HCLG.fst
}

mmi() { # SPLIT PARENT OUT
    mkdir -p $3
    cp $2/final.mdl $2/tree $3
    align $1 $2
    awk '{ for (i = 2; i <= NF; i++) count[$i]++; total += NF }
        END { for (word in count) print 0, 0, word, word, -log(count[word] / total); print 0, -log(NR / total) }
        ' $1/ids | fstcompile | fstarcsort --sort_type=ilabel >$3/G.fst
    graph $3/G.fst $2 $3
    local feats
    feats=$(features $1)
    each_job "gmm-latgen-faster --beam=13 --lattice-beam=7 --max-active=5000 --acoustic-scale=0.1" \
        "$2/final.mdl $3/HCLG.fst '$feats' 'ark:|gzip -c >$3/lat.@.gz'"
    for _ in 1 2 3 4; do
        each_job "gmm-rescore-lattice $3/final.mdl 'ark:gunzip -c $3/lat.@.gz|' '$feats' ark:- |
            lattice-to-post --acoustic-scale=0.1 ark:- ark:- |
            sum-post --merge=true --scale1=-1 ark:- 'ark,s,cs:gunzip -c $2/ali.@.gz | ali-to-post ark:- ark:- |' ark:- |
            gmm-acc-stats2 $3/final.mdl '$feats' ark,s,cs:- $3/@.num $3/@.den"
        gmm-sum-accs $3/num $3/*.num
        gmm-sum-accs $3/den $3/*.den
        gmm-est-gaussians-ebw --tau=400 $3/final.mdl $3/num $3/den - |
            gmm-est-weights-ebw --weight-tau=10 - $3/num $3/den $3/final.mdl
    done
}

# Writes the lowest word error over the usual LM weights and insertion penalties to OUT/wer.
score() { # LATTICE_FILES IDS OUT
    local weight penalty
    for penalty in 0 0.5 1; do
        for weight in {7..17}; do
            echo "lattice-scale --inv-acoustic-scale=$weight 'ark:gunzip -cf $1|' ark:- |" \
                "lattice-add-penalty --word-ins-penalty=$penalty ark:- ark:- | lattice-best-path ark:- ark,t:- |" \
                "compute-wer --text --mode=all ark:$2 ark:-"
        done
    done | xargs -d '\n' -n 1 -P $jobs bash -o pipefail -c | awk '/%WER/ { print $2 }' | sort -n | sed -n 1p >$3/wer
}

search="gmm-latgen-faster --acoustic-scale=0.083333 --lattice-beam=6 --allow-partial=true"

decode() { # SPLIT SYSTEM OUT
    graph $lang/G.fst $2 $3
    each_job "$search --beam=13 --max-active=7000 $2/final.mdl $3/HCLG.fst '$(features $1)'" \
        "'ark:|gzip -c >$3/lat.@.gz'"
    score "$3/lat.*.gz" $1/ids $3
}

decode_fmllr() { # SPLIT SYSTEM OUT
    graph $lang/G.fst $2 $3
    local feats adapt speakers="--spk2utt=ark:$1/spk2utt.@"
    local posteriors="lattice-to-post --acoustic-scale=0.083333 ark:- ark:- |
        weight-silence-post 0.01 $silence $2/final.mdl ark:- ark:-"
    local determinize="lattice-determinize-pruned --acoustic-scale=0.083333"
    feats=$(features $1) adapt="transform-feats --utt2spk=ark:$1/utt2spk.@"
    local first="$feats $adapt ark:$3/first.@ ark:- ark:- |" final="$feats $adapt ark:$3/trans.@ ark:- ark:- |"
    each_job "$search --beam=10 --max-active=2000 $2/final.alimdl $3/HCLG.fst '$feats' 'ark:|gzip -c >$3/si.@.gz'"
    each_job "gunzip -c $3/si.@.gz | $posteriors | gmm-post-to-gpost $2/final.alimdl '$feats' ark:- ark:- |
        gmm-est-fmllr-gpost $speakers $2/final.mdl '$feats' ark,s,cs:- ark:$3/first.@"
    each_job "$search --beam=13 --max-active=7000 --determinize-lattice=false $2/final.mdl $3/HCLG.fst" \
        "'$first' 'ark:|gzip -c >$3/state.@.gz'"
    each_job "$determinize --beam=4 'ark:gunzip -c $3/state.@.gz|' ark:- | $posteriors |
        gmm-est-fmllr $speakers $2/final.mdl '$first' ark,s,cs:- ark:$3/second.@ &&
        compose-transforms --b-is-affine=true ark:$3/second.@ ark:$3/first.@ ark:$3/trans.@"
    each_job "gmm-rescore-lattice $2/final.mdl 'ark:gunzip -c $3/state.@.gz|' '$final' ark:- |
        $determinize --beam=6 ark:- 'ark:|gzip -c >$3/lat.@.gz'"
    score "$3/lat.*.gz" $1/ids $3
}

"$@"
