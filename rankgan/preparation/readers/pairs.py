"""Prompts with their responses: from two columns, from Alpaca's, from chats, or from labels."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.data.prompts import Prompt, plainest
from rankgan.data.tokenizer import as_typed, tidy
from rankgan.preparation.readers import cells
from rankgan.preparation.readers.columns import (
    NO_COLUMN,
    Entry,
    Wanted,
    chat_columns,
    checked,
    choose_columns,
    described,
    named_columns,
    role_columns,
    sample_of,
    spelled,
    split_columns,
)
from rankgan.preparation.readers.conversations import (
    ASSISTANT,
    ROLES,
    USER,
    Turn,
    has_roles,
    read_turns,
    replies,
    role_of,
)
from rankgan.preparation.readers.delimited import Row
from rankgan.preparation.readers.formats import Content, open_content
from rankgan.preparation.readers.stored_records import read_records
from rankgan.preparation.readers.tables import Table, from_document, read_table
from rankgan.preparation.readers.text_files import MAX_TEXT_MB, is_table, read_lines

ASK_PROMPT = "--prompt-column (in params.yaml, data.prompt_column)"
_ASK_LABEL = "--label-column (in params.yaml, data.label_column)"
# Columns with these names need no flag. In order of preference.
_PROMPTS = ("prompt", "instruction", *(name for name in ROLES if ROLES[name] == USER))
_RESPONSES = ("completion", "response", "output", *(n for n in ROLES if ROLES[n] == ASSISTANT))
_INPUTS, _SYSTEMS = ("input", "context"), ("system", "systemprompt")
_OF_PAIRS = {"prompt", "instruction", "completion", "response", "output"}
_HEADERS = {*_OF_PAIRS, "user", "human", "assistant"}  # a row with one of these is the header
_QUESTIONS = ("prompts", "question", "questions", "query", "input")  # with no response beside
_CHAT_ID = re.compile("(conv|conversation|chat|dialog|dialogue|thread|session)(id)?")


def are_pairs(paths: list[Path], wanted: Wanted) -> bool:
    """By the columns that the user named, or else by the files. A text's column alone is text."""
    if wanted.prompt or wanted.label:
        return bool(wanted.label) or wanted.prompt != NO_COLUMN
    if wanted.text:
        return False
    found = {path: holds_pairs(path) for path in paths}
    if len(set(found.values())) > 1:
        raise UserError(
            f"{max(found, key=found.__getitem__)} has prompts, and "
            f"{min(found, key=found.__getitem__)} seems to have none. Name their column with "
            f"--prompt-column, or learn from the responses alone with --prompt-column {NO_COLUMN}"
        )
    return any(found.values())


def holds_pairs(path: Path) -> bool:
    """Whether it has chats, or columns that are named for prompts and responses."""
    content = open_content(path, MAX_TEXT_MB)
    if content.form == "records":
        return any(entry.prompt for entry in read_records(content))
    if not _is_table(content):
        return bool(replies(read_turns(content.text())))
    table = read_table(content, _HEADERS, False)
    return bool(_named_prompt(table) or _chats(table) or role_columns(table))


def read_pairs(path: Path, wanted: Wanted) -> list[Entry]:
    """In the file's order, with those that lack a prompt or a response. A label is a prompt."""
    content = open_content(path, MAX_TEXT_MB)
    if content.form == "records":
        return read_records(content)
    if not (wanted.prompt or wanted.label or _is_table(content)):
        if not replies(turns := read_turns(as_typed(content.text()))):
            raise UserError(f"{path}: holds no chat, and is no table of prompts and responses")
        say(f"{path.name}: one conversation; each reply answers the turns since the last")
        return list(map(last_reply, _exchanges(turns)))
    return _from_table(read_table(content, wanted.names() | _HEADERS, False), wanted)


def pairs_of(records: list[Any], wanted: Wanted) -> list[Entry]:
    """From dicts or chats, as if they were a file's."""
    return _from_table(from_document(Path("data"), records, wanted.names(), False), wanted)


def _from_table(table: Table, wanted: Wanted) -> list[Entry]:
    path = table.path
    if wanted.prompt and wanted.label:
        raise UserError("give a prompt column or a label column, and not both")
    if not table.rows:
        raise UserError(f"{path}: the file is empty, but for any header")
    if wanted.label:
        return list(_from_columns(table, wanted, named_columns(table, wanted.label, _ASK_LABEL)[0]))
    given = named_columns(table, wanted.prompt, ASK_PROMPT)[:1] if wanted.prompt else []
    prompts, chats = given or _named_prompt(table), _chats(table)
    if prompts and prompts[0] in chats and not (wanted.text or _named(table, _RESPONSES)):
        return list(_from_chats(table, prompts[0]))
    if prompts:
        return list(_from_columns(table, wanted, prompts[0]))
    if len(chats) == 1:
        return list(_from_chats(table, chats[0]))
    if not chats and role_columns(table):
        return [last_reply(turns)._replace(split=s) for turns, s in _chats_by_turn(table, wanted)]
    held = "each hold chats" if chats else "are not named for prompts and responses"
    columns = spelled(table, chats or range(len(table.names)))
    raise UserError(f"{path}: {columns} {held}; name the prompts' column with {ASK_PROMPT}")


def read_prompts(path: Path, column: str | None = None) -> list[Prompt]:
    """One for each row or line, as training reads it; "" for none. A final reply is left off."""
    content = open_content(path, MAX_TEXT_MB)
    if content.form == "records":
        return [entry.prompt or entry.text for entry in read_records(content)]
    if column == NO_COLUMN or not (column or _is_table(content)):
        if not column and (turns := read_turns(as_typed(content.text()))):
            say(f"{path.name}: one conversation; each prompt is the turns since a reply")
            return [_unanswered(exchange) for exchange in _exchanges(turns)]
        return [as_typed(line) for line in read_lines(path, NO_COLUMN)]
    table = read_table(content, Wanted(prompt=column).names() | {*_HEADERS, *_QUESTIONS}, False)
    if not table.rows:
        raise UserError(f"{path}: the file is empty, but for any header")
    chats = [c for c in chat_columns(table) if has_roles(read_turns(sample_of(table, c)[0]))]
    found = named_columns(table, column, "--prompt-column") if column else _named(table, _PROMPTS)
    if not found and role_columns(table):
        return [_unanswered(turns) for turns, _ in _chats_by_turn(table, Wanted())]
    found = found or chats or _named(table, _QUESTIONS)
    if not found and (not table.headed or cells.known(table.names) == table.names):
        found = list(range(len(table.names)))
    if len(found) != 1:
        raise UserError(
            f"{path}: give --prompt-column one of {spelled(table, range(len(table.names)))}, "
            f"or '{NO_COLUMN}' for whole lines"
        )
    asking = _Asking.around(table, found[0])
    say(described(table, {"prompts": asking.columns}))
    rows = (table.fitted(row, asking.main, asking.main) for row in table.rows)
    return [_unanswered(asking.turns(row, asking.main in chats)) for row in rows]


def _unanswered(turns: list[Turn]) -> Prompt:
    return _prompt(turns[:-1] if turns and turns[-1].role == ASSISTANT else turns)


def last_reply(turns: list[Turn]) -> Entry:
    """With all before it as its prompt."""
    said = [turn for turn in turns if turn.text.strip()]
    last = max((at for at, turn in enumerate(said) if turn.role == ASSISTANT), default=len(said))
    return Entry(as_typed("".join(replies(said[last:]))), prompt=_prompt(said[:last]))


def _prompt(turns: list[Turn]) -> Prompt:
    """Empty unless the user says something. A speaker with no role that we know is the user."""
    said = [
        {"role": turn.role if turn.role in ROLES else USER, "content": turn.text}
        for turn in turns
        if turn.text.strip()
    ]
    return plainest(said) if any(turn["role"] == USER for turn in said) else ""


def _exchanges(turns: list[Turn]) -> list[list[Turn]]:
    """Each reply ends one, where nothing says at which turn one chat ends and the next begins."""
    ends = [end for end, turn in enumerate(turns, 1) if turn.role == ASSISTANT]
    return [turns[start:end] for start, end in pairwise(sorted({0, *ends, len(turns)}))]


class _Asking(NamedTuple):
    """The columns that make up a prompt."""

    main: int
    inputs: list[int]  # Alpaca's, after its instruction; one or none
    system: list[int]  # likewise

    @classmethod
    def around(cls, table: Table, main: int) -> Self:
        inputs = _named(table, _INPUTS) if main in _named(table, ("instruction",)) else []
        return cls(main, inputs, [column for column in _named(table, _SYSTEMS) if column != main])

    @property
    def columns(self) -> list[int]:
        return [self.main, *self.inputs, *self.system]

    def turns(self, row: list[str], is_chat: bool = False) -> list[Turn]:
        text = "\n\n".join(filter(None, (row[column] for column in (self.main, *self.inputs))))
        said = read_turns(text) if is_chat else _turns_in(text) or [Turn(USER, text)]
        return [*(Turn("system", row[column]) for column in self.system), *said]


def _from_columns(table: Table, wanted: Wanted, prompt: int) -> Iterator[Entry]:
    asking = _Asking(prompt, [], []) if wanted.label else _Asking.around(table, prompt)
    texts = _response_columns(table, wanted, asking.columns)
    split = [column for column in split_columns(table) if column not in (prompt, *texts)][:1]
    names = ("labels", "text") if wanted.label else ("prompts", "responses")
    say(described(table, {names[0]: asking.columns, names[1]: texts, "splits": split}))
    if table.doubt:
        say(f"note: {table.where(table.rows[0])} is read as data. If it is a header, use its names")
    if not sample_of(table, prompt):
        raise UserError(f"{table.path}: {spelled(table, [prompt])} is empty")
    for row in table.rows:
        found = table.fitted(row, texts[0], max(prompt, *texts))
        asked = tidy(found[prompt]) if wanted.label else _prompt(asking.turns(found))
        for column in texts:
            reply = _turns_in(found[column])
            text = last_reply(reply).text if reply else as_typed(found[column])
            yield _placed(Entry(text, prompt=asked), table, row, split)


def _response_columns(table: Table, wanted: Wanted, taken: list[int]) -> list[int]:
    """Named ones may hold anything, even numbers. Others are found as any text's column is."""
    texts = [column for name in wanted.texts for column in named_columns(table, name)]
    if both := [column for column in texts if column == taken[0]]:
        raise UserError(f"{table.path}: {spelled(table, both)} is named for two things")
    rest = [c for c in range(len(table.names)) if c not in taken and sample_of(table, c)]
    if not rest:
        raise UserError(f"{table.path}: has no text beside {spelled(table, taken)}")
    named = [] if wanted.label else _named(table, (*_RESPONSES, "answer"))
    if found := texts or [column for column in named if column not in taken]:
        return found
    if len(rest) == 1 and table.headed:
        return rest
    rows = [
        row._replace(cells=[cell if c in rest else "" for c, cell in enumerate(row.cells)])
        for row in table.rows
    ]
    names = ["" if column in taken else name for column, name in enumerate(table.names)]
    return choose_columns(replace(table, names=names, rows=rows), Wanted(), False).texts


def _from_chats(table: Table, chat: int) -> Iterator[Entry]:
    split, asking = split_columns(table)[:1], _Asking.around(table, chat)
    say(described(table, {"chats": asking.columns, "splits": split}))
    for row in table.rows:
        turns = asking.turns(table.fitted(row, chat, chat), is_chat=True)
        yield _placed(last_reply(turns), table, row, split)


def _chats_by_turn(table: Table, wanted: Wanted) -> Iterator[tuple[list[Turn], str | None]]:
    """Each with its split, from a table whose rows are turns."""
    columns = choose_columns(table, Wanted(wanted.text), False)
    role, text = columns.role[0], columns.texts[0]
    ids = [c for c, name in enumerate(table.names) if _CHAT_ID.fullmatch(cells.plain(name))][:1]
    say(described(table, {"turns": [text], "roles": [role], "chats": ids, "splits": columns.split}))
    chats: dict[tuple[str, str | None], list[Turn]] = {}
    for row in table.rows:
        found = table.fitted(row, text, max(text, role))
        key = "".join(found[c] for c in ids), _placed(Entry(""), table, row, columns.split).split
        chats.setdefault(key, []).append(Turn(role_of(found[role]), found[text]))
    for (_, split), turns in chats.items():
        yield from ((chat, split) for chat in ([turns] if ids else _exchanges(turns)))


def _placed(entry: Entry, table: Table, row: Row, split: list[int]) -> Entry:
    name = "".join(row.cells[column] for column in split if column < len(row.cells))
    return checked(entry._replace(split=name), table.where(row))


def _turns_in(cell: str) -> list[Turn]:
    """Of a list of messages. A text that only reads like a transcript stays text."""
    turns = read_turns(cell) if re.match(r"\[\s*\{", cell) else []
    return turns if has_roles(turns) else []


def _is_table(content: Content) -> bool:
    if is_table(content):
        return True
    header = content.text().lstrip().partition("\n")[0]
    return len(_OF_PAIRS.intersection(map(cells.plain, re.split(r"[,;|\t]", header)))) > 1


def _named(table: Table, names: tuple[str, ...]) -> list[int]:
    """The column with the first of these names that any has; one or none."""
    own = list(map(cells.plain, table.names))
    return [own.index(name) for name in names if name in own][:1]


def _named_prompt(table: Table) -> list[int]:
    """If another column is named for responses. A `model` or an `agent` may be just a name."""
    prompt, response = _named(table, _PROMPTS), _named(table, _RESPONSES)
    if not (prompt and response):
        return []
    names = {cells.plain(table.names[column]) for column in (*prompt, *response)}
    said = cells.mostly(lambda cell: " " in cell, sample_of(table, response[0]), 0.5)
    return prompt if names <= _OF_PAIRS or (names <= ROLES.keys() and said) else []


def _chats(table: Table) -> list[int]:
    """The columns of conversations in which the assistant speaks."""
    chats = chat_columns(table)
    return [c for c in chats if any(replies(read_turns(cell)) for cell in sample_of(table, c))]
