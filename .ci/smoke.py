"""Run the installed package as a user would: the demo, a HEIC photo and an annotated video."""

import subprocess
import sys
from pathlib import Path

import av
import pillow_heif
from PIL import Image

import subface
from subface.api.demonstration import demo_photos

assert Path(subface.__file__).is_relative_to(sys.prefix), "this is not the installed package"
subprocess.run([sys.executable, "-m", "subface", "demo"], check=True, stdout=subprocess.DEVNULL)

*known, probe = demo_photos()["Person 11"][:4]
frame = Image.new("RGB", (320, 240), "grey")
frame.paste(Image.open(probe), (100, 60))
pillow_heif.from_pillow(frame).save("photo.heic", quality=90)
with av.open("clip.mp4", "w") as clip:
    stream = clip.add_stream("libx264", rate=25, width=frame.width, height=frame.height)
    for picture in [*(av.VideoFrame.from_image(frame) for _ in range(25)), None]:
        clip.mux(stream.encode(picture))

with subface.Gallery.create("people.db") as gallery:
    gallery.enroll("Ada", known)
    results = gallery.identify(["photo.heic", "clip.mp4"], annotate="marked")
assert [result.name for result in results] == ["Ada", "Ada"], results
assert sorted(path.name for path in Path("marked").iterdir()) == ["clip.mp4", "photo.jpg"]
print(f"The built package runs the demo, a photo and a video on Python {sys.version.split()[0]}.")
