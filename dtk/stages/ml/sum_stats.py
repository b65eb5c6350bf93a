from dtk.io.stats import summed, write_sums


def sum_stats(stats_out: str, *stats_in: str) -> None:
    """Add statistics files, refusing a missing, repeated or foreign shard.

    They may be of any one kind: ML, discriminative, tree, LDA or MLLT. As in Kaldi, the output comes first.

        dtk sum-stats exp/mono/1.stats exp/mono/1.*.stats
    """
    write_sums(stats_out, summed(stats_in))
