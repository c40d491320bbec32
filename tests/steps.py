"""Random steps, for property tests."""

from hypothesis import strategies as st

from recio import transforms as T

_SIDES = st.integers(12, 70)
_SIZES = st.tuples(_SIDES, _SIDES)
_BORDERS = st.tuples(*[st.integers(0, 9)] * 4)

_PLAIN = st.one_of(
    st.builds(T.Resize, _SIDES | _SIZES),
    st.builds(T.Resize, _SIDES, max_size=st.integers(71, 90)),
    st.builds(T.CenterCrop, _SIZES),
    st.builds(T.RandomCrop, _SIZES, pad_if_needed=st.just(True)),
    st.builds(T.RandomResizedCrop, _SIZES, st.just((0.3, 1))),
    st.builds(T.Pad, _BORDERS),
    st.builds(T.Letterbox, _SIZES, st.just(0)),
    st.builds(T.ScaleJitter, _SIZES, st.just((0.7, 1.5))),
    st.builds(T.RandomZoomOut, side_range=st.just((1, 1.5))),
    st.builds(T.RandomHorizontalFlip),
    st.builds(T.RandomVerticalFlip),
)
_WARPS = st.one_of(
    st.builds(T.RandomRotation, st.sampled_from([30, (90, 90), (180, 180)]), st.just("bilinear"), st.booleans()),
    st.builds(T.RandomAffine, st.just(20), st.just((0.1, 0.2)), st.just((0.8, 1.3)), st.just(9), st.just("bilinear")),
)


def _with_chances(steps):
    return (
        steps
        | st.builds(T.RandomApply, st.lists(steps, max_size=2))
        | st.builds(T.RandomChoice, st.tuples(steps, steps))
    )


UPRIGHT_STEPS, MOVING_STEPS = _with_chances(_PLAIN), _with_chances(_PLAIN | _WARPS)
