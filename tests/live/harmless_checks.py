"""A made-up check would be run as a command, so each is replaced by one that does nothing."""
import schemathesis


@schemathesis.hook
def before_call(context, case, kwargs):
    check = case.body.get("check") if isinstance(case.body, dict) else None
    if isinstance(check, str) and check.strip():
        case.body["check"] = "true"
