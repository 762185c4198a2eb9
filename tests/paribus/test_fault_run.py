from support.faults import MUST_BE_ZERO, run

ROUNDS = [
    [("kill", "child")],
    [("freeze", "worker"), ("fail over", "planned")],
    [("kill", "redis")],
    [("kill", "child"), ("fail over", "crash")],
]


def test_a_short_fault_run_loses_repeats_and_changes_nothing(tmp_path):
    verdict = run(tmp_path, n_jobs=12, rounds=ROUNDS, seed=0, n_requests=2)
    assert (verdict["accepted"], verdict["sandboxed"]) == (12 + verdict["spare_jobs"], 6)
    assert {name: verdict[name] for name in MUST_BE_ZERO} == dict.fromkeys(MUST_BE_ZERO, 0)
    assert verdict["retries"], "no fault met any work"
