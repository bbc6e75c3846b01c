import os
import shutil
import unicodedata

import pytest
from scenes import portraits

from subface.errors import InputError
from subface.files.folders import find_photos
from subface.files.labels import Labelling, labelled_photos


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(portraits("Ada")[0], folder / name)


def listing(source, root):
    return [(one.name, one.path.relative_to(root).as_posix()) for one in labelled_photos(source)]


def test_litter_nesting_and_links(tmp_path):
    root = tmp_path / "people"
    put(tmp_path, "outside.jpg")
    put(root, "Ada/1.JPG", "Ada/2020/no extension", "Bob/b.png")
    put(root, "Ada/._1.JPG", "Ada/@eaDir/1.jpg", "__MACOSX/Ada/1.jpg", ".trash/x.jpg", "Ada/1.NEF")
    for litter in ("Thumbs.db", "desktop.ini", "1.xmp", "notes.txt"):
        (root / "Ada" / litter).write_text("Python notes, which start as a PPM does")
    (root / "Empty").mkdir()
    os.mkfifo(root / "Ada/pipe.jpg")
    for link, target in {
        "loop": ".",
        "up": "..",
        "far": "../..",
        "bob": "../Bob",
        "self": "self",
    }.items():
        (root / "Ada" / link).symlink_to(target)
    assert listing(root, root) == [
        ("Ada", "Ada/1.JPG"),
        ("Ada", "Ada/2020/no extension"),
        ("Bob", "Bob/b.png"),
    ]
    assert len(list(find_photos([root]))) == 3


def test_a_linked_folder_is_a_person(tmp_path):
    put(tmp_path, "elsewhere/1.jpg", "people/Bob/1.jpg")
    (tmp_path / "people/Ada").symlink_to(tmp_path / "elsewhere")
    assert [one.name for one in labelled_photos(tmp_path / "people")] == ["Ada", "Bob"]


def test_composed_and_decomposed_names_are_one_person(tmp_path):
    put(tmp_path, "Zoë/1.jpg", unicodedata.normalize("NFD", "Zoë/2.jpg"))
    assert [one.name for one in labelled_photos(tmp_path)] == ["Zoë", "Zoë"]


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("Ada Lovelace.jpg", "Ada Lovelace"),
        ("Ada_Lovelace_0001.JPG", "Ada_Lovelace"),
        ("ada2.jpg", "ada"),
        ("Ada (2).jpg", "Ada"),
        ("Ada - Copy.jpg", "Ada"),
        ("Ada 2020-01-05.heic", "Ada"),
        ("Ada.3.jpg", "Ada"),
        ("J. R. Hartley.png", "J. R. Hartley"),
        ("ada.lovelace.png", "ada.lovelace"),
        ("张伟_1.jpg", "张伟"),
        ("subject01.happy", "subject01"),
        ("subject01.glasses.gif", "subject01"),
        ("subject01.gif", "subject01"),
        ("s12_3.pgm", "s12"),
        ("person_2.jpg", "person_2"),
        ("User.4.17.jpg", "User.4"),
        ("roll_1.jpg", "roll_1"),
        ("Student (2).jpg", "Student (2)"),
    ],
)
def test_names_from_files(file, name, tmp_path):
    put(tmp_path, file)
    assert listing(tmp_path, tmp_path) == [(name, file)]


@pytest.mark.parametrize("file", ["IMG_0042.jpg", "DSC00001.JPG", "7.pgm", "20240101_1200.jpg"])
def test_a_cameras_file_name_is_nobodys(file, tmp_path):
    put(tmp_path, file)
    with pytest.raises(InputError, match="folder named after the person"):
        labelled_photos(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "path,name\np/1.jpg,Zoë\np/2.jpg,007\n",
        "p/1.jpg,Zoë\np/2.jpg,007",
        "Zoë,p/1.jpg\n007,p/2.jpg",
        "\ufeffName;File name\r\nZoë;p\\1.jpg\r\n;\r\n007;p\\2.jpg\r\n",
        'sep=,\n"path", "name"\n"p/1.jpg", "Zoë"\n\n"p/2.jpg", "007" \n',
        "Staff photos,,\n,,\nNo.,Photo,Person\n1,p/1.jpg,Zoë\n2,p/2.jpg,007\n",
        "path\tname\tnote\np/1.jpg\tZoë\ta, b; c\np/2.jpg\t007\t\n",
        "Datei;Wer\np/1.jpg;Zoë\np/2.jpg;007\n",
        ",p/1.jpg,Zoë,\n,p/2.jpg,007,\n",
    ],
)
def test_lists_as_people_save_them(text, tmp_path):
    put(tmp_path, "p/1.jpg", "p/2.jpg")
    (tmp_path / "list.csv").write_bytes(text.encode())
    assert listing(tmp_path / "list.csv", tmp_path) == [("007", "p/2.jpg"), ("Zoë", "p/1.jpg")]


@pytest.mark.parametrize(
    "text",
    [
        "Photo,Student,Class\n1.jpg,Ada Byron,7B",
        "Class name,Student ID,Student's name,Photo date,Photo\n7B,12,Ada Byron,2020,1.jpg",
        "Name,Surname,Photo\nAda,Byron,1.jpg",
        "Name,Surname,Photo\nAda Byron,Byron,1.jpg",
        "Last name;First name;File name\nByron;Ada;1.jpg",
        "path,given_name,middle_name,family_name\n1.jpg,Ada,,Byron",
        "LastName,FirstName,ImagePath\nByron,Ada,1.jpg",
        "Full name,First name,Photo\nAda Byron,Augusta,1.jpg",
        "Name;Vorname;Foto\nByron;Ada;1.jpg",
        "Nom;Prénom;Photo\nByron;Ada;1.jpg",
        "Class photo,Teacher name,\nPhoto,Pupil,Year\n1.jpg,Ada Byron,7",
        "file,class\n1.jpg,Ada Byron",
        "path,name\n1.jpg,\u200eAda\u00a0By\u00adron\u200b",
    ],
)
def test_the_name_is_found_among_other_columns(text, tmp_path):
    put(tmp_path, "1.jpg")
    (tmp_path / "list.csv").write_bytes(text.encode())
    assert listing(tmp_path / "list.csv", tmp_path) == [("Ada Byron", "1.jpg")]


def test_the_caller_may_choose_the_columns(tmp_path):
    put(tmp_path, "1.jpg")

    def name(text, *columns):
        (tmp_path / "list.csv").write_text(text)
        return labelled_photos(tmp_path / "list.csv", Labelling(name_column=columns))[0].name

    assert name("Photo,Kind,Class\n1.jpg,Ada,7B", "kind") == "Ada"
    assert name("Photo,Kind,Class\n1.jpg,Ada,7B", "Kind", "3") == "Ada 7B"
    assert name("1.jpg,Byron,Ada,7B", 3, 2) == "Ada Byron"
    for column in ("Name", "Photo", 0, 4):
        with pytest.raises(InputError, match="one of these: 2 'Kind', 3 'Class'"):
            name("Photo,Kind,Class\n1.jpg,Ada,7B", column)


def test_a_missing_first_photo_is_not_taken_for_a_header(tmp_path):
    put(tmp_path, "1.jpg")
    (tmp_path / "list.csv").write_text("photo 0.jpg,Person A\n1.jpg,Bob\n")
    assert len(labelled_photos(tmp_path / "list.csv")) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"path,name\n1.jpg,\n", "line 2.*no name"),
        (b"path,name\n1.jpg,Lovelace, Ada\n", "line 2.*Quote"),
        (b"Photo,Student,Subject\n1.jpg,Ada,Maths\n", "2 'Student', 3 'Subject' could each be"),
        (b"Photo,Kind,Class\n1.jpg,Ada,7B\n", "which column.*`name_column`"),
        (b"Photo,Team name,Striker\n1.jpg,Reds,Ada\n", "which column"),
        (b"Photo,Surname,Initials\n1.jpg,Byron,A\n", "which column"),
        (b"Old,New,Name\n1.jpg,1.jpg,Ada\n", "Head one column 'path'"),
        (b"1.jpg,Ada,Lovelace\n", "Head two columns"),
        ("path,name\n1.jpg,Zoë".encode("cp1252"), "CSV UTF-8"),
        (b'path,name\n1.jpg,"Ada\n2.jpg,Bob\n', "quotes"),
        (b"", "empty"),
        (b"1.jpg\n", "no column of names"),
        (b"path,name\n1.jpg,#N/A\n", "line 2.*no name"),
        (b"path,name\n1.jpg,?\n", "line 2.*no name"),
    ],
)
def test_doubtful_lists_are_refused_with_the_cause(content, cause, tmp_path):
    put(tmp_path, "1.jpg")
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        labelled_photos(tmp_path / "list.csv")
