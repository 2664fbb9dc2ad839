"""The smoke test of the whole chain. Apart from its probe file, it changes nothing unless it is asked to."""

import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from onemind_daemon.disk.system import privacy_remedy
from onemind_daemon.doctor import agents, hearing, host, probe, store
from onemind_daemon.doctor.findings import Finding, Patient, Verdict, failed
from onemind_daemon.errors import Refusal
from onemind_daemon.store.failures import refusal_for
from onemind_daemon.store.home import Home

Check = Callable[[Patient], Iterable[Finding]]

_CHECKS: dict[str, Check] = {
    "privacy": host.privacy,
    "store": store.writable,
    "links": agents.links,
    "skills": agents.skills,
    "plugins": agents.plugins,
    "briefings": hearing.briefings,
    "current": store.current,
    "catalog": agents.catalog,
    "service": host.service,
    "round trip": probe.round_trip,
    "sync client": store.sync_client,
    "clocks": store.clocks,
    "watching": host.watching,
    "notifications": host.notifications,
    "problems": store.other_problems,
}
"""Causes come before their effects, so that one repair can mend several."""


@dataclass(frozen=True)
class Result:
    name: str
    status: Verdict
    message: str
    remedy: str
    fixable: bool


def examine(home: Home, fix: bool) -> list[Result]:
    patient, results = Patient(home), []
    for name, check in _CHECKS.items():
        findings = _run(check, patient)
        if fix and (treatable := [finding for finding in findings if finding.fix]):
            troubles = _treat(treatable)
            patient = Patient(home)
            left = _run(check, patient)
            cured = [finding for finding in treatable if all(finding.message != other.message for other in left)]
            findings = [*(Finding(Verdict.FIXED, finding.message) for finding in cured), *troubles, *left]
        results += [Result(name, each.verdict, each.message, each.remedy, bool(each.fix)) for each in findings]
    return results


def _treat(findings: list[Finding]) -> list[Finding]:
    troubles = []
    for repair in dict.fromkeys(finding.fix for finding in findings if finding.fix):
        try:
            repair()
        except (Refusal, OSError, sqlite3.Error) as error:
            troubles.append(_failure(error))
    return troubles


def _run(check: Check, patient: Patient) -> list[Finding]:
    """A check that cannot be made has failed, and the others still run."""
    try:
        return list(check(patient))
    except (Refusal, OSError, sqlite3.Error) as error:
        return [_failure(error)]


def _failure(error: Exception) -> Finding:
    if isinstance(error, Refusal):
        return failed(error.cause, error.remedy)
    remedy = privacy_remedy(error) if isinstance(error, OSError) else None
    return failed(refusal_for(error).cause, remedy or "Remove the cause, and run `onemind doctor` again.")
