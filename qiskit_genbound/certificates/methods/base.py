"""What a method is, what it hands back, and how its name and options find it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.bounds import Bound
from qiskit_genbound.certificates.outlook import Curve, Outlook
from qiskit_genbound.certificates.predictor import Predictor
from qiskit_genbound.certificates.problem import Call, Problem
from qiskit_genbound.certificates.split import Rows, Split
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.training.task import Task

METHODS: dict[str, type[Method]] = {}
_PREPROCESSING_ROWS = 40


@dataclass(frozen=True)
class Proposal:
    """A frozen predictor and its price, before any row is counted.

    Attributes:
        predictor: What will be counted.
        price: Named numbers that the bound needs. They join the certificate's terms.
        history: The training curve.
        repeats: How often each row is counted, by a predictor that draws afresh each time.
        details: Anything else that the bound needs, in a form that JSON can hold.
    """

    predictor: Predictor
    price: dict[str, float] = field(default_factory=dict)
    history: list[float] = field(default_factory=list)
    repeats: int = 1
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Count:
    """What counting found.

    Attributes:
        proposal: What was counted.
        rows: The n counted rows.
        outputs: The predictor's outputs on them, once for each repeat.
        losses: The loss at each of those outputs.
        delta: The chance of failure that the bound may use.
        runner: Where.
        memo: For what `bound` works out that no delta changes. It may be asked at many.
    """

    proposal: Proposal
    rows: Rows
    outputs: Array
    losses: Array
    delta: float
    runner: Runner
    memo: dict[str, Any] = field(default_factory=dict)

    def only(self, kept: Array) -> Count:
        """The count on the rows of a mask."""
        asked = np.tile(kept, self.proposal.repeats)
        outputs, losses = self.outputs[asked], self.losses[asked]
        return replace(self, rows=self.rows[kept], outputs=outputs, losses=losses, memo={})

    @property
    def n(self) -> int:
        """The number of counted rows."""
        return len(self.rows)

    @property
    def task(self) -> Task:
        """What the outputs mean."""
        return self.proposal.predictor.task

    @property
    def total_loss(self) -> float:
        """The sum of the rows' losses; for labels, the number of errors."""
        return min(float(self.losses.sum()) / self.proposal.repeats, self.n)


@dataclass(frozen=True)
class Method:
    """A way to choose a predictor, and a theorem that bounds its risk.

    A subclass is a frozen dataclass whose fields are its options. Giving it a `name` makes it
    known by that name, with those options as keywords, to every interface. It defines `bound`,
    and `propose` or `refine` or both.

    Attributes:
        name: By which the interfaces know it.
        needs_exact_values: Whether it refuses runners that take shots.
        bounds_any_rows: Whether `bound` also holds on a part of the counted rows that was picked
            without the predictor. Copies among the rows withhold any other method's certificate.
        bounds_classes: Whether each class gets a bound, which `metric="balanced"` needs.
        takes_a_head: Whether `bound` holds for a predictor with a trained head, as it does if the
            head is fixed without the counted rows. `Problem.trained` then gives the predictor.
        gives_one_circuit: Whether its predictor has one weight vector, unless an option says so.
    """

    name: ClassVar[str]
    needs_exact_values: ClassVar[bool] = False
    bounds_any_rows: ClassVar[bool] = False
    bounds_classes: ClassVar[bool] = False
    takes_a_head: ClassVar[bool] = False
    gives_one_circuit: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            if METHODS.get(cls.name, cls).__module__ != cls.__module__:
                raise GenboundError(f"the name {cls.name!r} belongs to another method")
            METHODS[cls.name] = cls

    def parts(self, call: Call) -> list[tuple[Method, float]]:
        """Share delta among several methods. By default it is one.

        Args:
            call: The form of the call to `certify`.

        Returns:
            The methods that are run, each with its share.
        """
        return [(self, 1.0)]

    def uncounted(self, rows: int, call: Call) -> int:
        """Size the split.

        Args:
            rows: The number of rows, or of groups.
            call: The form of the call to `certify`.

        Returns:
            How many of them to leave free.
        """
        if not self.sees_counted_rows:
            return 0 if call.has_weights else call.training_size(rows)
        return min(_PREPROCESSING_ROWS, quarter(rows)) if call.preprocessing else 0

    def check(self, problem: Problem) -> None:
        """Refuse a problem that breaks the theorem's assumptions, naming a method that applies.

        Args:
            problem: The model, the task and the means to train.

        Raises:
            GenboundError: The problem is refused.
        """
        if self.needs_exact_values and not problem.runner.exact:
            other = "occam" if problem.call.has_weights and problem.call.seen else "holdout"
            raise GenboundError(
                f'method "{self.name}" needs exact values, and the runner takes shots; use an '
                f'exact Simulator, or method="{other}"'
            )

    def training_options(self, call: Call) -> Collection[str] | None:
        """If it will train nothing, the options of training that it still reads; else None."""
        return () if call.has_weights else None

    def propose(self, problem: Problem, free: Rows) -> Proposal | None:
        """Settle what needs the free rows alone: the predictor, or a prior.

        Args:
            problem: The model, the task and the means to train.
            free: The uncounted rows that have a label.

        Returns:
            A proposal, or None.
        """
        return None

    def refine(self, problem: Problem, proposal: Proposal | None, split: Split) -> Proposal:
        """Settle the predictor, after any look at the counted rows, which the bound pays for.

        Args:
            problem: The model, the task and the means to train.
            proposal: What `propose` returned.
            split: All the rows.

        Returns:
            The predictor and its price.

        Raises:
            GenboundError: Neither step gives a predictor.
        """
        if proposal is None:
            raise GenboundError(f'method "{self.name}" proposes no predictor')
        return proposal

    def counted_outputs(self, proposal: Proposal, X: Any, seed: int) -> Array:
        """The outputs to count. A device run asks several times, and must get the same circuits."""
        return proposal.predictor.outputs(X)

    def bound(self, count: Count) -> Bound:
        """Apply the theorem.

        Args:
            count: The losses on the counted rows, and delta.

        Returns:
            The bound on the risk.

        Raises:
            GenboundError: The subclass does not define it.
        """
        raise GenboundError(f'method "{self.name}" defines no bound')

    def forecast(self, outlook: Outlook) -> Curve | None:
        """The bound to expect at each number of counted rows, if that can be foreseen."""
        return None

    @property
    def sees_counted_rows(self) -> bool:
        """Whether the counted rows help to choose the predictor."""
        return type(self).refine is not Method.refine

    def options(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = ((option, getattr(self, option.name)) for option in fields(self))
        return {option.name: value for option, value in values if _differs(value, option.default)}


def _differs(value: Any, default: Any) -> bool:
    return bool(np.any(value != default))  # an option can be an array


def option_names(kind: type[Method] | Method | None = None) -> set[str]:
    """The options of one method, or of all."""
    kinds = METHODS.values() if kind is None else [kind]
    return {option.name for each in kinds for option in fields(each)}


def resolve(method: Any, options: Mapping[str, Any], others: Collection[str] = ()) -> Method:
    """A method, or its name, with these options. `others` are offered for a mistyped one."""
    make: Callable[..., Method]
    if isinstance(method, Method):
        kind, make = type(method), lambda **given: replace(method, **given)
    else:
        kind = make = METHODS[checks.one_of("method", method, METHODS)]
    own, known = option_names(kind), option_names()
    for name, value in options.items():
        if name not in own | known:
            raise GenboundError(
                f"{name} is not an option{checks.nearest(name, {*own, *known, *others})}"
            )
        if name not in own and value is not None and value is not False:
            takers = " or ".join(f'"{n}"' for n, k in METHODS.items() if name in option_names(k))
            raise GenboundError(
                f'{name} has no meaning for method "{kind.name}", only for {takers}'
            )
    given = {name: value for name, value in options.items() if name in own and value is not None}
    try:
        return make(**given)
    except TypeError as error:
        raise GenboundError(f'method "{kind.name}": {error}') from None


def free_rows(method: Method, split: Split, call: Call) -> int:
    """How many leading rows no part of the method counts."""
    if split.uncounted is not None:
        return split.uncounted
    return split.rows_in(min(part.uncounted(split.units, call) for part, _ in method.parts(call)))


def quarter(rows: int) -> int:
    """What a method that also trains on the counted rows leaves free at most."""
    return max(1, round(rows / 4))


def given_or_trained(
    problem: Problem, encoded: Rows, decay: float | None = None
) -> tuple[Array, list[float]]:
    """The user's weights, or ones trained on those rows, and the training curve."""
    if problem.weights is not None:
        return problem.weights, []
    found = problem.train(encoded, weight_decay=decay)
    return found.weights, found.history
