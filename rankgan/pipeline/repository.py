"""Opening the project as DVC's repository."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dvc.exceptions import DvcException, NotDvcRepoError
from dvc.repo import Repo

from rankgan.core.errors import UserError


@contextmanager
def repository() -> Iterator[Repo]:
    with dvc_errors(), Repo() as repo:
        yield repo


@contextmanager
def dvc_errors() -> Iterator[None]:
    """DVC says nothing itself, and what it refuses is one message."""
    logging.getLogger("dvc").setLevel(logging.ERROR)
    try:
        yield
    except NotDvcRepoError:
        raise UserError("this is no DVC project; run `dvc init`, or see `rankgan init`") from None
    except DvcException as error:
        raise UserError(f"DVC: {error}") from None


def start_dvc(root: Path) -> None:
    """`dvc init`, for a project that sends DVC's makers nothing."""
    with dvc_errors(), Repo.init(str(root)) as repo, repo.config.edit() as config:
        config["core"] |= {"analytics": False, "check_update": False}


def fetch_outputs(targets: list[str]) -> None:
    """Put these stages' recorded outputs in place, as far as the cache or a remote has them."""
    with repository() as repo:
        get = repo.pull if repo.config["core"].get("remote") else repo.checkout
        get(targets, allow_missing=True)
