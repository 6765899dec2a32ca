"""What the tests of every protocol check."""

import triloop


def failing(result):
    return [claim.name for claim in result.claims if claim.holds is not True]


def assert_holds_and_fails_under_controls(result, name, fewer=lambda control: {}, **options):
    """`fewer` gives the options with which a control's run may be smaller."""
    assert failing(result) == []
    for control in {claim.control for claim in result.claims}:
        # Networks that are already trained would not be touched by this control.
        untrained = {"from_": None, "subjects": 2} if options.get("from_") else {}
        smaller = (untrained if control == "no-learning" else {}) | fewer(control)
        controlled = triloop.run(name, control=control, **options | smaller)
        for claim in controlled.claims:
            assert claim.control != control or claim.holds is False, claim.name
        controlled.figure().draw_without_rendering()
    result.figure().draw_without_rendering()
