"""Finds when this host joined, and where it can reach a backup's cluster. Changes nothing."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

from ansible.module_utils.node import archive, certificates
from ansible.module_utils.node.module import MAP, NUMBER, TEXT, TEXTS, Json, serve


def gather(authorities: dict[str, str], members: list[str], api: str, api_port: int) -> Json:
    # etcd opens its peers' port with or without a quorum.
    places = [(address, 2380, authorities[archive.ETCD_CA]) for address in members]
    places += [(address, 6443, authorities[archive.CA]) for address in members]
    places.append((api, api_port, authorities[archive.CA]))
    with ThreadPoolExecutor(len(places)) as pool:
        answers = list(pool.map(lambda place: certificates.served(*place), places))
    answering = {place[0] for place, answer in zip(places, answers, strict=True) if answer}
    return {"changed": False, "answering": sorted(answering), "joined": _joined()}


def _joined() -> str:
    """Only a join writes this file."""
    ca = certificates.AUTHORITIES["ca"]
    if not ca.exists():
        return ""
    return f"{datetime.fromtimestamp(ca.stat().st_mtime, timezone.utc):%Y-%m-%dT%H:%M:%SZ}"


if __name__ == "__main__":
    arguments = {"authorities": MAP, "members": TEXTS, "api": TEXT, "api_port": NUMBER}
    serve(gather, arguments, only_reads=True)
