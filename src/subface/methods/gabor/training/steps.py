"""The steps of training the default method, in order."""

from subface.faces.shape import CROP_START
from subface.methods.gabor.detect import ScannerDetector
from subface.methods.gabor.model import FaceModel, ShapeModel
from subface.methods.gabor.training.extractor import train_extractor
from subface.methods.gabor.training.face_space import train_face_space
from subface.methods.gabor.training.landmarks import find_landmarks, train_aligner
from subface.methods.gabor.training.portraits import read_portraits
from subface.methods.training.job import FEWEST_PEOPLE, TrainingJob


def train_face_model(job: TrainingJob) -> FaceModel:
    """Learn to align faces, to tell them from clutter, and to tell people apart."""
    rng, paths = job.rng, [source.path for source in job.sources if source.labelled]
    portraits = read_portraits(paths, job.card["seed"], job.progress)
    if len(portraits.crops) < 2 * FEWEST_PEOPLE:
        raise job.too_few(len(portraits.crops) // 2)
    job.remark(f"Finding landmarks on {len(portraits.crops):,} faces")
    shapes = find_landmarks(portraits.crops, CROP_START, rng)
    job.remark("Training the aligner")
    aligner = train_aligner(portraits.crops, shapes, rng)
    job.remark("Learning face space")
    face_space = train_face_space(portraits.crops, shapes, portraits.clutter, aligner, rng)
    del portraits
    model = ShapeModel(aligner, face_space)
    corpus, card = job.read(ScannerDetector(model).detect)
    job.remark("Fitting kernel 2DPCA, the whitening and the cohort")
    return FaceModel(aligner, face_space, *train_extractor(corpus, model, rng), card)
