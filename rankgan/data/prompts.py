"""What a response answers: a user's text, or the turns of a chat that lead up to it."""

from collections.abc import Mapping

from rankgan.core.errors import UserError
from rankgan.data.tokenizer import as_typed

Message = dict[str, str]  # {"role", "content"}, as transformers has it
Prompt = str | list[Message]


def checked_prompt(value: object, where: str) -> Prompt:
    def is_message(turn: object) -> bool:
        keys = "role", "content"
        return isinstance(turn, Mapping) and all(isinstance(turn.get(key), str) for key in keys)

    if isinstance(value, str) or (
        isinstance(value, list) and value and all(map(is_message, value))
    ):
        return plainest(value)
    raise UserError(
        f"{where}: a prompt is a string, or a list of messages that each have a `role` and a "
        f"`content` (got {value!r:.60})"
    )


def messages_of(prompt: Prompt) -> list[Message]:
    turns = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    return [{"role": turn["role"], "content": as_typed(turn["content"])} for turn in turns]


def plainest(prompt: Prompt) -> Prompt:
    """One turn by the user is its text, so that equal prompts compare equal."""
    turns = messages_of(prompt)
    return turns[0]["content"] if [turn["role"] for turn in turns] == ["user"] else turns


def shown(prompt: Prompt) -> str:
    """For people, and for metrics that read text."""
    if isinstance(prompt, str):
        return prompt
    return "\n".join(f"{turn['role']}: {turn['content']}" for turn in prompt)
