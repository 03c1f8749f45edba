"""Nothing is called proved that is not, and no option is accepted and ignored."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

import qiskit_genbound as gb

PAPER, EXACT, w = gb.paper_model(4), gb.Simulator(seed=0), Parameter("w")
GIVEN = {"weights": np.ones(12), "seen": False}


def turned_by(angle):
    circuit = QuantumCircuit(1)
    circuit.ry(angle, 0)
    return gb.Model(circuit, [], [w])


@pytest.mark.parametrize(
    "angle", [w.tan().arctan(), (1 / w).arctan(), w + w.sign(), abs(w) / w], ids=str
)
def test_no_lipschitz_constant_across_a_jump(angle):
    for domain in (None, (-2, 2)):
        with pytest.raises(gb.GenboundError, match="no finite Lipschitz"):
            gb.lipschitz(turned_by(angle), EXACT, weight_range=domain)


@pytest.mark.parametrize("angle", [w.tan().arctan(), 1 / w, abs(w - 1), w.log(), w**2], ids=str)
def test_a_lipschitz_constant_between_jumps(angle):
    model, points = turned_by(angle), np.linspace(0.2, 1.4, 200)
    values = np.cos([float(angle.bind({w: point})) for point in points])
    assert (
        gb.lipschitz(model, EXACT, weight_range=(0.2, 1.4)).value
        >= np.abs(np.diff(values) / np.diff(points)).max()
    )


def test_a_gap_pays_for_what_its_complexity_is():
    own = gb.bounds.trace_norm_complexity(np.tile(np.diag([1.0, 0.0]), (100, 1, 1)))
    last = 3 * np.sqrt(np.log(2 / 0.05) / 200)
    assert gb.bounds.rademacher_gap(own).value == pytest.approx(2 * own.value + last)
    assert gb.bounds.linear_loss_gap(own).value == pytest.approx(own.value + last)
    chained = gb.bounds.chaining(d=3, n=100, reach=1)
    assert gb.bounds.linear_loss_gap(chained).value == pytest.approx(
        chained.value + np.sqrt(np.log(20) / 200)
    )
    with pytest.raises(gb.GenboundError, match="depends on the sample"):
        gb.bounds.rademacher_gap(own, sample_dependent=False)
    with pytest.raises(gb.GenboundError, match="quantity"):
        gb.bounds.rademacher_gap(gb.bounds.holdout(1, 10))


def test_simulated_shots_share_no_stream(iris):
    def shots(runner):
        return gb.expectation(turned_by(w), [1.0], None, runner).value.item()

    chances = [np.cos(0.5) ** 2, np.sin(0.5) ** 2]
    users = [
        np.random.default_rng(seed).multinomial(999, chances) @ [1, -1] / 999 for seed in range(50)
    ]
    ours = [shots(gb.Simulator(shots=999, seed=seed)) for seed in range(50)]
    assert abs(np.corrcoef(users, ours)[0, 1]) < 0.5

    X, y = np.zeros((40, 0)), np.arange(40) % 2
    trained, counted = [], []
    for seed in range(50):
        first, second = (gb.Simulator(shots=1, seed=seed) for _ in range(2))
        trained.append(np.mean((gb.expectation(turned_by(w), [1.5], X, first).value > 0) != y))
        order = np.argsort(np.random.default_rng([seed, 3]).permutation(40))
        counted.append(
            gb.certify(turned_by(w), X, y[order], second, weights=[1.5], seen=False).empirical
        )
    assert abs(np.corrcoef(trained, counted)[0, 1]) < 0.5


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "recall"},
        {"task": "classification", "y_range": (0, 1)},
        {"task": "regression", "classes": (0, 1)},
        {"seen": False},
        {**GIVEN, "training": {"steps": 3}},
        {**GIVEN, "train_runner": EXACT},
        {"training": {"learning_rate": 0.1}},
        {"method": "occam", "prior": "codebook", "training": {"optimizer": "adam"}},
        {"method": "pac-bayes", "shape": "round", "shape_runner": EXACT},
        {"method": "trace-norm", "weight_range": (0, 1)},
        {"method": "best", "input_range": (0, 9)},
    ],
    ids=lambda options: "-".join(options),
)
def test_certify_ignores_no_option(iris, options):
    with pytest.raises(gb.GenboundError, match="no meaning"):
        gb.certify(PAPER, *iris, EXACT, **options)


@pytest.mark.parametrize(
    "call",
    [
        lambda X, y: gb.train(PAPER, X, y, EXACT, initial=np.ones(12), starts=3),
        lambda X, y: gb.loss_gradient(PAPER, np.ones(12), X, y, EXACT, allocation="uniform"),
        lambda X, y: gb.qfim(PAPER, np.ones(12), X, EXACT, bases=5),
        lambda X, y: gb.gap_bound(PAPER, 9, EXACT, "trace-norm", weights=np.ones(12)),
        lambda X, y: gb.rademacher(PAPER, X, EXACT, samples=5),
        lambda X, y: gb.samples_needed(0.1, PAPER, X, y, error=0.01),
        lambda X, y: gb.samples_needed(0.1, preprocessor=gb.AngleScaler()),
        lambda X, y: gb.QuantumClassifier(PAPER, n_qubits=3).fit(X, y),
        lambda X, y: gb.analyze("iris", PAPER, layers=3),
        lambda X, y: gb.analyze(gb.load_dataset("iris"), classes=[0, 2]),
    ],
)
def test_nor_does_anything_else(iris, call):
    with pytest.raises(gb.GenboundError, match="no meaning"):
        call(*iris)


@pytest.mark.parametrize("method", ["occam", "pac-bayes"])
def test_the_users_weight_decay_is_the_one_used(iris, method):
    light, heavy = (
        gb.certify(
            PAPER, *iris, EXACT, method, training={"weight_decay": decay, "steps": 9}
        ).history
        for decay in (0, 50)
    )
    assert light[-1] < heavy[-1]
