"""The families of likelihood, one to a file."""

from tallybayes.families.base import Family
from tallybayes.families.bernoulli import Bernoulli
from tallybayes.families.binned import Binned
from tallybayes.families.categorical import Categorical
from tallybayes.families.complement import Complement
from tallybayes.families.date import Date
from tallybayes.families.gaussian import Gaussian
from tallybayes.families.multinomial import Multinomial
from tallybayes.families.poisson import Poisson
from tallybayes.families.presence import Presence
from tallybayes.families.text import Text
from tallybayes.families.tuned import Tuned
from tallybayes.families.tuned_text import TunedText

__all__ = [
    "FAMILIES",
    "STORED_FAMILIES",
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
    for family in (Gaussian, Categorical, Bernoulli, Multinomial, Complement, Poisson, Binned, Date, Text)
}

# Users cannot ask for the rest; tuning makes them.
STORED_FAMILIES = FAMILIES | {family.name: family for family in (Tuned, TunedText, Presence)}
