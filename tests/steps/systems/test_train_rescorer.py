from dtk.io.lattices import LATTICE
from dtk.io.tables import read_table
from dtk.steps.systems.evaluate import evaluate
from dtk.steps.systems.train_rescorer import train_rescorer


def test_evaluate_rescores_with_what_was_trained(trained, tmp_path):
    train_rescorer(trained / "held", trained / "mono", tmp_path, num_iters=2)
    costs = []
    for name, rescorer in ("plain", None), ("rescored", tmp_path / "final.caug"):
        evaluate(trained / "mono", trained / "lm.arpa", trained / "held", tmp_path / name, rescorer=rescorer)
        lattices = read_table(f"scp:{tmp_path / name / 'lat.scp'}", LATTICE)
        costs.append(sum(lattice.acoustic_cost.sum() for _, lattice in lattices))
    assert 1e-6 < abs(costs[1] / costs[0] - 1) < 0.1
