"""`subface list`, `info`, `rename`, `merge`, `move`, `remove` and `rebuild`."""

from typing import Annotated

from subface.cli.declare import Argument, Commands, Option
from subface.cli.options import FALSE_ALARMS, FalseAlarms, GalleryPath, Json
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

commands = Commands()


@commands.command("list")
def list_people(
    gallery: GalleryPath,
    name: Annotated[
        str | None, Argument(metavar="NAME", help="List this person's faces instead.")
    ] = None,
    json: Json = False,
) -> None:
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


@commands.command()
def info(
    gallery: GalleryPath, false_alarms: FalseAlarms = FALSE_ALARMS, json: Json = False
) -> None:
    """Show a gallery's size, method and threshold."""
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


@commands.command()
def rename(
    gallery: GalleryPath,
    name: Annotated[str, Argument(metavar="NAME", help="The person's present name.")],
    new_name: Annotated[str, Argument(metavar="NEW_NAME", help="A name that nobody has.")],
    json: Json = False,
) -> None:
    """Change a person's name."""
    with open_gallery(gallery) as opened:
        opened.rename(name, new_name)
    if json:
        print_json({"name": name, "new_name": new_name})
    else:
        print_line(f"Renamed {name} to {new_name}.")


@commands.command()
def merge(
    gallery: GalleryPath,
    name: Annotated[str, Argument(metavar="NAME", help="The name that goes.")],
    into: Annotated[str, Argument(metavar="INTO", help="The name that stays.")],
    json: Json = False,
) -> None:
    """Make two people one: give all of NAME's faces to INTO."""
    with open_gallery(gallery) as opened:
        person = opened.merge(name, into)
    if json:
        print_json({"name": name, "into": person.name, "faces": person.faces})
    else:
        print_line(f"Merged {name} into {person.name}, who now has {count(person.faces, 'face')}.")


@commands.command()
def move(
    gallery: GalleryPath,
    ids: Annotated[
        list[int], Argument(metavar="ID...", help="The faces; 'list' with a name shows ids.")
    ],
    into: Annotated[str, Argument(metavar="INTO", help="Their person, who may be new.")],
    json: Json = False,
) -> None:
    """Give faces that were enrolled under the wrong name to another person."""
    with open_gallery(gallery) as opened:
        new_ids = opened.move(ids, into)
        person = opened.person(into)
    for old, new in zip(ids, new_ids, strict=True):
        if json:
            print_json({"id": old, "into": person.name, "new_id": new})
        else:
            print_line(f"Face {old} is now {person.name}'s face {new}.")


@commands.command()
def remove(
    gallery: GalleryPath,
    name: Annotated[str | None, Argument(metavar="NAME", help="The person to erase.")] = None,
    id: Annotated[
        int | None,
        Option("--id", metavar="ID", help="Erase one face instead; 'list' with a name shows ids."),
    ] = None,
    json: Json = False,
) -> None:
    """Erase a person, or one face, from a gallery for good."""
    with open_gallery(gallery) as opened:
        if name is not None and id is None:
            faces = opened.remove(name)
            done = f"Removed {name} and {count(faces, 'face')}."
        elif id is not None and name is None:
            opened.remove_face(id)
            faces, done = 1, f"Removed face {id}."
        else:
            raise InputError("Give either a person's name or one face's --id.")
    if json:
        print_json({"name": name, "id": id, "faces": faces})
    else:
        print_line(done)


@commands.command()
def rebuild(
    gallery: GalleryPath,
    method: Annotated[
        str | None,
        Option("--method", metavar="M", help="The new method. Default: the present one."),
    ] = None,
    json: Json = False,
) -> None:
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
