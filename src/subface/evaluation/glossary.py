"""Plain words for a method's code, for readers who have not seen the manual."""

from subface.evaluation.fitting import classifies
from subface.evaluation.trials import Trial
from subface.methods.classical.method import Baseline
from subface.methods.classical.recipes import BASELINES
from subface.methods.table import DEFAULT_METHOD

_TRAINED = {
    DEFAULT_METHOD: "Gabor wavelets and kernel 2DPCA on the aligned face",
    "sface": "The SFace neural network, on faces that the YuNet network finds",
}
_DISTANCES = {"euclidean": "Euclidean", "cosine": "cosine", "columns": "summed column"}
_SETTINGS = {
    "n_components": "the number of components, or below 1 the share of variance that they keep",
    "kernel": "the kind of kernel",
    "degree": "the degree of the polynomial kernel",
    "gamma": "the kernel's scale",
    "coef0": "the kernel's constant term",
    "whiten": "whether each component is scaled to unit variance",
    "regularization": "the ridge that is added to the within-person scatter",
    "shrinkage": "how far that scatter is drawn towards a multiple of the identity",
    "loss": "what the axes minimise: with l21, distances and not their squares",
    "size": "width by height in pixels",
    "distance": "the distance of the nearest neighbour",
}


def describe(trial: Trial) -> str:
    """A sentence or two on what the method does."""
    method, name = trial.candidates[0].method, trial.spec.partition(":")[0].strip().lower()
    if not isinstance(method, Baseline):
        return f"{_TRAINED.get(name, 'A recogniser')}. Its model was trained beforehand."
    methods = [c.method for c in trial.candidates if isinstance(c.method, Baseline)]
    sizes = " or ".join(dict.fromkeys(f"{m.shape[1]}\u00d7{m.shape[0]}" for m in methods))
    if classifies(method):
        return f"A scikit-learn classifier, given {sizes} pixels."
    title = BASELINES[name].title if name in BASELINES else "a scikit-learn transformer"
    distances = " or ".join(dict.fromkeys(_DISTANCES[m.distance] for m in methods))
    last = "each pair's" if trial.protocol.pairs else "the nearest training image by"
    text = f"{title[0].upper()}{title[1:]}, given {sizes} pixels; then {last} {distances} distance."
    if len(methods) > 1:
        text += " Of settings separated by |, one is chosen without the test images."
    return text


def settings_used(trials: list[Trial]) -> dict[str, str]:
    """The meaning of each setting that these methods' codes hold."""
    codes = " ".join(trial.spec for trial in trials)
    return {name: meaning for name, meaning in _SETTINGS.items() if f"{name}=" in codes}
