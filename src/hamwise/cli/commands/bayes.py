"""hamwise bayes: Bayes' theorem for any hypotheses."""

import argparse
import json
import re

from hamwise.bayes import posterior
from hamwise.cli import options
from hamwise.cli.terminal import counted, printable
from hamwise.errors import InputError

_DECIMAL_COMMA = re.compile(r"(?:^|,)(0,0*[1-9]\d*%?|\d+,\d+%)(?=,|$)")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "hypotheses",
        nargs="+",
        type=_hypothesis,
        metavar="NAME=PRIOR,LIKELIHOOD",
        help="P(NAME) and P(evidence | NAME), as in A=40%%,0.005 or A=1/3,250/2000; "
        "for several observations, add a likelihood for each",
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    figures: dict[str, list[float]] = {}
    first, expected = args.hypotheses[0]
    for name, chances in args.hypotheses:
        if name in figures:
            raise InputError(f"{name!r} is given twice; each hypothesis needs its own name")
        if len(chances) != len(expected):
            raise InputError(
                f"{first!r} has {counted(len(expected) - 1, 'likelihood')} and {name!r} has "
                f"{len(chances) - 1}; each hypothesis needs one for every observation"
            )
        figures[name] = chances
    columns = zip(*figures.values(), strict=True)
    priors, *observations = (dict(zip(figures, column, strict=True)) for column in columns)
    beliefs = [priors, *(posterior(priors, *observations[:n]) for n in range(1, len(expected)))]
    if args.json:
        print(json.dumps(beliefs[-1]))
        return 0
    for at, likelihoods in enumerate(observations):
        if len(observations) > 1:
            print("\n" * bool(at) + f"Observation {at + 1}")
        _print_step(beliefs[at], likelihoods, beliefs[at + 1])
    return 0


def _print_step(
    priors: dict[str, float], likelihoods: dict[str, float], posteriors: dict[str, float]
) -> None:
    width = max(10, *(len(printable(name)) for name in priors))
    print(f"{'hypothesis':{width}} {'prior':>10} {'likelihood':>11} {'posterior':>10}")
    for name, chance in posteriors.items():
        print(
            f"{printable(name):{width}} {100 * priors[name]:>9g}% {100 * likelihoods[name]:>10g}% "
            f"{chance:>10.0%}  ({chance:.4g})"
        )


def _hypothesis(text: str) -> tuple[str, list[float]]:
    name, _, figures = text.rpartition("=")
    if not name.strip() or "," not in figures:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not NAME=PRIOR,LIKELIHOOD: write it as A=40%,0.5%, "
            "with no space and a point for decimals"
        )
    if figures.count(",") > 1 and (doubtful := _DECIMAL_COMMA.search(figures)):
        raise argparse.ArgumentTypeError(
            f"in {text!r}, {doubtful[1]} could be one number or two: use a point for decimals, "
            "or write a chance of 0 or 1 as 0.0 or 1.0"
        )
    return name.strip(), [*map(options.chance, figures.split(","))]
