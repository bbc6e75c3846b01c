"""Other programs' metadata: making it, and what those programs would show of it."""

import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from PIL import Image

# The turn that stores an upright picture so that each EXIF orientation undoes it.
STORING = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
# In the style of Exiv2, which digiKam and darktable use: plain values are attributes.
_PACKET = """<?xml version="1.0" encoding="{encoding}"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="{toolkit}">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <!-- my note -->
  <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
    xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:a="http://ns.adobe.com/xmp/sType/Area#"
    xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/"
    xmlns:d="http://ns.adobe.com/xap/1.0/sType/Dimensions#"
    xmlns:tiff="http://ns.adobe.com/tiff/1.0/" xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/"
    xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" {attributes}>
   {content}
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>"""
_IMMICH_DATES = (
    *("SubSecDateTimeOriginal", "SubSecCreateDate", "DateTimeOriginal", "CreationDate"),
    *("CreateDate", "DateTimeCreated", "GPSDateTime"),
)
_DIGIKAM_SETTINGS = """[General Settings]
Version=7.9.0
Show Splash=false
Scan At Start=true
[Album Settings]
Album Path={0}/photos
[Database Settings]
Database Type=QSQLITE
Database Name={0}/
Database Name Face={0}/
Database Name Similarity={0}/
Database Name Thumbnails={0}/
[Metadata Settings]
Use XMP Sidecar For Reading=true
"""
_DIGIKAM_QUERIES = {
    "information": "rating, orientation FROM ImageInformation",
    # Without a date of its own, a photo has that of its copy here.
    "date": "creationDate FROM ImageInformation WHERE creationDate < date('now', '-1 day')",
    "captions": "type, comment FROM ImageComments",
    "credits": "property, value FROM ImageCopyright",
    "location": "property, value FROM ImageProperties",
    "place": "round(latitudeNumber, 5), round(longitudeNumber, 5) FROM ImagePositions",
    "tags": "name FROM ImageTags JOIN Tags ON tagid = id"
    " WHERE pid NOT IN (SELECT id FROM Tags WHERE name LIKE '%Internal%')",
    "faces": "name, value FROM ImageTagProperties JOIN Tags ON tagid = id",
}


def packet(*content, toolkit="", encoding="utf-8", **plain):
    """XMP with these elements, and plain properties given as xmp_Rating=4."""
    attributes = " ".join(f'{key.replace("_", ":")}="{text}"' for key, text in plain.items())
    fields = {"content": "".join(content), "attributes": attributes}
    return _PACKET.format(encoding=encoding, toolkit=toolkit, **fields).encode(encoding)


def bag(name, *texts):
    entries = "".join(f"<rdf:li>{text}</rdf:li>" for text in texts)
    return f"<{name}><rdf:Bag>{entries}</rdf:Bag></{name}>"


def faces(areas, size=None):
    """MWG regions from each name's (x, y, width, height), after one that a camera wrote."""
    entries = ['<rdf:Description r:Type="Focus"><r:Area a:x=".1" a:y=".1" a:w=".1" a:h=".1"/>']
    entries += [
        f'<rdf:Description r:Type="Face" r:Name="{name}"><r:Area a:unit="normalized"'
        f' a:x="{x + w / 2}" a:y="{y + h / 2}" a:w="{w}" a:h="{h}"/>'
        for name, (x, y, w, h) in areas.items()
    ]
    frame = f'<r:AppliedToDimensions d:w="{size[0]}" d:h="{size[1]}"/>' if size else ""
    listed = bag("r:RegionList", *(f"{entry}</rdf:Description>" for entry in entries))
    return f'<r:Regions rdf:parseType="Resource">{frame}{listed}</r:Regions>'


def stored(picture, orientation):
    return picture.transpose(STORING[orientation]) if orientation in STORING else picture


def save_turned(picture, path, orientation, **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored(picture, orientation).save(path, exif=exif, **options)


def run(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    command = [program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def write_tags(files):
    """Set each file's tags, given as "Rating=4", with one run of ExifTool."""
    jobs = [[*(f"-{tag}" for tag in tags), path, "-execute"] for path, tags in files.items()]
    arguments = [argument for job in jobs for argument in job][:-1]
    run("exiftool", *arguments, "-common_args", "-quiet", "-overwrite_original")


def read_tags(*arguments):
    return json.loads(run("exiftool", "-quiet", "-j", "-struct", *arguments))


def as_in_immich(folder, people=()):
    """What Immich makes of ExifTool's view of each JPEG, by the rules in its metadata service."""
    read = read_tags("-n", "-use", "MWG", folder)
    files, shown = {one["FileName"]: one for one in read}, {}
    for name in filter(lambda name: name.endswith(".jpg"), files):
        sidecar = files.get(f"{name}.xmp") or files.get(f"{name[:-4]}.xmp") or {}
        tags = files[name] | sidecar
        dated = sidecar if any(tag in sidecar for tag in _IMMICH_DATES) else files[name]
        keywords = tags.get("TagsList") or tags.get("HierarchicalSubject") or tags.get("Keywords")
        keywords = [keywords] if isinstance(keywords, str) else keywords or []
        shown[name] = {
            "date": next((dated[tag] for tag in _IMMICH_DATES if tag in dated), None),
            "zone": [dated.get("OffsetTimeOriginal"), round(dated.get("GPSLongitude", 0), 5)],
            "caption": tags.get("ImageDescription") or tags.get("Description"),
            "keywords": [one for one in keywords if one not in people],
            "place": [round(tags.get(tag, 0), 5) for tag in ("GPSLatitude", "GPSLongitude")],
        } | {tag: tags.get(tag) for tag in ("Orientation", "Rating", "ImageSize", "Make")}
    return shown


def as_in_digikam(folder):
    """Let digiKam index a copy of a folder, and return what its database has for each photo."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        home = Path(scratch)
        shutil.copytree(folder, home / "photos")
        (home / ".config").mkdir()
        (home / ".config/digikamrc").write_text(_DIGIKAM_SETTINGS.format(home))
        with closing(sqlite3.connect(home / "digikam4.db", isolation_level=None)) as database:
            _run_digikam(home, database, "SELECT 1 FROM Settings WHERE keyword = 'DBVersion'")
            database.execute(
                "INSERT INTO AlbumRoots (status, type, identifier, specificPath)"
                " VALUES (0, 1, ?, '/')",
                (f"volumeid:?path={home}/photos",),
            )
            _run_digikam(home, database, "SELECT 1 FROM Settings, Images WHERE keyword = 'Scanned'")
            names = dict(database.execute("SELECT id, name FROM Images"))
            return {
                kind: {
                    (names[at], *row) for at, *row in database.execute(f"SELECT imageid, {rest}")
                }
                for kind, rest in _DIGIKAM_QUERIES.items()
            }


def _run_digikam(home, database, until):
    user = "nobody" if os.geteuid() == 0 else None  # its web view does not run as root
    for path in [home, *home.rglob("*")] if user else []:
        shutil.chown(path, user)
    options = {"env": {"HOME": str(home), "PATH": os.defpath}, "cwd": home, "user": user}
    with subprocess.Popen(
        ["xvfb-run", "-a", "digikam"], process_group=0, stderr=subprocess.DEVNULL, **options
    ) as digikam:
        try:
            for _ in range(80):
                time.sleep(0.5)
                with suppress(sqlite3.OperationalError):
                    if database.execute(until).fetchall():
                        return
        finally:
            os.killpg(digikam.pid, 15)
    pytest.fail("digiKam did not finish its scan")
