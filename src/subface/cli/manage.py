"""`subface list`, `info`, `rename`, `merge`, `move`, `undo`, `remove` and `rebuild`."""

import shlex
from pathlib import Path

import click

from subface.cli import options
from subface.cli.output import (
    count,
    open_gallery,
    print_json,
    print_line,
    print_table,
    progress,
    remark,
)
from subface.errors import InputError


@click.command("list")
@options.gallery
@click.argument("name", metavar="[NAME]", required=False, help="List this person's faces instead.")
@options.json
def list_people(gallery: Path, name: str | None, json: bool) -> None:
    """List the people in a gallery, or one person's faces."""
    with open_gallery(gallery) as opened:
        people = opened.people() if name is None else []
        faces = [] if name is None else opened.faces(name)
    if json:
        for person in people:
            print_json({"name": person.name, "faces": person.faces})
        for face in faces:
            print_json(face)
    elif faces:
        print_table(
            ("Id", "Cropped", "Box (x, y, w, h)", "Photo's SHA-256"),
            [
                (f.id, "yes" if f.cropped else "no", ", ".join(map(str, f.box)), f.source_hash[:16])
                for f in faces
            ],
        )
    elif people:
        print_table(("Name", "Faces"), [(person.name, person.faces) for person in people])
    else:
        remark("Nobody is enrolled.")


@click.command()
@options.gallery
@options.false_alarms
@options.json
def info(gallery: Path, false_alarms: float, json: bool) -> None:
    """Show a gallery's size, method and threshold, and any face that looks misfiled."""
    with open_gallery(gallery) as opened:
        result = opened.info(false_alarms=false_alarms)
    if json:
        print_json(result)
        return
    access = ", read-only" if result.read_only else ""
    threshold = "none yet" if result.threshold is None else f"{result.threshold:.3f}"
    for label, value in {
        "Gallery": f"{result.path} (format {result.format}, {result.bytes / 1e6:.1f} MB{access})",
        "Method": result.method,
        "People": f"{result.people:,}",
        "Faces": f"{result.faces:,}",
        "Threshold": f"{threshold}, for {100 * result.false_alarms:g}% false alarms",
        "Basis": result.threshold_basis,
    }.items():
        print_line(f"{label:<11}{value}")
    for face in result.suspects:
        # After two dashes, a path or a name that starts with one is not taken for an option.
        words = [str(gallery), str(face.id), face.looks_like]
        dashes = ["--"] if any(word.startswith("-") for word in words) else []
        mend = shlex.join(["subface", "move", *dashes, *words])
        print_line(f"{'Suspect':<11}Face {face.id} of {face.name} looks like {face.looks_like}.")
        print_line(f"{'':<11}If it is theirs: {mend}")


@click.command()
@options.gallery
@click.argument("name", help="The person's present name.")
@click.argument("new_name", help="A name that nobody has.")
@options.json
def rename(gallery: Path, name: str, new_name: str, json: bool) -> None:
    """Change a person's name."""
    with open_gallery(gallery) as opened:
        opened.rename(name, new_name)
    if json:
        print_json({"name": name, "new_name": new_name})
    else:
        print_line(f"Renamed {name} to {new_name}.")


@click.command()
@options.gallery
@click.argument("name", help="The name that goes.")
@click.argument("into", help="The name that stays.")
@options.json
def merge(gallery: Path, name: str, into: str, json: bool) -> None:
    """Make two people one: give all of NAME's faces to INTO."""
    with open_gallery(gallery) as opened:
        person = opened.merge(name, into)
    if json:
        print_json({"name": name, "into": person.name, "faces": person.faces})
    else:
        print_line(f"Merged {name} into {person.name}, who now has {count(person.faces, 'face')}.")


@click.command()
@options.gallery
@click.argument(
    "ids",
    metavar="ID...",
    type=int,
    nargs=-1,
    required=True,
    help="The faces; 'list' with a name shows ids.",
)
@click.argument("into", help="Their person, who may be new.")
@options.json
def move(gallery: Path, ids: tuple[int, ...], into: str, json: bool) -> None:
    """Give faces that were enrolled under the wrong name to another person."""
    with open_gallery(gallery) as opened:
        new_ids = opened.move(ids, into)
        person = opened.person(into)
    for old, new in zip(ids, new_ids, strict=True):
        if json:
            print_json({"id": old, "into": person.name, "new_id": new})
        else:
            print_line(f"Face {old} is now {person.name}'s{f' face {new}' * (new != old)}.")


@click.command()
@options.gallery
@options.json
def undo(gallery: Path, json: bool) -> None:
    """Take back the last change. Run it again for the one before."""
    with open_gallery(gallery) as opened:
        change, earlier = opened.undo(), opened.last_change()
    print_json(change) if json else print_line(f"Took back {change.description}.")
    if earlier is not None and not json:
        remark(f"Another undo would take back {earlier.description}.")


@click.command()
@options.gallery
@click.argument("name", metavar="[NAME]", required=False, help="The person to erase.")
@click.option(
    "--id", metavar="ID", type=int, help="Erase one face instead; 'list' with a name shows ids."
)
@options.json
def remove(gallery: Path, name: str | None, id: int | None, json: bool) -> None:
    """Erase a person, or one face, from a gallery for good."""
    if (name is None) == (id is None):
        raise InputError("Give either a person's name or one face's --id.")
    with open_gallery(gallery) as opened:
        erased = opened.preview_remove(name, id=id)
        opened.remove(name) if name is not None else opened.remove_face(id or 0)
    if json:
        print_json({"name": name, "id": id, "faces": erased.enrolled})
    elif name is not None:
        print_line(f"Removed {name} and {count(erased.enrolled, 'face')}.")
    else:
        print_line(f"Removed face {id}{''.join(f', and with it {one}' for one in erased.people)}.")
    if erased.visits:
        remark(f"Erased {count(erased.visits, 'visit')} that a camera had logged.")
    if erased.photos:
        faces, photos = count(erased.indexed - erased.visits, "face"), count(erased.photos, "photo")
        remark(f"Erased {faces} in {photos} from the index. The photos themselves stay.")
    if erased.sidecars:
        remark(
            f"The name is still in {count(erased.sidecars, 'sidecar')}. To clear those in the "
            f"scanned folders: subface tag {gallery}"
        )


@click.command()
@options.gallery
@click.option("--method", metavar="M", help="The new method. Default: the present one.")
@options.json
def rebuild(gallery: Path, method: str | None, json: bool) -> None:
    """Change a gallery's method, from the faces that it stores."""
    from subface.api.gallery import Gallery

    with (
        progress("Rebuilding templates") as advance,
        Gallery.open(gallery, rebuild=method, progress=advance) as opened,
    ):
        if method is None:
            opened.rebuild(progress=advance)
        result = opened.info()
    if json:
        print_json(result)
    else:
        people = count(result.people, "person", "people")
        print_line(f"Rebuilt {count(result.faces, 'face')} of {people} for {result.method}.")
