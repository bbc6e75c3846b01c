"""`subface scan`, `groups`, `name`, `find`, `tag`, `reject`, `ignore` and `unscan`."""

import os
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click

from subface.cli import options
from subface.cli.options import PATH
from subface.cli.output import (
    count,
    open_gallery,
    print_json,
    print_line,
    print_table,
    progress,
    remark,
)

_UPDATING = "Updating the index"
_OFFER = (
    "The method sface recognises everyday photos far better than the default.\n"
    "It needs 11 MB from huggingface.co, once; no photo leaves this machine. Use sface?"
)
_GROUP_HELP = "A number that subface groups printed."


@click.command()
@options.gallery
@click.argument(
    "folders",
    metavar="[FOLDER...]",
    nargs=-1,
    help="Folders of photos and videos. Default: those scanned before.",
)
@click.option(
    "--exclude",
    metavar="PATTERN",
    multiple=True,
    help="Leave out files and folders such as Screenshots or '*.gif', in later scans too. "
    "'' forgets the patterns.",
)
@options.method
@options.cropped
@options.min_face
@click.option(
    "--reread", is_flag=True, help="Decode every file again, to add faces that were missed."
)
@options.jobs
@options.json
def scan(
    gallery: Path,
    folders: tuple[str, ...],
    exclude: tuple[str, ...],
    method: str | None,
    cropped: bool,
    min_face: int | None,
    reread: bool,
    jobs: int | None,
    json: bool,
) -> None:
    """Index every face in a photo library. Creates the gallery if need be."""
    from subface.api.commands import scan
    from subface.library.walking import REASONS

    is_open = method is None and _is_unused(gallery)
    can_ask = not json and _can_ask()
    if is_open and can_ask and folders and all(map(os.path.lexists, folders)):
        method = "sface" if click.confirm(_OFFER, default=True, err=True) else None
    with progress("Reading photos") as advance:
        result = scan(
            gallery,
            folders,
            exclude=exclude,
            method=method,
            cropped=cropped,
            min_face=min_face,
            reread=reread,
            jobs=jobs,
            progress=advance,
        )
    if json:
        print_json(result)
    else:
        others = {"of them moved": result.moved, "deleted or left out": result.forgotten}
        print_line(
            f"{count(result.read, 'file')} read, {result.unchanged:,} unchanged"
            + "".join(f", {number:,} {what}" for what, number in others.items() if number)
            + "."
        )
        print_line(
            f"The index has {count(result.faces, 'face')} in {count(result.photos, 'photo')}: "
            f"{result.named:,} with a name, and {count(result.groups, 'group')} without."
        )
        for reason, number in result.skipped.items():
            print_line(f"Skipped {count(number, 'file')}: {REASONS[reason]}.")
    if is_open and not can_ask:
        remark(
            f"{gallery} uses the default method. For everyday photos sface is far more accurate, "
            f"and downloads 11 MB once: subface rebuild {gallery} --method sface"
        )
    for message in () if json else result.remarks:
        remark(message)
    if result.offline:
        remark(
            f"Kept {count(result.offline, 'file')} whose drive or folder is absent or empty. "
            f"If they are gone for good: subface unscan {gallery} FOLDER"
        )
    if result.dormant:
        remark(
            f"Kept what you said about {count(result.dormant, 'face')} in photos that are gone, "
            f"in case they come back. To erase it: subface unscan {gallery} --dormant"
        )
    if result.read and not result.unchanged:
        remark(
            f"{gallery} now holds the photos' paths and a small picture of every face. "
            f"To erase those: subface unscan {gallery}"
        )
    if result.read and result.groups:
        remark(f"Name the groups with: subface serve {gallery}, or subface groups {gallery}")
    _fail_on(result.errors)


@click.command()
@options.gallery
@click.option("--output", metavar="DIR", type=PATH, help="Draw the groups on contact sheets here.")
@options.json
def groups(gallery: Path, output: Path | None, json: bool) -> None:
    """List the indexed faces that have no name yet, by person."""
    from subface.api.commands import groups

    with open_gallery(gallery) as opened, progress(_UPDATING) as advance:
        found = groups(opened, output=output, progress=advance)
    if json:
        for group in found:
            print_json(group)
    elif found:
        several = [one for one in found if one.faces > 1]
        rows = [[one.group, one.faces, one.looks_like, *one.photos[:1], ""][:4] for one in several]
        if rows:
            print_table(("Group", "Faces", "Looks like", "First photo"), rows)
        if singles := len(found) - len(several):
            print_line(f"Not listed: {count(singles, 'face')} seen only once. --json has them.")
    if not found:
        remark("No face is waiting for a name.")
    elif not json:
        remark("See them with --output DIR." if output is None else f"Contact sheets: {output}")
        remark(f"Name one with: subface name {gallery} {found[0].group} NAME")


@click.command()
@options.gallery
@click.argument("group", type=int, help=_GROUP_HELP)
@click.argument("name", help="A new name, or an enrolled one.")
@options.json
def name(gallery: Path, group: int, name: str, json: bool) -> None:
    """Name a group: enrol its best faces, and name that person in the whole index."""
    from subface.api.library import Library

    with open_gallery(gallery) as opened, progress(_UPDATING) as advance:
        result = Library(opened, advance).name(group, name)
    if json:
        print_json(result)
    else:
        print_line(
            f"Named {count(result.faces, 'face')} and enrolled {result.enrolled}. "
            f"{result.name} is now in {count(result.photos, 'photo')}."
        )


@click.command()
@options.gallery
@click.argument("names", metavar="NAME...", nargs=-1, required=True, help="Enrolled people.")
@click.option("--any", is_flag=True, help="Photos with any of them, not only all.")
@options.since
@options.until
@click.option("--copy-to", metavar="DIR", type=PATH, help="Copy them here, named by date.")
@options.json
def find(
    gallery: Path,
    names: tuple[str, ...],
    any: bool,
    since: str | None,
    until: str | None,
    copy_to: Path | None,
    json: bool,
) -> None:
    """List the indexed photos and videos that show all of these people, by date."""
    from subface.api.commands import find

    with open_gallery(gallery) as opened, progress(_UPDATING) as advance:
        found = find(
            opened, names, any=any, since=since, until=until, copy_to=copy_to, progress=advance
        )
    for photo in found:
        print_json(photo) if json else print_line(photo.source)
    errors = [photo.error for photo in found if photo.error]
    copied = "" if copy_to is None else f", {found.copied:,} copied to {copy_to}"
    remark(f"{count(len(found), 'photo')} found{copied}.")
    if copy_to is not None and (twins := len(found) - found.copied - len(errors)):
        remark(f"{count(twins, 'smaller copy', 'smaller copies')} stayed behind.")
    if found.undated:
        remark(
            f"Left out {count(found.undated, 'undated photo')}. If an earlier version of subface "
            f"indexed them, this reads their dates: subface scan {gallery}"
        )
    _fail_on(errors)


@click.command()
@options.gallery
@options.json
@click.option("--dry-run", is_flag=True, help="List what would be written, and change nothing.")
def tag(gallery: Path, dry_run: bool, json: bool) -> None:
    """Write faces and names into PHOTO.EXT.xmp beside each photo, for digiKam and Immich."""
    from subface.api.commands import tag

    with open_gallery(gallery) as opened, progress("Writing sidecars") as advance:
        results = tag(opened, dry_run=dry_run, progress=advance)
    for result in results:
        if json:
            print_json(result)
            continue
        if dry_run and result.status == "written":
            print_line(f"{result.source}: {', '.join(result.names) or 'names to take out'}")
        if result.message and result.status != "error":
            remark(f"{result.source}: {result.message}")
    tally = Counter(one.status for one in results if one.names or one.status == "written")
    offline = f", {tally['offline']:,} on a drive that is absent" if tally["offline"] else ""
    written = f"{count(tally['written'], 'sidecar')} {'would be ' * dry_run}written"
    line = f"{written}, {tally['unchanged']:,} unchanged{offline}."
    remark(line) if json else print_line(line)
    _fail_on(result.message or "" for result in results if result.status == "error")


@click.command()
@options.gallery
@click.argument("name", help="The name that is wrong.")
@click.argument(
    "photos", metavar="PHOTO...", nargs=-1, required=True, help="Photos that find printed."
)
def reject(gallery: Path, name: str, photos: tuple[str, ...]) -> None:
    """Say that a person is not in these indexed photos."""
    from subface.api.commands import reject

    with open_gallery(gallery) as opened:
        was_enrolled = opened.person(name).faces
        print_line(f"Took the name from {count(reject(opened, name, photos), 'face')}.")
        if was_enrolled and not opened.person(name).faces:
            remark(
                f"{name} has no enrolled face left, and so cannot be recognised. "
                f"Enrol another photo, or take this back with: subface undo {gallery}"
            )


@click.command()
@options.gallery
@click.argument("groups", metavar="GROUP...", type=int, nargs=-1, required=True, help=_GROUP_HELP)
def ignore(gallery: Path, groups: tuple[int, ...]) -> None:
    """Stop listing groups that will never get a name, such as passers-by."""
    from subface.api.commands import ignore

    with open_gallery(gallery) as opened:
        print_line(f"Ignoring {count(ignore(opened, groups), 'face')}.")


@click.command()
@options.gallery
@click.argument("folders", metavar="[FOLDER...]", nargs=-1, help="Folders to forget. Default: all.")
@click.option(
    "--dormant", is_flag=True, help="Erase only what you said about photos that are gone."
)
def unscan(gallery: Path, folders: tuple[str, ...], dormant: bool) -> None:
    """Erase the photo index, with its paths and corrections. Enrolled people and photos stay."""
    from subface.api.library import Library

    with open_gallery(gallery) as opened:
        erased = Library(opened).unscan(*folders, dormant=dormant)
    print_line(f"Erased {count(erased.files, 'file')} from the index.")
    if erased.sidecars:
        remark(
            f"The names stay in {count(erased.sidecars, 'sidecar')}. Outside the scanned folders, "
            "tag cannot take them out after a remove."
        )
    if erased.decisions:
        remark(f"Erased what you said about {count(erased.decisions, 'face')}.")


def _is_unused(gallery: Path) -> bool:
    """`serve` makes a gallery before it asks about the method, and may have got no answer."""
    from subface.api.library import Library
    from subface.recognizer import Recognizer

    if not os.path.lexists(gallery):
        return True
    with open_gallery(gallery) as opened:
        is_empty = not Library(opened).revision() and not opened.people()
        return is_empty and opened.recognizer.spec == Recognizer().spec


def _can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def _fail_on(errors: Iterable[str]) -> None:
    messages = list(errors)
    for message in messages:
        remark(f"Error: {message}")
    if messages:
        raise SystemExit(2)
