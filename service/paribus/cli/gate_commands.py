"""What `gate`, `evidence` and `verify` do. Each gives its exit code."""

from argparse import Namespace

from paribus.cli import terminal
from paribus.client import Client, verifying

_EXIT_CODES = {"passed": 0, "undecided": 1, "pending": 1, "rejected": 3}
_INCOMPLETE = 3


def gate(options: Namespace) -> int:
    with Client(options.url) as client:
        decision = client.gate(
            options.uri,
            jobs=options.jobs,
            fail_on=options.fail_on,
            allow=options.allow or (),
            reason=options.reason,
            timeout=options.timeout,
        )
        terminal.show_decision(decision, options.json)
        if options.evidence and decision.id:
            client.save_evidence(decision, options.evidence)
    return _EXIT_CODES[decision.status]


def list_all(options: Namespace) -> int:
    with Client(options.url) as client:
        found = client.gate_decisions(model=options.model, status=options.status)
        terminal.show_decisions(list(found), options.json)
    return 0


def show(options: Namespace) -> int:
    with Client(options.url) as client:
        terminal.show_decision(client.gate_decision(options.id), options.json)
        if options.out:
            client.save_evidence(options.id, options.out)
    return 0


def verify(options: Namespace) -> int:
    verified = verifying.verify(options.file, options.sha256, options.inputs)
    terminal.show_verified(verified, options.sha256 is not None, options.json)
    return _INCOMPLETE if verified.deleted else 0
