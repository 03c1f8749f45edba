"""Every formula against mpmath, written out from the papers and the theorems."""

import itertools
import math
import subprocess
import sys

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from qiskit_genbound import GenboundError, bounds

mp.mp.dps = 40
sizes, dimensions = st.integers(1, 10**6), st.sampled_from([1, 2, 12, 1000, 100_000])
positive, deltas = st.floats(0.01, 20), st.floats(1e-6, 0.5)


def ball(d):
    return mp.pi ** (mp.mpf(d) / 2) / mp.gamma(mp.mpf(d) / 2 + 1)


def eq33(d, n, constant, delta):
    return 12 * mp.sqrt(mp.pi * d / n) * mp.exp(constant / d) + 3 * mp.sqrt(
        mp.log(2 / delta) / (2 * n)
    )


def kl(q, r):
    return sum(a * mp.log(a / b) for a, b in ((mp.mpf(q), r), (1 - mp.mpf(q), 1 - mp.mpf(r))) if a)


@given(dimensions, sizes, positive, positive, positive, deltas)
def test_eq33_39_and_41(d, n, side, m, lipschitz, delta):
    covering = mp.log(mp.mpf(side) ** d / ball(d) / m)
    constant = covering + d * mp.log(lipschitz)
    shared = {"d": d, "log_volume": d * math.log(side), "log_m": math.log(m)}
    gap = bounds.qfim_gap(n=n, lipschitz=lipschitz, delta=delta, **shared)
    assert gap.value == pytest.approx(float(eq33(d, n, constant, delta)), rel=1e-10)
    assert gap.status == "published"
    expected = 6 * mp.sqrt(mp.pi * d / n) * mp.exp(constant / d)
    assert bounds.qfim_rademacher(n=n, lipschitz=lipschitz, **shared).value == pytest.approx(
        float(expected)
    )
    assert bounds.qfim_covering(epsilon=0.1, **shared).value == pytest.approx(
        float(covering - d * mp.log(0.1))
    )


@pytest.mark.parametrize(
    ("region", "d_eff", "inner"),
    list(itertools.product(["cube", "ball"], [None, 3], ["d", "d_eff"])),
)
def test_eq34_and_35(region, d_eff, inner):
    k = d_eff if d_eff and inner == "d_eff" else 12
    volume = mp.mpf("0.6") ** k if region == "cube" else ball(k) * mp.mpf("0.3") ** k
    constant = mp.log(volume / ball(k) / mp.mpf("0.5")) + k * mp.log(2)
    found = bounds.qfim_local_gap(
        d=12,
        n=80,
        radius=0.3,
        log_m=math.log(0.5),
        lipschitz=2,
        region=region,
        d_eff=d_eff,
        constant_in=inner,
    )
    assert found.value == pytest.approx(float(eq33(d_eff or 12, 80, constant, 0.05)))


def test_singular_qfim_gives_infinity():
    assert (
        bounds.qfim_gap(d=12, n=80, log_volume=30, log_m=-math.inf, lipschitz=1).value == math.inf
    )


@pytest.mark.parametrize("constant", [-12, 0, 1, 40])
def test_eq46_and_47(constant):
    top = min(1, mp.exp(mp.mpf(constant) / 12))
    exact = mp.quad(lambda e: mp.sqrt(max(0, constant - 12 * mp.log(e))), [0, top])
    found = bounds.entropy_integral(12, constant)
    assert found.terms["exact"] == pytest.approx(float(exact))
    assert found.value == pytest.approx(
        float(mp.exp(mp.mpf(constant) / 12) * mp.sqrt(12 * mp.pi) / 2)
    )


@pytest.mark.parametrize(
    "row",
    [
        (1, 2.72, 8, 0.99),
        (10, 3.49, 13, 0.6),
        (100, 10.1, 102, 0.07),
        (100_000, 316.23, 100_002, 0),
    ],
)
def test_table_one_matches_the_paper(row):
    found = bounds.table_one_row(row[0])
    assert (
        found["d"],
        round(found["k"], 2),
        found["n"],
        round(found["third_term_as_tabulated"], 2),
    ) == row


@given(st.integers(1, 500), sizes, positive, deltas)
def test_pauli_paper(count, n, diameter, delta):
    whole = bounds.pauli_rademacher(n_params=count, n=n)
    assert whole.value == pytest.approx(float(72 * (mp.pi * count) ** 1.5 / mp.sqrt(n)))
    assert whole.terms["capped"] == min(1, whole.value)
    small = bounds.pauli_rademacher(n_params=count, n=n, diameter=diameter)
    assert small.value == pytest.approx(float(36 * mp.sqrt(mp.pi / n) * count * diameter))
    expected = 2 * small.value + mp.sqrt(mp.log(1 / delta) / (2 * n))
    assert bounds.rademacher_gap(small, delta).value == pytest.approx(float(expected))
    expected = 2 * small.value + 3 * mp.sqrt(mp.log(2 / delta) / (2 * n))
    assert bounds.rademacher_gap(small, delta, sample_dependent=True).value == pytest.approx(
        float(expected)
    )


@given(st.integers(1, 300), st.floats(0, 0.99), deltas)
def test_binomial_and_kl_inverses(n, share, delta):
    k = int(share * n)
    risk = mp.mpf(bounds.binomial_inverse(k, n, delta))
    tail = sum(mp.binomial(n, j) * risk**j * (1 - risk) ** (n - j) for j in range(k + 1))
    assert float(tail) == pytest.approx(delta, rel=1e-6)
    chernoff = bounds.kl_inverse(k / n, -math.log(delta) / n)
    assert chernoff >= risk - 1e-12
    assert chernoff > 1 - 1e-9 or float(kl(k / n, chernoff)) == pytest.approx(
        -math.log(delta) / n, rel=1e-5
    )


def test_occam_survives_a_price_that_underflows():
    assert bounds.occam(0, 10**6, 5000).value == pytest.approx(
        1 - math.exp(-(5000 + math.log(20)) / 1e6)
    )


@pytest.mark.parametrize("n", [1, 2, 5, 7, 30, 200])
def test_the_moments_that_the_proofs_bound(n):
    k = np.arange(n + 1)
    assert binom.pmf(k, n, k / n).sum() <= 2 * math.sqrt(n) + 1e-12
    for risk in (0.01, 0.3, 0.9):
        terms = 1 / ((k + 1) * (k + 2) * binom.cdf(k, n, risk))
        assert binom.pmf(k, n, risk) @ np.cumsum(terms[::-1])[::-1] <= 1


def test_priors_have_total_mass_one():
    counts = np.arange(9)
    points = np.array([math.comb(8, s) * 7**s for s in counts])
    assert 4 * points @ np.exp(-bounds.sparse_grid_nats(8, counts, 3, 4)) == pytest.approx(1)
    assert np.exp(-bounds.codebook_nats(500)).sum() == pytest.approx(1)


def test_shaped_kl_is_the_gaussian_kl():
    rng = np.random.default_rng(0)
    root, shift = rng.normal(size=(5, 3)), rng.normal(size=5)
    covariance = np.linalg.inv(np.eye(5) / 0.25 + 7 * root @ root.T)
    expected = (
        (np.trace(covariance) + shift @ shift) / 0.25 - 5 - np.linalg.slogdet(covariance / 0.25)[1]
    )
    assert bounds.shaped_kl(
        np.linalg.eigvalsh(root @ root.T), 0.5, 7, shift @ shift
    ) == pytest.approx(expected / 2)


def test_pac_bayes_forms():
    nats = 7.4 + math.log(2 * math.sqrt(80) / 0.05)
    assert float(kl(0.02, bounds.pac_bayes(0.02, 80, 7.4).value)) == pytest.approx(nats / 80)
    drawn = bounds.pac_bayes_draw(3, 80, 7.4).value
    assert binom.cdf(3, 80, drawn) == pytest.approx(0.05 * math.exp(-7.4) / 20)
    assert bounds.pac_bayes_draw(0, 80, -50).value == pytest.approx(bounds.holdout(0, 80).value)


def test_progressive_holds_against_the_best_adaptive_risks():
    """An adversary picks each row's risk from the past. Its best chance of a violation is exact."""
    n, levels, delta = 12, 10, 0.2
    limits = [bounds.progressive(k, n, 1.5, delta).value for k in range(n + 1)]
    chance = np.arange(n * levels + 1) / (n * levels) > np.array(limits)[:, None]
    for _ in range(n):
        width = chance.shape[1] - levels
        shifted = [chance[:, j : j + width] for j in range(levels + 1)]
        chance = np.max(
            [j / levels * s[1:] + (1 - j / levels) * s[:-1] for j, s in enumerate(shifted)], axis=0
        )
    assert delta / 2 < chance[0, 0] <= delta


def test_chaining_equals_a_search_over_all_chains():
    def chains(last):
        yield (last,)
        yield from ((*chain, last) for g in range(1, last) if last % g == 0 for chain in chains(g))

    def cost(chain):
        h = [math.sqrt(2 * 3 * math.log(g) / 5000) for g in chain]
        links = (min(2, 4 * (1 / a - 1 / b)) * e for a, b, e in zip(chain, chain[1:], h[1:]))
        return h[0] + sum(links) + 4 / chain[-1]

    best = min(cost(chain) for last in range(1, 65) for chain in chains(last))
    assert bounds.chaining(d=3, n=5000, reach=4, finest=64).value == pytest.approx(best)


def test_trace_norm_bounds_are_ordered():
    rng = np.random.default_rng(1)
    kets = rng.normal(size=(8, 4)) + 1j * rng.normal(size=(8, 4))
    states = np.array([np.outer(k, k.conj()) / np.vdot(k, k) for k in kets])
    sums = np.tensordot(list(itertools.product([-1, 1], repeat=8)), states - np.eye(4) / 4, 1)
    exact = np.abs(np.linalg.eigvalsh(sums)).sum(axis=1).mean() / 8
    assert (
        exact
        <= bounds.trace_norm_complexity(states).value
        <= bounds.purity_complexity(dimension=4, purity=1, n=8).value
    )


@pytest.mark.parametrize(
    "arguments", [(5, 4), (-1, 4), (1.5, 4), (1, 4, 0), (1, 4, float("nan")), (0, 0)]
)
def test_nonsense_is_refused(arguments):
    with pytest.raises(GenboundError):
        bounds.holdout(*arguments)


def test_bounds_import_no_qiskit():
    code = "import sys, qiskit_genbound as gb; gb.bounds; sys.exit('qiskit' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
