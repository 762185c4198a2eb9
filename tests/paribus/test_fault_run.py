from support.faults import MUST_BE_ZERO, run

FAULTS = [("kill", "child"), ("freeze", "worker"), ("kill", "redis")]


def test_a_short_fault_run_loses_repeats_and_changes_nothing(tmp_path):
    verdict = run(tmp_path, n_jobs=12, faults=FAULTS, seed=0, lease=3, n_requests=2)
    assert verdict["accepted"] == 12
    assert {name: verdict[name] for name in MUST_BE_ZERO} == dict.fromkeys(MUST_BE_ZERO, 0)
    assert verdict["retries"], "no fault met any work"
