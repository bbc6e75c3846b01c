"""The landmarks of a face, from its crop alone, so that a stored face gives the same vector."""

from subface.faces.face import Face
from subface.faces.geometry import CROP_POSE, Pose, Shape
from subface.methods.sface.align import MEAN_POINTS, is_turned, pose_of
from subface.methods.sface.detector import Landmarks
from subface.methods.sface.exposure import is_in_shadow
from subface.methods.sface.yunet.looking import SURE, filling, look
from subface.methods.sface.yunet.network import YuNet

# With lower log odds of being a frontal face, the default method's aligner has lost its way.
_LOST = -6.0


def find_landmarks(yunet: YuNet, face: Face) -> Landmarks:
    """YuNet's landmarks, or the default method's where those are the more exact.

    That is for a face seen from the front in deep shadow, or cut out so that its outline is gone.
    In shadow they raise the true pairs that pass from 80 to 86% on Yale B.
    """
    seen = filling(yunet, face.crop) if face.cropped else look(yunet, face.crop, CROP_POSE)
    if seen is None:
        points, likeness = _by_regression(face, None if face.cropped else CROP_POSE)
        usual = CROP_POSE.scale * MEAN_POINTS + CROP_POSE.shift
        return Landmarks(points if face.cropped or likeness > _LOST else usual, 0.0, sure=False)
    points = seen.points
    if (face.cropped or is_in_shadow(face.crop)) and not is_turned(points):
        regressed, likeness = _by_regression(face, pose_of(points))
        if likeness > _LOST:
            points = regressed
    return Landmarks(points, seen.confidence, sure=seen.confidence >= SURE)


def _by_regression(face: Face, start: Pose | None) -> tuple[Shape, float]:
    """The default method's landmarks and their likeness to a face. Few photos need its model."""
    from subface.faces.shape import MEAN_SHAPE, NAMED_LANDMARKS
    from subface.methods.gabor.aligned_face import best_framing
    from subface.methods.gabor.model import SHIPPED, load_model

    model, grey = load_model(SHIPPED), face.grey
    if start is None:
        shape, likeness = best_framing(model, grey)
    else:
        starts = (start.scale * MEAN_SHAPE + start.shift)[None]
        (shape,), features = model.aligner.landmarks(grey, starts)
        likeness = float(model.face_space.likeness(features)[0])
    return shape[NAMED_LANDMARKS], likeness
