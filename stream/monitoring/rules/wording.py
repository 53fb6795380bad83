"""What an alert says, as a sentence for a person."""

from ...records import Record
from ..settings import Rule

_UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))
_LONG_STEP = 60.0  # seconds. Between two stills so far apart, nobody can say when a thing went


def duration(seconds: float) -> str:
    """Return a time such as "10 min" or "1 h 5 min", in its two largest units."""
    left, parts = round(seconds), list[str]()
    for unit, length in _UNITS:
        count, left = divmod(left, length)
        if count or parts:
            parts.append(f"{count} {unit}" if count else "")
    return " ".join(filter(None, parts[:2])) or "0 s"


def alert_message(rule: Rule, source: str, facts: Record) -> str:
    place = _place(rule, source)
    lasted = f" for {duration(facts['seconds'])}" if facts.get("seconds", 0) >= 1 else ""
    match rule.when:
        case "present":
            return f"{rule.object} has been at {place}{lasted}" if lasted else f"{rule.object} is at {place}"
        case "absent" if "last_seen" in facts and facts["seconds"] > rule.seconds + _LONG_STEP:
            return f"{rule.object} is gone from {place}, and was last seen {duration(facts['seconds'])} ago"
        case "absent" if "last_seen" in facts:
            return f"{rule.object} has been gone from {place}{lasted}"
        case "absent":
            return f"{rule.object} has not been seen at {place}{lasted}"
        case "blind":
            return f"{source} {'has been' if lasted else 'is'} blind{lasted}: {facts['cause']}"
        case "count":
            limit = f"above {rule.above}" if rule.below is None else f"below {rule.below}"
            return f"The count of {rule.object} at {place} is {facts['count']}, {limit}{lasted}"
    return f"{rule.object} crossed {facts['line']} at {place}, going {facts['direction']}"


def clear_message(rule: Rule, source: str, facts: Record) -> str:
    place = _place(rule, source)
    subject = f"{rule.object} at {place}" if rule.object else f"the sight of {source}"
    if facts["reason"] == "hours":
        return f"The hours of the rule for {subject} are over"
    if facts["reason"] == "removed":
        return f"The rule for {subject} was changed or removed"
    match rule.when:
        case "blind":
            return f"{source} can see again"
        case "present":
            return f"{rule.object} has left {place}"
        case "absent":
            return f"{rule.object} is back at {place}"
    return f"The count of {rule.object} at {place} is {facts['count']} now"


def _place(rule: Rule, source: str) -> str:
    return source if rule.zone is None else f"{rule.zone} ({source})"
