"""Squaring an earlier run's database with the photos and settings of this one."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn

from glimt.io.colmap.database import Database
from glimt.io.images.photos import Fingerprint, fingerprint_of
from glimt.pipelines.collection.flow import Meter
from glimt.pipelines.collection.folders import Collection
from glimt.pipelines.collection.settings import PairSettings, PhotoSettings
from glimt.util.read_ahead import in_order
from glimt.util.threads import cores

_PHOTOS_A_TASK = 32


def refuse_change(database: Database, problem: str) -> NoReturn:
    raise ValueError(
        f"{database.path} {problem}: add --update to redo what that affects, "
        "or choose another database"
    )


def adopt_settings(
    database: Database, for_photos: PhotoSettings, for_pairs: PairSettings, update: bool
) -> None:
    state, stored = database.state(), database.photos()
    if strangers := [name for name, photo in stored.items() if photo.fingerprint is None]:
        raise ValueError(
            f"{database.path} holds {_some(strangers)} that another program added: "
            "choose another database"
        )
    wanted = {"photos": dataclasses.asdict(for_photos), "pairs": dataclasses.asdict(for_pairs)}
    changed = [part for part in wanted if state.get(part) != wanted[part]]
    if changed and stored and not update:
        differences = [
            f"{name}={state[part][name]}, not {value}"
            for part in changed
            for name, value in wanted[part].items()
            if state[part][name] != value
        ]
        refuse_change(database, f"was made with {'; '.join(differences)}")
    # The results go before the settings change, so a kill in between mixes nothing.
    if "photos" in changed:
        database.forget_photos(photo.image_id for photo in stored.values())
    if "pairs" in changed:
        database.forget_pairs()
    for part in changed:
        database.set_state(part, wanted[part])


def photos_to_add(
    database: Database, collection: Collection, update: bool, meter: Meter
) -> list[str]:
    stored, present = database.photos(), set(collection.names)
    gone = [name for name in stored if name not in present]
    if gone and not update:
        refuse_change(database, f"holds {_some(gone)} that {collection.folder} does not")

    def fingerprint(name: str) -> Fingerprint:
        try:
            return fingerprint_of(collection.folder / name, stored[name].fingerprint)
        except FileNotFoundError:  # a link whose target has gone
            return Fingerprint("", "")

    def current(names: list[str]) -> list[tuple[str, Fingerprint]]:
        return [(name, fingerprint(name)) for name in names]

    kept = [name for name in stored if name in present]
    batches = (kept[at : at + _PHOTOS_A_TASK] for at in range(0, len(kept), _PHOTOS_A_TASK))
    changed, copied = [], {}
    meter.start("Checking photos", len(kept))
    with ThreadPoolExecutor(cores(), "glimt-check") as pool:
        for batch in in_order(pool.submit, current, batches, cores()):
            for name, now in batch:
                before = stored[name].fingerprint
                if before is None or now.digest != before.digest:
                    changed.append(name)
                elif now.stamp != before.stamp:
                    copied[name] = now.stamp
            meter.advance(len(batch))
    if changed and not update:
        refuse_change(database, f"holds {_some(changed)} whose content has changed since")
    database.forget_photos(stored[name].image_id for name in gone + changed)
    database.restamp(copied)
    finished = database.photos()
    return [name for name in collection.names if name not in finished]


def _some(names: list[str]) -> str:
    listed = ", ".join(names[:3]) + ", ..." * (len(names) > 3)
    return f"{len(names):,} photo{'s' * (len(names) > 1)} ({listed})"
