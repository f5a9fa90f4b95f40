"""hamwise bayes: Bayes' theorem for any hypotheses."""

import argparse
import json

from hamwise.bayes import posterior
from hamwise.cli import options
from hamwise.cli.terminal import printable
from hamwise.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "hypotheses",
        nargs="+",
        type=_hypothesis,
        metavar="NAME=PRIOR,LIKELIHOOD",
        help="P(NAME) and P(evidence | NAME), as in A=40%%,0.5%% or A=0.4,0.005",
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    priors: dict[str, float] = {}
    likelihoods: dict[str, float] = {}
    for name, prior, likelihood in args.hypotheses:
        if name in priors:
            raise InputError(f"{name!r} is given twice; each hypothesis needs its own name")
        priors[name], likelihoods[name] = prior, likelihood
    posteriors = posterior(priors, likelihoods)
    if args.json:
        print(json.dumps(posteriors))
        return 0
    width = max(10, *(len(printable(name)) for name in priors))
    print(f"{'hypothesis':{width}} {'prior':>10} {'likelihood':>11} {'posterior':>10}")
    for name, chance in posteriors.items():
        print(
            f"{printable(name):{width}} {100 * priors[name]:>9g}% {100 * likelihoods[name]:>10g}% "
            f"{chance:>10.0%}  ({chance:.4g})"
        )
    return 0


def _hypothesis(text: str) -> tuple[str, float, float]:
    name, _, figures = text.rpartition("=")
    if not name.strip() or figures.count(",") != 1:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not NAME=PRIOR,LIKELIHOOD: write it as A=40%,0.5%, "
            "with no space and a point for decimals"
        )
    prior, likelihood = map(options.chance, figures.split(","))
    return name.strip(), prior, likelihood
