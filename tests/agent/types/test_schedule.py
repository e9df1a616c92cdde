def test_a_bad_schedule_is_refused_even_if_it_is_used_before_it_is_declared(site):
    report = site.apply("notify { 'a': schedule => 'night' } schedule { 'night': range => '25 - 26' }")
    assert "Schedule[night]: '25 - 26' is not a range" in report.refusal
