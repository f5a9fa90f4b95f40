"""One self-contained page that answers: can I trust this on my mail?"""

from collections import Counter
from collections.abc import Sequence

from hamwise.evaluation import plots
from hamwise.evaluation.advice import Advice
from hamwise.evaluation.figures import summarise
from hamwise.evaluation.own_mail import OwnMail
from hamwise.evaluation.replay import Outcome
from hamwise.evaluation.suspects import Suspect
from hamwise.rendering import templates, theme
from hamwise.verdict import Cutoffs


def render_report(
    mail: OwnMail,
    default: Sequence[Outcome],
    textbook: Sequence[Outcome],
    cutoffs: Cutoffs,
    advice: Advice,
    suspects: Sequence[Suspect],
) -> str:
    """The outcomes are those that were measurable, of which there may be none."""
    charts = default and {
        "learning_curve": plots.learning_curve(default, textbook),
        "trade_off": plots.trade_off(default, textbook),
        "scores": plots.scores(default, cutoffs),
        "calibration": plots.calibration(default),
    }
    page = templates("hamwise.evaluation").get_template("report.html")
    return page.render(
        theme=theme(),
        figures=summarise(default, len(mail.samples) - len(default)),
        textbook=summarise(textbook),
        held=Counter(one.label for one in default if one.is_held),
        repeats=mail.repeats,
        contradictions=mail.contradictions,
        cutoffs=cutoffs,
        advice=advice,
        suspects=suspects,
        charts=charts,
    )
