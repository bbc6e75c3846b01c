"""The tables of the present format. docs/gallery.md says what each holds.

Deleting or lengthening a row makes SQLite move other rows between pages, and a move can leave a
copy behind that `secure_delete` does not reach. So names, paths, pictures and templates live in
tables whose rows are only appended and blanked. The other tables hold numbers and checksums, and
change freely. The history holds names too, but is emptied whole, which overwrites all its pages.
"""

from enum import IntEnum

FORMAT_VERSION = 3


class Status(IntEnum):
    """What the record says of a face."""

    OPEN = 0  # nothing, so any name that it has is a guess
    CONFIRMED = 1
    IGNORED = 2


_BOX = "x INTEGER, y INTEGER, width INTEGER, height INTEGER"
_DECISION = (
    "person INTEGER, enrolled INTEGER, rejected TEXT, ignored INTEGER, merged INTEGER,"
    " left_group INTEGER, imported INTEGER, by_import INTEGER, doubted INTEGER,"
    " drawn INTEGER, faceless INTEGER"
)
_APPENDED_AND_BLANKED = {
    "people": "revision INTEGER PRIMARY KEY, person INTEGER NOT NULL, name TEXT, faces INTEGER,"
    " sort_key BLOB, centroid BLOB",
    "enrolled_crops": "id INTEGER PRIMARY KEY, hash BLOB, source_hash BLOB, cropped INTEGER,"
    f" {_BOX}, png BLOB",
    "enrolled_templates": "crop INTEGER PRIMARY KEY, vector BLOB",
    "folders": "id INTEGER PRIMARY KEY, key BLOB, kind INTEGER, path BLOB, depth INTEGER",
    "index_files": "id INTEGER PRIMARY KEY, photo INTEGER, key BLOB, stamp BLOB, sidecars BLOB,"
    " path BLOB",
    "index_photos": "id INTEGER PRIMARY KEY, key BLOB, width INTEGER, height INTEGER, pixels BLOB,"
    " seconds REAL",
    "index_crops": "id INTEGER PRIMARY KEY, source_hash BLOB, cropped INTEGER, jpeg BLOB",
    "index_templates": "crop INTEGER PRIMARY KEY, vector BLOB",
    "visit_labels": "photo INTEGER PRIMARY KEY, label TEXT",
}
HISTORY = {
    "changes": "id INTEGER PRIMARY KEY AUTOINCREMENT, description TEXT",
    "former_names": "change INTEGER, person INTEGER, name TEXT, PRIMARY KEY (change, person)",
    "former_decisions": f"change INTEGER, face INTEGER, {_DECISION}, face_group INTEGER,"
    " PRIMARY KEY (change, face)",
}
TABLES = {
    "state": "identity TEXT DEFAULT (lower(hex(randomblob(16)))), method TEXT NOT NULL,"
    " fingerprint TEXT NOT NULL, revision INTEGER DEFAULT 0, scanned INTEGER DEFAULT 0,"
    " index_fingerprint TEXT, named INTEGER DEFAULT 0, people_key BLOB,"
    " last_recalled INTEGER DEFAULT 0, last_group INTEGER DEFAULT 0, grouping INTEGER DEFAULT 0,"
    " listed INTEGER DEFAULT 0, listed_group INTEGER DEFAULT 0, keep_days REAL DEFAULT 30,"
    " last_migrated INTEGER DEFAULT 0",
    "decisions": f"face INTEGER PRIMARY KEY, {_DECISION}",
    "places": f"checksum BLOB, {_BOX}, face INTEGER",
    "faces": f"id INTEGER PRIMARY KEY AUTOINCREMENT, photo INTEGER, {_BOX}, crop INTEGER,"
    " status INTEGER DEFAULT 0, person INTEGER, guess INTEGER, score REAL,"
    " scored INTEGER DEFAULT 0, face_group INTEGER, settled INTEGER DEFAULT 0,"
    " joined INTEGER DEFAULT 0, compared INTEGER, time REAL, until REAL,"
    " pictured REAL, scene INTEGER",
    "dates": "file INTEGER PRIMARY KEY, photo INTEGER, source INTEGER, taken TEXT",
    "mentions": "file INTEGER, person INTEGER, says INTEGER",
    "merges": "person INTEGER PRIMARY KEY, successor INTEGER",
    "aliases": "name BLOB, person INTEGER",
    "editions": "token TEXT DEFAULT (lower(hex(randomblob(8))))",
    "visits": "photo INTEGER PRIMARY KEY, began INTEGER, ended INTEGER, zone INTEGER,"
    " called INTEGER, kept_from INTEGER, false_alarms REAL",
    **_APPENDED_AND_BLANKED,
    **HISTORY,
}
# An index's entries move between pages, so those of the blanked tables hold only a prefix.
_INDEXES = {
    "enrolled_crops_by_hash": "enrolled_crops (substr(hash, 1, 4))",
    "index_files_by_photo": "index_files (photo)",
    "index_files_by_key": "index_files (substr(key, 1, 4))",
    "index_photos_by_key": "index_photos (substr(key, 1, 4))",
    "decisions_by_person": "decisions (person, enrolled) WHERE person NOT NULL",
    "decisions_by_crop": "decisions (enrolled) WHERE enrolled NOT NULL",
    "decisions_that_reject": "decisions (rejected) WHERE rejected NOT NULL",
    "decisions_that_doubt": "decisions (doubted) WHERE doubted NOT NULL",
    "decisions_by_left_group": "decisions (left_group) WHERE left_group NOT NULL",
    "former_decisions_by_face": "former_decisions (face)",
    "places_by_checksum": "places (checksum)",
    "mentions_by_file": "mentions (file)",
    "mentions_by_person": "mentions (person)",
    "aliases_by_name": "aliases (name)",
    "places_by_face": "places (face)",
    "dates_by_photo": "dates (photo, source, taken)",
    "faces_by_photo": "faces (photo, crop)",
    "faces_by_person": "faces (person, photo, width) WHERE person NOT NULL",
    "faces_by_status": "faces (status, person, face_group, width, photo) WHERE photo NOT NULL",
    "faces_in_videos": "faces (person, photo, time) WHERE time NOT NULL",
    "faces_by_group": "faces (face_group) WHERE face_group NOT NULL",
    "faces_by_guess": "faces (person, score, guess) WHERE guess NOT NULL",
    "visits_by_age": "visits (kept_from)",
    "faces_to_score": "faces (scored) WHERE scored = 0 AND status = 0 AND photo NOT NULL",
    "faces_to_settle": "faces (settled) WHERE settled = 0 AND status = 0 AND photo NOT NULL",
}
STATEMENTS = (
    *(f"CREATE TABLE IF NOT EXISTS {table} ({columns})" for table, columns in TABLES.items()),
    *(f"CREATE INDEX IF NOT EXISTS {index} ON {columns}" for index, columns in _INDEXES.items()),
)
