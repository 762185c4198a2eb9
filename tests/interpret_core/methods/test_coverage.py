from support.coverage import coverage


def test_intervals_and_bands_cover_the_truth_about_95_times_in_100():
    found = coverage(200)
    assert len(found) == 12
    assert {name: share for name, share in found.items() if not 0.90 <= share <= 0.98} == {}
