"""The options that say what to learn, and learning from files by them."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from tallybayes.cli.classes import loss_for, priors_for
from tallybayes.cli.families import add_families, kind_for, parameters_for, planner_for
from tallybayes.cli.labelled import LabelledRows, labelled_rows_for
from tallybayes.cli.options import add_data, add_labels, add_loss
from tallybayes.cli.rows import Rows, read_options
from tallybayes.cli.target import DoubtfulTargetError, chosen_target
from tallybayes.cli.tuning import add_tuning, tuning_parameters
from tallybayes.cli.unlabelled import learn_from_every_row
from tallybayes.core import modelfile
from tallybayes.core.modelfile import Saved
from tallybayes.core.planning import Planner
from tallybayes.core.recipe import Recipe
from tallybayes.core.settings import Settings
from tallybayes.errors import TallyBayesError
from tallybayes.files import ReadAs, open_table, until_typed
from tallybayes.language import tr
from tallybayes.tables.values import listed


def add_training(parser: argparse.ArgumentParser) -> None:
    add_labels(parser, "the last column, if it looks like labels")
    parser.add_argument("--alpha", type=float, metavar="A", help="the Laplace correction (default: 1)")
    parser.add_argument("--ddof", type=float, metavar="D", help="a variance is divided by n - D (default: 0)")
    parser.add_argument(
        "--priors",
        action="append",
        nargs=2,
        metavar=("CLASS", "SHARE"),
        help="a class's prior probability, or --priors uniform (default: as counted)",
    )
    add_loss(parser)
    parser.add_argument(
        "--like", metavar="MODEL", help="take this model's plan and settings, to merge with it later"
    )
    add_families(parser)
    add_tuning(parser)
    add_data(parser, required=True)


class Training:
    """What the options ask to be learned."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self._asked = planner_for(options)
        self.planner = self._asked or Planner({}, "gaussian" if options.tune else "auto")
        self.like = modelfile.load(options.like) if options.like else None
        given = {"alpha": options.alpha, "ddof": options.ddof}
        self.smoothing = {name: value for name, value in given.items() if value is not None}
        self.tuning = tuning_parameters(options)
        self.recipe = self._recipe()

    def _recipe(self) -> Recipe:
        if self.like:
            template = self.like.model
            if self._asked or self.smoothing or (self.options.tune and not template.plan.is_tuned):
                raise TallyBayesError(
                    "--like takes --family, --tune, --alpha, --ddof and the options of families from its "
                    "model; leave them out."
                )
            return Recipe(self.planner, lambda _: template.settings, template=template)
        if self.options.tune:
            if self.options.numbers or self.options.bins:
                raise TallyBayesError(
                    "--tune makes its own bins; leave out --numbers and --bins, or see --max-bins."
                )
            if self.smoothing:
                raise TallyBayesError("--tune does its own smoothing; leave out --alpha and --ddof.")
            from tallybayes.scorecard.tuner import Tuner

            return Recipe(self.planner, lambda _: Settings.tuned(), Tuner(**self.tuning))
        settings = Settings.textbook(**self.smoothing)
        return Recipe(self.planner, lambda _: settings)

    def target_note(self, labelled: LabelledRows) -> str:
        if self.options.target or self.like:
            return tr("Target: {name}", name=labelled.target)
        if labelled.target == self._last(labelled.rows):
            return tr("Target: {name} (the last column; choose another with --target)", name=labelled.target)
        return tr("Target: {name} (it looks like labels; choose another with --target)", name=labelled.target)

    def _last(self, rows: Rows) -> str:
        return next((name for name in reversed(rows.columns) if name != self.options.weight), "")

    @property
    def _kinds(self) -> dict[str, ReadAs | None]:
        kinds = {column: kind_for(family) for column, family in self.planner.families.items()}
        return kinds | ({self.options.weight: "number"} if self.options.weight else {})

    @contextmanager
    def rows(self, keep: Sequence[str] = ()) -> Iterator[LabelledRows]:
        """A model to be `like` reads only its own columns, and those to `keep` under their `kept_name`."""
        options = self.options
        if self.like:
            with labelled_rows_for(self.like.model, options, keep=keep) as labelled:
                yield labelled
            return
        with open_table(
            options.data, read_options(options), kinds=self._kinds, target=options.target
        ) as table:
            rows = Rows.of(table)
            labelled = LabelledRows(rows, options.target or self._last(rows), options.weight)
            labelled.is_target_a_guess = not (options.target or table.identifier)
            is_taken = labelled.is_target_a_guess and labelled.target in self.planner.families
            self._aim_at(None if is_taken else labelled.target, labelled)
            yield labelled

    def _aim_at(self, target: str | None, labelled: LabelledRows) -> None:
        """Make a column the target; with None, the one that looks like labels."""
        table, families = labelled.rows.table, self.planner.families
        assert table is not None
        if target is None:
            table.select(kinds=self._kinds)
            target = chosen_target(labelled.rows, families, labelled.weight)
            labelled.target, labelled.is_target_a_guess = target, False
        if unknown := [name for name in families if name == target or name not in table.columns]:
            raise TallyBayesError(
                f"--family names {listed(unknown)}, which is not a column to learn from. "
                f"The columns are {listed(table.columns, 30)}, and the target is {target!r}."
            )
        table.select(kinds=self._kinds, target=target)

    def whole_pass[Result](self, labelled: LabelledRows, work: Callable[[], Result]) -> Result:
        """`work` on the rows, and again if they turn out to have other types or another target."""
        try:
            return until_typed(work)
        except DoubtfulTargetError:
            self._aim_at(None, labelled)
            return until_typed(work)

    def learn(self, labelled: LabelledRows, uses_unlabelled: bool = False) -> Saved:
        recipe, options = self.recipe, self.options
        model = self.whole_pass(
            labelled,
            lambda: learn_from_every_row(recipe, labelled) if uses_unlabelled else recipe.fit(labelled),
        )
        model.require_rows()
        model.target, model.weight_column = labelled.target, labelled.weight
        if table := labelled.rows.table:
            model.decimal_commas, model.date_order = table.has_decimal_commas, table.date_order
        estimator = "TunedNaiveBayes" if options.tune else "NaiveBayes"
        estimator = "SemiSupervisedNaiveBayes" if uses_unlabelled else estimator
        parameters = {**parameters_for(self.planner, model.plan), **self.smoothing, **self.tuning}
        saved = self.like or Saved(model, estimator, parameters)
        given = {
            "priors": options.priors
            and priors_for(options.priors, [*model.tally.classes, *model.absent_classes]),
            "loss": options.loss and loss_for(model, options.loss),
        }
        given = {name: value for name, value in given.items() if value}
        model.configure(replace(model.settings, **given))
        model.check_settings()
        return Saved(model, saved.estimator, saved.parameters | given)

    def recipe_for(self, classes: Sequence[Any]) -> Recipe:
        """With the priors, which can be read only once the classes are known."""
        if not self.options.priors:
            return self.recipe
        priors = priors_for(self.options.priors, classes)
        return replace(
            self.recipe, settings=lambda width: replace(self.recipe.settings(width), priors=priors)
        )
