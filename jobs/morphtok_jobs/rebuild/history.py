"""Listing a store's versions, and going back to an earlier one."""

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_jobs.output.folder import hold_output
from morphtok_jobs.rebuild.store import Pointer, Record, Store, StoreWriter


def list_versions(url: str) -> list[tuple[Record, str]]:
    """Return each version, the oldest first, with its state if it has one."""
    store = Store(url)
    records, pointer = _records(store), store.pointer()
    states = {record.version: "refused" for record in records if record.refused}
    if pointer:
        states |= dict.fromkeys(pointer.rolled_back, "rolled back") | {pointer.version: "latest"}
    return [(record, states.get(record.version, "")) for record in records]


def roll_back(url: str, version: str | None) -> str:
    """Point `latest` at `version`, or else at the one that it replaced. Return that version."""
    _records(Store(url))  # Leave no lease in a folder that is not a store.
    with hold_output(url) as output:
        store = StoreWriter(output)
        versions = [record.version for record in store.records()]
        pointer = store.pointer()
        current = store.record(pointer.version) if pointer else None
        wanted = (version or "").removeprefix("morphtok-") or (current and current.previous)
        if not wanted:
            raise MorphtokError(f"{store.name} has no version before the latest to roll back to.")
        if wanted not in versions:
            raise MorphtokError(f"{store.name} has no version {wanted}. See `rebuild --list`.")
        store.load(wanted)  # never point at a damaged one
        left = pointer.rolled_back if pointer else []
        if current and versions.index(current.version) > versions.index(wanted):
            left = [current.version, *left]
        store.point(Pointer(version=wanted, rolled_back=[v for v in left if v != wanted]))
    return wanted


def _records(store: Store) -> list[Record]:
    storage.check_reachable(store.url)
    if not (records := store.records()):
        raise MorphtokError(f"{store.name} holds no versions. Give the --out of a rebuild.")
    return records
