"""The caption metrics that need Java, and a check that it works before anything trains."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import pycocoevalcap
from pydantic import Field

from rankgan.core.errors import UserError
from rankgan.core.settings import Settings

_INSTALL = (
    "Install a Java runtime (Debian or Ubuntu: apt install default-jre-headless; macOS: brew "
    "install --cask temurin), or set evaluate.captions.scoring to tokenizer: vocabulary, "
    "meteor: false and spice: false; `score` takes --tokenizer alphanumeric"
)
_ENGLISH = " ".join(
    f"-D{option}"
    for option in (
        *("user.language=en", "user.country=US", "file.encoding=UTF-8"),
        *("user.language.format=en", "user.country.format=US"),
    )
)
_CORENLP = ("stanford-corenlp-3.6.0.jar", "stanford-corenlp-3.6.0-models.jar")
_PTB_PUNCTUATION = {"''", "'", "``", "`", ".", "?", "!", ",", ":", "-", "--", "...", ";"}


class ScoringSettings(Settings):
    tokenizer: Literal["vocabulary", "ptb"] = Field("vocabulary", description="or ptb, with Java")
    meteor: bool = Field(False, description="needs Java")
    spice: bool = Field(False, description="needs Java 8 or 11, and CoreNLP")


def package_file(name: str) -> Path:
    """A file that pycocoevalcap ships."""
    return Path(pycocoevalcap.__path__[0], name)


@contextmanager
def english_java() -> Iterator[None]:
    """For a Java started inside. METEOR reads its own numbers, and lowercases, by the locale."""
    name, before = "_JAVA_OPTIONS", os.environ.get("_JAVA_OPTIONS")  # it wins over other settings
    os.environ[name] = f"{before or ''} {_ENGLISH}"
    try:
        yield
    finally:
        del os.environ[name]
        os.environ.update({} if before is None else {name: before})


@english_java()
def run_java(arguments: list[str], text: str = "", seconds: float = 60) -> tuple[str, str]:
    """Standard output and error. A Java that is missing, fails or hangs is a UserError."""
    try:
        done = subprocess.run(
            ["java", *arguments],
            input=text.encode(),
            capture_output=True,
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"java gave no answer in {seconds:.0f} s. {_INSTALL}") from None
    except OSError as error:
        raise UserError(f"cannot run java ({error.strerror}). {_INSTALL}") from None
    output, messages = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    if done.returncode:
        raise UserError(
            f"java failed with code {done.returncode}: {messages[-200:].strip()}. {_INSTALL}"
        )
    return output, messages


def ptb_tokenize(captions: list[str]) -> list[str]:
    """pycocoevalcap's PTB tokenizer: its jar, options and punctuation list.

    Its Python wrapper is not used, since that writes into its own package folder, returns empty
    text when Java fails, and shifts captions at any unusual line break.
    """
    jar = package_file("tokenizer/stanford-corenlp-3.4.1.jar")
    tokenizer = ["-cp", str(jar), "edu.stanford.nlp.process.PTBTokenizer"]
    text = "".join(" ".join(caption.split()) + "\n" for caption in captions)
    options = ["-preserveLines", "-lowerCase", "-encoding", "utf-8"]
    output, _ = run_java([*tokenizer, *options], text, 60 + len(captions) / 100)
    lines = output.split("\n")[:-1]
    if len(lines) != len(captions):
        raise UserError(
            f"java returned {len(lines)} lines for {len(captions)} captions. {_INSTALL}"
        )
    return [
        " ".join(w for w in line.rstrip().split(" ") if w not in _PTB_PUNCTUATION) for line in lines
    ]


def require_java(settings: ScoringSettings) -> None:
    if not (settings.tokenizer == "ptb" or settings.meteor or settings.spice):
        return
    if ptb_tokenize(["A dog's ball."]) != ["a dog 's ball"]:
        raise UserError(f"java runs, but its tokenizer gives a wrong answer. {_INSTALL}")
    if settings.spice:
        folder = package_file("spice/lib")
        if missing := [name for name in _CORENLP if not (folder / name).is_file()]:
            raise UserError(
                f"SPICE needs {' and '.join(missing)} in {folder}. They are Maven's "
                "edu.stanford.nlp:stanford-corenlp:3.6.0 and its `models` classifier. SPICE runs "
                "on x86-64 alone; elsewhere set spice: false"
            )
        version = re.search(r'version "(?:1\.)?(\d+)', run_java(["-version"])[1])
        if not version or version[1] not in ("8", "11"):
            found = version[1] if version else "unknown"
            raise UserError(
                "SPICE needs Java 8 or 11 first on PATH (conda-forge has openjdk=11), "
                f"and this is Java {found}"
            )
