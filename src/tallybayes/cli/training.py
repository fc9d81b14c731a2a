"""The options that say what to learn, and learning from files by them."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from tallybayes.cli.classes import loss_for
from tallybayes.cli.labelled import LabelledRows, Part, labelled_rows_for
from tallybayes.cli.options import add_data, add_labels, add_loss
from tallybayes.cli.rows import Rows, read_options
from tallybayes.cli.tuning import add_tuning, tuning_parameters
from tallybayes.cli.unlabelled import learn_from_every_row
from tallybayes.core import modelfile
from tallybayes.core.model import Model
from tallybayes.core.modelfile import Saved
from tallybayes.core.plan import IGNORE
from tallybayes.core.recipe import Recipe
from tallybayes.core.sample import Sample
from tallybayes.core.settings import Settings
from tallybayes.errors import TallyBayesError
from tallybayes.families import FAMILIES
from tallybayes.files import ReadAs, open_table, until_typed
from tallybayes.tables.values import listed


def add_training(parser: argparse.ArgumentParser) -> None:
    add_labels(parser, "the last column")
    parser.add_argument(
        "--family",
        action="append",
        default=[],
        metavar="COLUMN=NAME",
        help=f"how to read a column: {', '.join(FAMILIES)} or {IGNORE}",
    )
    parser.add_argument("--alpha", type=float, metavar="A", help="the Laplace correction (default: 1)")
    parser.add_argument("--ddof", type=float, metavar="D", help="a variance is divided by n - D (default: 0)")
    add_loss(parser)
    parser.add_argument(
        "--like", metavar="MODEL", help="take this model's plan and settings, to merge with it later"
    )
    add_tuning(parser)
    add_data(parser, required=True)


class Training:
    """What the options ask to be learned."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.families = dict(map(_column_and_family, options.family))
        self.like = modelfile.load(options.like) if options.like else None
        given = {"alpha": options.alpha, "ddof": options.ddof}
        self.smoothing = {name: value for name, value in given.items() if value is not None}
        self.tuning = tuning_parameters(options)
        self.recipe = self._recipe()

    def _recipe(self) -> Recipe:
        if self.like:
            template = self.like.model
            if self.families or self.smoothing or (self.options.tune and not template.plan.is_tuned):
                raise TallyBayesError(
                    "--like takes --family, --tune, --alpha and --ddof from its model; leave them out."
                )
            return Recipe(None, lambda _: template.settings, template=template)
        if self.options.tune:
            if self.smoothing:
                raise TallyBayesError("--tune does its own smoothing; leave out --alpha and --ddof.")
            from tallybayes.scorecard.tuner import Tuner

            return Recipe(self.families or None, lambda _: Settings.tuned(), Tuner(**self.tuning))
        settings = Settings.textbook(**self.smoothing)
        return Recipe(self.families, lambda _: settings)

    def target_note(self, labelled: LabelledRows) -> str:
        is_default = not (self.options.target or self.like)
        return f"Target: {labelled.target}" + " (the last column; choose another with --target)" * is_default

    @contextmanager
    def rows(self, keep: Sequence[str] = ()) -> Iterator[LabelledRows]:
        """A model to be `like` reads only its own columns, and those to `keep` under their `kept_name`."""
        options = self.options
        if self.like:
            with labelled_rows_for(self.like.model, options, keep=keep) as labelled:
                yield labelled
            return
        kinds = {column: _kind_for(family) for column, family in self.families.items()}
        kinds |= {options.weight: "number"} if options.weight else {}
        with open_table(options.data, read_options(options), kinds=kinds, target=options.target) as table:
            last = next((name for name in reversed(table.columns) if name != options.weight), "")
            target = options.target or last
            labelled = LabelledRows(Rows.of(table), target, options.weight)
            features = set(table.columns) - {target}
            if unknown := [name for name in self.families if name not in features]:
                raise TallyBayesError(
                    f"--family names {listed(unknown)}, which is not a column to learn from. "
                    f"The columns are {listed(table.columns, 30)}, and the target is {target!r}."
                )
            table.select(kinds=kinds, target=target)
            yield labelled

    def learn(self, labelled: LabelledRows, uses_unlabelled: bool = False) -> Saved:
        model = until_typed(
            lambda: (
                learn_from_every_row(self.recipe, labelled) if uses_unlabelled else self._model_of(labelled)
            )
        )
        model.require_rows()
        model.target, model.weight_column = labelled.target, labelled.weight
        model.decimal_commas = labelled.rows.has_decimal_commas
        estimator = "TunedNaiveBayes" if self.options.tune else "NaiveBayes"
        estimator = "SemiSupervisedNaiveBayes" if uses_unlabelled else estimator
        saved = self.like or Saved(
            model, estimator, {"families": self.families or None, **self.smoothing, **self.tuning}
        )
        if self.options.loss:
            loss = loss_for(model, self.options.loss)
            model.configure(replace(model.settings, loss=loss))
            saved = saved._replace(parameters={**saved.parameters, "loss": loss})
        model.check_settings()
        return saved._replace(model=model)

    def _model_of(self, labelled: LabelledRows) -> Model:
        recipe = self.recipe
        model: Model | None = None
        sample: Sample | None = None

        def look_at(part: Part) -> None:
            nonlocal model, sample
            batch, labels = part.batch, part.labels
            model = model or recipe.draft(batch, labels)
            if recipe.learns_from_values:
                sample = sample or recipe.sample_for(model)
                sample.add(batch, labels)
            else:
                model.learn(batch, labels)

        labelled.each(look_at, "Reading")
        assert model is not None
        return labelled.counted_like(recipe.finished(model, sample)) if sample else model


def _column_and_family(text: str) -> tuple[str, str]:
    column, equals, family = text.rpartition("=")
    if not equals or family.lower() not in (*FAMILIES, IGNORE):
        raise TallyBayesError(
            f"--family takes COLUMN=NAME, not {text!r}. NAME is {', '.join(FAMILIES)} or {IGNORE}."
        )
    return column, family.lower()


def _kind_for(family: str) -> ReadAs:
    if family in ("categorical", "bernoulli"):
        return "category"
    return "number" if family != IGNORE and FAMILIES[family].reads_numbers else "text"
