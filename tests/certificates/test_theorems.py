"""Each certificate equals its theorem, recomputed from the rows and from what the predictor does.

`python -m benchmarks.mutations` shows that these tests fail when a bound is made too small.
"""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from qiskit.quantum_info import SparsePauliOp
from scipy.stats import multivariate_normal

import qiskit_genbound as gb
from qiskit_genbound.certificates.methods.posterior import Posterior
from tests.certificates import toy
from tests.certificates.toy import DELTA, LIVE, MODEL, NORM, Watched, klinv, losses, output, tail
from tests.oracles import shuffled_order

LOG_DELTA = math.log(DELTA)
TRAINED = np.array([1.07, 0.11, 0.5])
QUICK = {"starts": 2, "steps": 15}
# (the regression loss, the shots)
KINDS = [(None, None), (None, 9), ("squared", None), ("absolute", 9)]
kinds = pytest.mark.parametrize(("loss", "shots"), KINDS)


def certified(count, loss=None, shots=None, model=MODEL, **options):
    """The certificate, its counted rows, and its runner."""
    X, y = toy.rows(count, loss is not None)
    if "weights" not in options and options.get("prior") != "codebook":
        options.setdefault("training", QUICK)
    runner, task = Watched(shots), {"task": "regression", "loss": loss} if loss else {}
    found = gb.certify(model, X, y, runner, **task, **options)
    counted = shuffled_order(count, 0)[found.uncounted :]
    assert (found.n, found.delta, found.status) == (len(counted), DELTA, "proved")
    return found, X[counted, 0], y[counted], runner


def counted_once(found, X, y, runner, loss, call=0):
    """The rows' losses, after checking that the certified circuit met each row once."""
    weights, inputs, answers = runner.calls[call]
    assert np.array_equal(inputs, X) and np.allclose(weights, found.weights)
    if runner.shots is None:
        assert answers == pytest.approx(output(found.weights, X))
    return losses(answers, y, loss)


def assert_is(found, expected):
    assert found.risk_bound == pytest.approx(expected, rel=1e-8) and expected < 0.95


@kinds
@pytest.mark.parametrize(
    "options",
    [{}, {"uncounted": 150}, {"weights": TRAINED, "seen": False}],
    ids=["", "150", "given"],
)
def test_holdout(loss, shots, options):
    found, X, y, runner = certified(200, loss, shots, **options)
    assert (
        found.uncounted == options.get("uncounted", 0 if options else 70) and len(runner.calls) == 1
    )
    counted = counted_once(found, X, y, runner, loss)
    assert_is(found, tail(counted, LOG_DELTA, loss))
    if shots:
        drifting = klinv(counted.mean(), -LOG_DELTA / len(X))
        assert found.terms["bound_under_drift"] == pytest.approx(drifting)


def test_ties_are_errors_and_the_sentence_rounds_up():
    found, X, y, runner = certified(200, shots=2)
    assert (runner.calls[0][2] == 0).sum() > 10
    assert_is(found, tail(counted_once(found, X, y, runner, None), LOG_DELTA))
    for count in (200, 210, 220):
        found = certified(count)[0]
        assert float(found.sentence().split("at most ")[1].split("%")[0]) >= 100 * found.risk_bound


def test_an_early_vote_counts_the_answers_that_it_stops_at():
    found, X, y, runner = certified(200, shots=256, early_stop=True)
    sums = dict.fromkeys(X, 0.0)
    for (_, inputs, means), shots in zip(runner.calls, (16, 48, 192)):
        for x, mean in zip(inputs, means):
            sums[x] += shots * mean
    assert len(runner.calls) > 1
    assert_is(found, tail(losses(np.array(list(sums.values())), y), LOG_DELTA))


def test_several_classes():
    X, y = toy.rows(300)
    y[::7] = 2
    thirds = [SparsePauliOp(["Z", "X"], [np.cos(a), np.sin(a)]) for a in (0, 2.1, 4.2)]
    found = gb.certify(toy.model(thirds), X, y, Watched(), training=QUICK)
    counted = shuffled_order(300, 0)[105:]
    assert_is(found, tail((found.predict(X) != y)[counted].astype(float), LOG_DELTA))


def log_priors(weights, masses):
    """log pi of the weights, in each way that Occam's priors can describe them."""
    assert weights[2] == 0
    turns, ways = weights[:LIVE] / (2 * np.pi), []
    for bits in (2, 3, 4, 5):
        if "grid" in masses and np.allclose(turns * 2**bits, np.round(turns * 2**bits)):
            s = np.count_nonzero(turns)
            ways.append(masses["grid"] / (4 * (LIVE + 1) * math.comb(LIVE, s) * (2**bits - 1) ** s))
    book = np.random.default_rng(20_241_211).uniform(-0.5, 0.5, (8192, LIVE))
    harmonic = sum(1 / j for j in range(1, 8193))
    for j in np.flatnonzero(np.isclose(book, turns, atol=1e-12, rtol=0).all(axis=1)):
        ways.append(masses["codebook"] / ((j + 1) * harmonic))
    return np.log(ways)


def occam_bounds(found, X, y, runner, loss, masses, log_delta=LOG_DELTA, call=0):
    counted = counted_once(found, X, y, runner, loss, call)
    return [tail(counted, log_delta + log_pi, loss) for log_pi in log_priors(found.weights, masses)]


def assert_is_one_of(found, bounds):
    assert_is(found, min(bounds, key=lambda bound: abs(bound - found.risk_bound)))


@kinds
@pytest.mark.parametrize(
    ("options", "masses"),
    [
        ({}, {"grid": 0.2, "codebook": 0.8}),
        ({"prior": "grid"}, {"grid": 1}),
        ({"prior": "codebook"}, {"codebook": 1}),
        ({"weights": TRAINED}, {"grid": 1}),
    ],
    ids=["both", "grid", "codebook", "given"],
)
def test_occam(loss, shots, options, masses):
    found, *rest = certified(200, loss, shots, method="occam", **options)
    assert_is_one_of(found, occam_bounds(found, *rest, loss, masses))


@pytest.mark.parametrize("winner", ["grid", "codebook"])
def test_either_of_occams_priors_pays_for_sharing(winner):
    book = np.random.default_rng(20_241_211).uniform(-0.5, 0.5, (1, LIVE))[0]
    best = [np.pi / 2, 0, 0] if winner == "grid" else [*2 * np.pi * book, 0]
    X = np.random.default_rng(0).uniform(-3, 3, 300)
    y, runner = (output(best, X) > 0).astype(int), Watched()
    found = gb.certify(MODEL, X, y, runner, "occam", classes=(0, 1), training=QUICK)
    assert ("bits" in found.terms) == (winner == "grid")
    order, masses = shuffled_order(300, 0), {"grid": 0.2, "codebook": 0.8}
    assert_is_one_of(found, occam_bounds(found, X[order], y[order], runner, None, masses))


@pytest.fixture
def drawn(monkeypatch):
    """Each posterior that was drawn from, with its draws."""
    calls, sample = [], Posterior.sample

    def watched(posterior, count, random):
        draws, ratios = sample(posterior, count, random)
        calls.append((posterior, draws))
        return draws, ratios

    monkeypatch.setattr(Posterior, "sample", watched)
    monkeypatch.setattr("qiskit_genbound.certificates.methods.pac_bayes._WORK", 3e8)
    return calls


def prior_of(options, loss=None, shots=None):
    """The prior's mean on the live weights, and the widths that it offers."""
    if options.get("seen") is False:
        return TRAINED[:LIVE], (0.04, 0.15)
    if options.get("prior") == "learned":
        return certified(200, loss, shots, uncounted=50)[0].weights[:LIVE], (0.04, 0.15)
    return np.zeros(LIVE), (0.8,)


def one_draw_bound(found, counted, drawn, prior, loss, log_delta=LOG_DELTA):
    (origin, widths), (posterior, draws) = prior, drawn[-1]
    assert posterior.s0 in widths and (draws == found.weights).all(axis=1).any()
    spread, w = posterior.spread[:LIVE], found.weights[:LIVE]
    log_q = multivariate_normal(posterior.mean[:LIVE], spread @ spread.T).logpdf(w)
    log_p = multivariate_normal(origin, posterior.s0**2).logpdf(w)
    k, n = counted.sum(), len(counted)
    moment = (k + 1) * (k + 2) if loss is None else 2 * math.sqrt(n)
    price = log_q - log_p + math.log(len(draws) * len(widths) * moment)
    return tail(counted, log_delta - max(price, 0), loss)


PAC_OPTIONS = {
    "data-free": {},
    "learned": {"prior": "learned"},
    "qfim": {"shape": "qfim"},
    "round": {"shape": "round"},
    "from shots": {"shape": "qfim", "shape_runner": gb.Simulator(toy.NOISE, 64, seed=0)},
    "given": {"weights": TRAINED},
    "given unseen": {"weights": TRAINED, "seen": False},
}
PAC_CASES = [(name, None, None) for name in PAC_OPTIONS]
PAC_CASES += [(name, *kind) for name in ("data-free", "learned") for kind in KINDS[1:]]


@pytest.mark.parametrize(("name", "loss", "shots"), PAC_CASES)
def test_pac_bayes_one_draw(drawn, name, loss, shots):
    prior = prior_of(PAC_OPTIONS[name], loss, shots)
    found, *rest = certified(200, loss, shots, method="pac-bayes", **PAC_OPTIONS[name])
    assert_is(found, one_draw_bound(found, counted_once(found, *rest, loss), drawn, prior, loss))


@pytest.mark.parametrize(("name", "loss", "shots"), PAC_CASES)
def test_pac_bayes_randomised(drawn, name, loss, shots):
    origin, widths = prior_of(PAC_OPTIONS[name], loss, shots)
    options = {"method": "pac-bayes", "randomised": True, **PAC_OPTIONS[name]}
    found, X, y, runner = certified(200, loss, shots, **options)
    ((weights, inputs, answers),), n = runner.calls, len(X)
    repeats = len(inputs) // n
    assert np.array_equal(inputs, np.tile(X, repeats)) and len(np.unique(weights[:, 0])) == len(
        inputs
    )
    mean, spread = found.predictor.centres[0, :LIVE], found.predictor.spread[:LIVE]
    whitened = np.linalg.solve(spread, (weights[:, :LIVE] - mean).T)
    assert np.cov(whitened) == pytest.approx(np.eye(LIVE), abs=0.1)

    sampled = losses(answers, np.tile(y, repeats), loss).mean()
    empirical = klinv(sampled, -math.log(DELTA / 10) / len(inputs))
    covariance, bounds = spread @ spread.T, []
    for s0 in widths:
        distance = (np.trace(covariance) + np.sum((mean - origin) ** 2)) / s0**2
        kl = (distance - LIVE - np.linalg.slogdet(covariance / s0**2)[1]) / 2
        budget = kl + math.log(len(widths) * 2 * math.sqrt(n) / (0.9 * DELTA))
        bounds.append(klinv(empirical, budget / n))
    assert_is_one_of(found, bounds)


def test_a_negative_price_earns_nothing():
    found = gb.bounds.pac_bayes_draw(3, 50, log_ratio=-40.0)
    assert found.value == pytest.approx(tail(np.arange(50) < 3, LOG_DELTA))


def progressive_bound(found, X, y, call, loss, delta=DELTA):
    (weights, inputs, answers), predictor, n = call, found.predictor, len(X)
    edges = np.unique(np.geomspace(found.uncounted, found.uncounted + n, 25).round())
    sizes = np.diff(edges).astype(int)
    assert np.array_equal(inputs, X)
    assert np.allclose(weights, np.repeat(predictor.centres, sizes, axis=0))
    # The first bet is fixed beforehand, and the predictor's chances then give away the others.
    rate = 0.7 * 0.025
    risk = klinv(rate, -math.log(delta) / n)
    first = 1 - rate * (1 - risk) / (risk * (1 - rate))
    stakes = np.repeat(predictor.shares / sizes, sizes)
    stakes *= first / stakes[0]
    evidence = -np.log1p(-stakes) @ losses(answers, y, loss) - math.log(delta)
    return n * (1 - math.exp(-evidence / n)) / stakes.sum()


@kinds
def test_progressive(loss, shots):
    found, X, y, runner = certified(200, loss, shots, method="progressive")
    assert_is(found, progressive_bound(found, X, y, runner.calls[0], loss))
    picked = found.predictor.draw(20_000)[:, None] == found.predictor.centres
    same = (found.predictor.centres[:, None] == found.predictor.centres).all(axis=2)
    assert picked.all(axis=2).mean(axis=0) == pytest.approx(
        same @ found.predictor.shares, abs=0.015
    )


def net_bound(found, X, y, loss, ends=(-np.pi, np.pi), doubled=False, log_delta=LOG_DELTA):
    """A weight that turns two gates has half the period and twice the slope."""
    low, high = np.array([ends, ends], float).T
    wraps = ends == (-np.pi, np.pi)
    if doubled and wraps:
        low[0], high[0] = -np.pi, np.pi
    reach = NORM * np.array([1 + doubled, 1]) @ (high - low) / 2
    w, bounds = found.weights[:LIVE], []
    w = (w - low) % (high - low) + low if wraps else w
    assert ((low <= w) & (w <= high)).all()
    for cells in 2 ** np.arange(24):
        index = np.minimum((w - low) / (high - low) * cells // 1, cells - 1)
        centre = low + (index + 0.5) * (high - low) / cells
        worst = losses(output(centre, X, doubled), y, loss, slack=reach / cells)
        bounds.append(tail(worst, log_delta - LIVE * math.log(cells) - math.log(24), loss))
    return min(bounds)


@pytest.mark.parametrize("loss", [None, "squared", "absolute"])
@pytest.mark.parametrize(
    "options",
    [{}, {"weights": TRAINED + 4 * np.pi}, {"weight_range": (-0.5, 0.8), "input_range": (-9, 9)}],
    ids=["", "given", "ranges"],
)
def test_net(loss, options):
    found, X, y, _ = certified(1000, loss, method="net", **options)
    assert_is(found, net_bound(found, X, y, loss, options.get("weight_range", (-np.pi, np.pi))))


def test_net_with_a_shared_weight_and_with_two_outputs():
    shared = toy.model(doubled=True)
    found, X, y, _ = certified(1000, model=shared, method="net", weights=TRAINED / 2)
    assert_is(found, net_bound(found, X, y, None, doubled=True))
    # The lead of Z over -Z is twice Z, and so is the slack.
    opposed = toy.model([SparsePauliOp("Z", -1), SparsePauliOp("Z")])
    found, X, y, _ = certified(1000, model=opposed, method="net", weights=TRAINED)
    assert_is(found, net_bound(found, X, y, None))


@cache
def chaining(reach, n):
    """The least chaining bound over all chains of nested grids of up to 4,096 cells."""

    def entropy(cells):
        return math.sqrt(2 * LIVE * math.log(cells) / n)

    @cache
    def onwards(cells):
        links = (
            min(2 * NORM, reach * (1 / cells - 1 / finer)) * entropy(finer) + onwards(finer)
            for finer in range(2 * cells, 4097, cells)
        )
        return min([reach / cells, *links])

    return min(NORM, *(NORM * entropy(cells) + onwards(cells) for cells in range(1, 4097)))


def classes_of(method, weights, n, ends=(-np.pi, np.pi)):
    """(complexity, -log of the prior mass) of each class of models that holds the weights."""
    middle, half = np.mean(ends), np.ptp(ends) / 2
    reach = NORM * LIVE * half
    if method == "trace-norm":
        purity = (1 + NORM**2) / 2
        return [(NORM * math.sqrt((2 * purity - 1) / n), 0)]
    if method == "chaining":
        return [(chaining(reach, n), 0)]
    far = np.abs(weights[:LIVE] - middle).max() / half
    around = [(chaining(reach / 2**k, n), math.log(16)) for k in range(8) if far <= 0.5**k]
    return around + [
        (chaining(reach / 4**k, n), math.log(16 * 4 ** (k * LIVE))) for k in range(1, 9)
    ]


@pytest.mark.parametrize("loss", [None, "squared", "absolute"])
@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("trace-norm", {}),
        ("chaining", {}),
        ("chaining", {"weight_range": (-0.5, 1.5)}),
        ("local", {}),
        ("local", {"weight_range": (-40, 40)}),
        ("local", {"weights": np.array([0.01, 0.01, 0])}),
    ],
)
def test_gap_methods(method, options, loss):
    found, X, y, _ = certified(20_000, loss, method=method, **{"weights": TRAINED, **options})
    f, n = output(found.weights, X), len(X)
    if loss is None:
        widths = NORM * np.array([1 / 8, 1 / 4, 1 / 2, 1])
        surrogates = [(np.clip(1 - (2 * y - 1) * f / w, 0, 1).mean(), 1 / w) for w in widths]
    else:
        surrogates = [(losses(f, y, loss).mean(), {"squared": 1, "absolute": 0.5}[loss])]
    ends = options.get("weight_range", (-np.pi, np.pi))
    expected = min(
        mean
        + 2 * slope * complexity
        + math.sqrt((nats + math.log(len(surrogates) / DELTA)) / (2 * n))
        for complexity, nats in classes_of(method, found.weights, n, ends)
        for mean, slope in surrogates
    )
    assert_is(found, expected)


@pytest.mark.parametrize("method", ["trace-norm", "chaining", "local"])
def test_gap_bound(method):
    n, given = 20_000, {} if method == "trace-norm" else {"weights": TRAINED}
    factor = 0.5 if method == "trace-norm" else 1
    expected = min(
        factor * complexity + NORM * math.sqrt((nats - LOG_DELTA) / (2 * n))
        for complexity, nats in classes_of(method, TRAINED, n)
    )
    assert gb.gap_bound(MODEL, n, Watched(), method, **given).value == pytest.approx(expected)


@pytest.mark.parametrize("far", [0.02, 0.05, 0.1])
def test_the_local_box_around_the_centre_holds_the_weights(far):
    n, weights = 20_000, np.array([far, -far / 2, 0])
    gaps = [
        complexity + NORM * math.sqrt((nats - LOG_DELTA) / (2 * n))
        for complexity, nats in classes_of("local", weights, n, (-1, 1))
    ]
    assert min(gaps) < min(gaps[-8:])  # it beats every cell
    found = gb.gap_bound(MODEL, n, Watched(), "local", weights=weights, weight_range=(-1, 1))
    assert found.value == pytest.approx(min(gaps))


@pytest.mark.parametrize("method", ["net", "trace-norm", "chaining", "local"])
def test_theorems_about_exact_values_refuse_shots(method):
    with pytest.raises(gb.GenboundError, match="needs exact values"):
        certified(99, shots=9, method=method)


def test_weights_or_inputs_outside_their_ranges_are_refused():
    with pytest.raises(gb.GenboundError, match="outside the box"):
        certified(99, method="net", weights=TRAINED, weight_range=(-1, 1))
    with pytest.raises(gb.GenboundError, match="outside input_range"):
        certified(99, method="net", weights=TRAINED, input_range=(-1, 1))


@pytest.mark.parametrize("given", [False, True])
def test_best_splits_delta(drawn, monkeypatch, given):
    """Every candidate is checked, since the rows decide which of them wins."""
    from qiskit_genbound.certificates.counting import Frozen, Measured

    candidates, measure = [], Frozen._measure

    def watched(frozen, candidate):
        call = len(frozen.runner.calls)
        tally, shots = measure(frozen, candidate)
        alone = Measured(replace(frozen, candidates=[candidate]), (tally,), (shots,))
        candidates.append((alone.certificate(frozen.delta), call))
        return tally, shots

    monkeypatch.setattr(Frozen, "_measure", watched)
    found, _, _, runner = certified(400, method="best", **({"weights": TRAINED} if given else {}))
    shares = {"holdout": 0.6, "progressive": 0.3, "occam": 0.05, "pac-bayes": 0.05}
    shares = {"pac-bayes": 0.45, "occam": 0.45, "net": 0.1} if given else shares
    assert [candidate.method for candidate, _ in candidates] == list(shares)
    for candidate, call in candidates:
        X, y = (part[shuffled_order(400, 0)[candidate.uncounted :]] for part in toy.rows(400))
        X, delta = X[:, 0], DELTA * shares[candidate.method]
        if candidate.method == "progressive":
            assert_is(
                candidate, progressive_bound(candidate, X, y, runner.calls[call], None, delta)
            )
        elif candidate.method == "occam":
            masses = {"grid": 1} if given else {"grid": 0.2, "codebook": 0.8}
            bounds = occam_bounds(candidate, X, y, runner, None, masses, math.log(delta), call)
            assert_is_one_of(candidate, bounds)
        elif candidate.method == "net":
            assert_is(candidate, net_bound(candidate, X, y, None, log_delta=math.log(delta)))
        elif candidate.method == "holdout":
            assert_is(
                candidate, tail(counted_once(candidate, X, y, runner, None, call), math.log(delta))
            )
        else:
            counted = counted_once(candidate, X, y, runner, None, call)
            assert_is(
                candidate,
                one_draw_bound(candidate, counted, drawn, prior_of({}), None, math.log(delta)),
            )
    winner = min((candidate for candidate, _ in candidates), key=float)
    assert (found.risk_bound, found.predictor) == (winner.risk_bound, winner.predictor)


def test_best_with_shots_and_given_weights_halves_delta(drawn):
    found, X, y, runner = certified(400, shots=9, method="best", weights=TRAINED)
    half = math.log(DELTA / 2)
    if found.method == "occam":
        assert_is_one_of(found, occam_bounds(found, X, y, runner, None, {"grid": 1}, half, 1))
    else:
        counted = counted_once(found, X, y, runner, None)
        assert_is(found, one_draw_bound(found, counted, drawn, prior_of({}), None, half))


def test_the_points_of_a_curve_share_delta():
    X, y = toy.rows(200)
    for found in gb.error_against_shots(
        MODEL, X, y, Watched(), (1, 9, 99), training=QUICK
    ).values():
        assert_is(found, tail(np.arange(130) < round(130 * found.empirical), math.log(DELTA / 3)))
    curves = gb.error_curves(gb.analyze("iris", layers=1, runner="exact", qfim_rows=0))
    for point in curves[curves["varied"] != "rows"].itertuples():
        expected = tail(np.arange(65) < round(65 * point.counted), math.log(DELTA / 6))
        assert point.certificate == pytest.approx(expected)
