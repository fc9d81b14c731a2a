"""The families of likelihood, one to a file."""

from tallybayes.families.base import Family
from tallybayes.families.bernoulli import Bernoulli
from tallybayes.families.binned import Binned
from tallybayes.families.categorical import Categorical
from tallybayes.families.complement import Complement
from tallybayes.families.date import Date
from tallybayes.families.gaussian import Gaussian
from tallybayes.families.kernel import Kernel
from tallybayes.families.multinomial import Multinomial
from tallybayes.families.numbers import Numbers
from tallybayes.families.poisson import Poisson
from tallybayes.families.text import Text

__all__ = [
    "FAMILIES",
    "Bernoulli",
    "Binned",
    "Categorical",
    "Complement",
    "Date",
    "Family",
    "Gaussian",
    "Multinomial",
    "Poisson",
    "Text",
]

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (
        Numbers,
        Gaussian,
        Kernel,
        Categorical,
        Bernoulli,
        Multinomial,
        Complement,
        Poisson,
        Binned,
        Date,
        Text,
    )
}
