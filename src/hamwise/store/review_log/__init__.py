"""Recent verdicts on real deliveries, kept for the review page while that is turned on."""

from hamwise.store.review_log.log import ReviewLog
from hamwise.store.review_log.tables import KEPT_DAYS, MOST_PER_USER, Delivery, Note, Seen

__all__ = ["KEPT_DAYS", "MOST_PER_USER", "Delivery", "Note", "ReviewLog", "Seen"]
