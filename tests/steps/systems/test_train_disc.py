import csv

import pytest

from dtk.core.errors import DtkError
from dtk.core.options import with_options
from dtk.io.files import read_json
from dtk.io.tsv import read_tsv
from dtk.models.files import read_model
from dtk.steps.disc_training import Discrimination
from dtk.steps.selection import Selection
from dtk.steps.systems.train_disc import train_disc


def train(trained, folder, data="fit", **options):
    defaults = {"settings": Discrimination(), "selection": Selection()}
    train_disc(trained / data, trained / "mono", folder, **with_options(defaults, {"num_iters": 2} | options))
    with open(folder / "iterations.tsv") as table:
        return [
            {name: float(value) for name, value in row.items()}
            for row in csv.DictReader(table, delimiter="\t")
        ]


def fingerprint(path):
    return read_model(path).fingerprint


@pytest.mark.parametrize(
    "options",
    [
        {"denominator": "words"},
        {"denominator": "phones"},
        {"denominator": "phones", "perturb": False, "criterion": "smbr", "smooth_to": "mmi"},
        {
            "denominator": "phones",
            "perturb": False,
            "criterion": "mmi",
            "numerator": "graph",
            "optimiser": "lbfgs",
            "lm_order": 1,
        },
        {"denominator": "words", "criterion": "mce", "lm_order": 0, "optimiser": "gpd"},
        {"denominator": "words", "criterion": "mpe", "lm_order": 2, "lm_prune": 1e-3, "update_flags": "mvwt"},
    ],
    ids=str,
)
def test_the_objective_grows_and_the_last_iteration_is_final(trained, tmp_path, options):
    rows = train(trained, tmp_path, **options)
    assert rows[0]["objective"] < min(rows[1]["objective"], rows[2]["objective"])
    assert (
        fingerprint(tmp_path / "final.mdl")
        == fingerprint(tmp_path / "2.mdl")
        != fingerprint(tmp_path / "1.mdl")
    )


def test_by_default_phones_and_words_take_turns(trained, tmp_path):
    rows = train(trained, tmp_path, num_iters=1)
    stages = [row["stage"] for row in read_tsv(tmp_path / "times.tsv") if row["task"].endswith(".stats")]
    assert stages == ["acc-lattice-free", "acc-lattice-free", "acc-search", "acc-lattice-free"]
    assert [row["iteration"] for row in rows] == [0, 1]
    assert fingerprint(tmp_path / "0.mdl") == fingerprint(trained / "mono/final.mdl")
    assert (
        fingerprint(tmp_path / "final.mdl")
        == fingerprint(tmp_path / "1.mdl")
        != fingerprint(tmp_path / "0.mdl")
    )


def test_disguises_make_the_contest_harder(trained, tmp_path):
    plain, disguised = (train(trained, tmp_path / str(each), num_iters=0, disguise=each) for each in (0, 1))
    assert disguised[0]["objective"] < plain[0]["objective"]


@pytest.mark.parametrize("options", [{"criterion": "smbr"}, {"optimiser": "lbfgs"}, {"n_best": 5}], ids=str)
def test_both_refuses_what_it_cannot_do(trained, tmp_path, options):
    with pytest.raises(DtkError, match="--denominator must be phones or words here"):
        train(trained, tmp_path, denominator="both", **options)


def test_lattices_can_be_made_again(trained, tmp_path):
    for every in (0, 1):
        train(trained, tmp_path / str(every), denominator="words", regenerate_every=every)
    first, second = (
        [fingerprint(tmp_path / f"{every}/{number}.mdl") for every in (0, 1)] for number in (1, 2)
    )
    assert first[0] == first[1] and second[0] != second[1]


def test_runs_share_a_cache_and_give_the_same_model(trained, tmp_path):
    def stages(name, criterion, cache):
        settings = with_options({"settings": Discrimination()}, {"criterion": criterion, "num_iters": 1})
        train_disc(trained / "fit", trained / "mono", tmp_path / name, **settings, cache=cache)
        return {row["stage"] for row in read_tsv(tmp_path / name / "times.tsv")}

    assert "latgen" in stages("alone", "mpe", None)
    assert "latgen" not in stages("first", "mce", tmp_path / "cache")
    made = (lattices := tmp_path / "cache/work/den0-lat.ark").stat().st_mtime_ns
    assert "latgen" not in stages("second", "mpe", tmp_path / "cache")
    assert lattices.stat().st_mtime_ns == made
    assert fingerprint(tmp_path / "second/final.mdl") == fingerprint(tmp_path / "alone/final.mdl")
    with pytest.raises(DtkError, match="--cache must be a folder of its own"):
        stages("third", "mpe", tmp_path / "third")


def test_the_held_out_choice_carries_over_to_all_the_data(trained, tmp_path):
    rows = train(trained, tmp_path / "tuning", held_out=trained / "held", num_iters=3)
    chosen = read_json(tmp_path / "tuning/selection.json")
    assert chosen["errors"] == min(row["errors"] for row in rows)
    assert fingerprint(tmp_path / "tuning/final.mdl") == fingerprint(
        tmp_path / f"tuning/{chosen['iteration']}.mdl"
    )
    assert (
        len(train(trained, tmp_path / "all", "train", iteration_from=tmp_path / "tuning"))
        == chosen["iteration"] + 1
    )


def test_the_parent_is_kept_when_nothing_beats_it(trained, tmp_path, caplog):
    rows = train(
        trained,
        tmp_path,
        held_out=trained / "held",
        held_out_lm=trained / "lm.arpa",
        E=1e5,
        num_iters=9,
        patience=2,
    )
    assert len(rows) == 3 and "no iteration beat the parent" in caplog.text
    assert fingerprint(tmp_path / "final.mdl") == fingerprint(trained / "mono/final.mdl")


def test_speakers_that_the_parent_heard_cannot_be_held_out(trained, tmp_path):
    with pytest.raises(DtkError, match="is not held out"):
        train(trained, tmp_path, "held", held_out=trained / "fit")


def test_perturbed_copies_change_the_model_and_leave_no_files(trained, tmp_path):
    for perturb in (False, True):
        train(trained, tmp_path / str(perturb), perturb=perturb, num_iters=1)
    assert fingerprint(tmp_path / "False/final.mdl") != fingerprint(tmp_path / "True/final.mdl")
    assert not list((tmp_path / "True").rglob("*.ark"))


@pytest.mark.parametrize(
    ("words", "options", "expected"),
    [
        (50, {}, ("both", 0, False)),
        (900, {}, ("both", 1, True)),
        (50, {"criterion": "smbr"}, ("words", 0, False)),
        (900, {"criterion": "smbr"}, ("phones", 2, True)),
        (900, {"criterion": "mpe"}, ("words", 1, False)),
    ],
)
def test_the_default_denominator_follows_the_vocabulary(tmp_path, words, options, expected):
    (tmp_path / "text").write_text("".join(f"key{number} word{number}\n" for number in range(words)))
    chosen = with_options({"settings": Discrimination()}, options)["settings"].chosen(tmp_path / "text")
    assert (chosen.competitors.denominator, chosen.competitors.lm_order, chosen.perturb) == expected


def test_a_patience_that_would_stop_before_the_first_iteration_is_refused():
    with pytest.raises(DtkError, match="--patience"):
        Selection(patience=0)
