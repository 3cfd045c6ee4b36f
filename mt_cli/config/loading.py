"""From a YAML file and `--set` options to a checked `Config`.

`Settings` hold only the values that were set, as a flat `{"model.width": 128}`. They stay apart from the defaults so
that sizing can fill in whatever the user left open.
"""

import difflib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import yaml

from mt_cli.config import Config
from mt_cli.errors import UserError

Settings = dict[str, Any]

PATH_KEYS = ("data.train", "data.dev", "data.test", "data.memory", "data.mono")
BUDGET_KEYS = ("train.time", "train.steps")
_SIZED_BY_TIME = ("train.time", "train.epochs", "train.batch_tokens")
SECONDS = {"h": 3600, "m": 60, "s": 1}

_CLOSE_ENOUGH = 1.3  # of 2, for a mistyped key to get a hint
_PLAIN_WORDS = {
    "Expected `str` matching regex.*": "use only letters, digits, spaces and . - _",
    "Invalid enum value.*": "there is no such choice",
    "Expected": "it must be",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`str`": "text",
    "`array`": "a list in [brackets]",
}

_PACKAGE = Path(__file__).parent.parent
# In a wheel the configs are inside the package; in a checkout they are beside it.
SHIPPED_CONFIGS = _PACKAGE / "shipped/configs" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent / "configs"


def load_settings(config_name: str | None, assignments: Iterable[str], options: Settings) -> Settings:
    """The config file, overruled by `--set` assignments, overruled by the command's own options."""
    settings = read_config_file(find_config(config_name)) if config_name else {}
    given = _normalise(dict(map(_parse_assignment, assignments)) | options, Path(), "the command line")
    if any(given.get(key) for key in BUDGET_KEYS):  # either kind of budget replaces the file's
        settings = {key: value for key, value in settings.items() if key not in BUDGET_KEYS}
    # Other training data replaces the toy corpus together with its dev set, its test set and its note.
    if "data.train" in given and any(Path(path).match("data/toy/*") for path in settings.get("data.train", ())):
        settings = {key: value for key, value in settings.items() if key not in ("data.dev", "data.test", "note")}
    usual_seed = str(settings.get("train.seed", Config().train.seed))
    settings |= given
    if all(settings.get(key) for key in BUDGET_KEYS):
        raise UserError("Give one budget: --time or --steps, not both.")
    if "name" not in given and (seed := str(given.get("train.seed"))).isdecimal() and seed != usual_seed:
        settings["name"] = f"{_as_name(run_name(settings))}-seed{seed}"
    return settings


def run_name(settings: Settings) -> str:
    """The run's folder under runs/: the config's name, or else the first corpus's."""
    corpora = [*settings.get("data.train", ()), *settings.get("data.memory", ()), ""]
    return str(settings.get("name") or Path(corpora[0]).name.partition(".")[0] or "run")


def build_config(settings: Settings) -> Config:
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    try:
        return msgspec.convert(nested, Config, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        key = place.rstrip("`")
        given = f" (given: {settings[key]!r})" if key in settings else ""
        raise UserError(f"Bad setting {key}{given}: {_in_plain_words(problem)}.{_choices(key)}") from None


def flatten(config: Config) -> Settings:
    return dict(_leaves(msgspec.to_builtins(config)))


def as_yaml(config: Config) -> str:
    return yaml.safe_dump(msgspec.json.decode(msgspec.json.encode(config)), sort_keys=False, allow_unicode=True)


def spelled(value: object) -> str:
    """A setting's value as one would write it in a config."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(spelled, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return "none" if value in (None, "") else str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def describe_settings(settings: Settings) -> str:
    """A line for each setting: its key, its value and its meaning."""
    from mt_cli.config.help import MEANINGS, SIZED

    # The width and the heads are checked against each other, so one that is left open must not get its default.
    alone = {"model.width", "model.heads"} if ("model.width" in settings) != ("model.heads" in settings) else set()
    values = flatten(build_config({key: value for key, value in settings.items() if key not in alone}))
    values |= {key: "sized" for key in SIZED if key not in settings} | {
        key: settings[key] for key in alone & {*settings}
    }
    if settings.get("train.steps"):  # these are sized only for a timed run
        defaults = flatten(Config())
        values |= {key: defaults[key] for key in _SIZED_BY_TIME if key not in settings}
    return "\n".join(f"{key:<26} {spelled(values[key]):<12}  {meaning}" for key, meaning in MEANINGS.items())


def find_config(name: str) -> Path:
    for folder in (Path(), Path("configs"), SHIPPED_CONFIGS):
        for path in (folder / name, folder / f"{name}.yaml"):
            if path.is_file():
                return path
    shipped = ", ".join(sorted(path.name for path in SHIPPED_CONFIGS.glob("*.yaml")))
    raise UserError(f"No config {name} here or in configs/. Give its path, or use one of: {shipped}.")


def read_config_file(path: Path) -> Settings:
    document = _parse_yaml(path.read_bytes(), str(path)) or {}
    if not isinstance(document, dict):
        raise UserError(f"{path} must hold `key: value` lines, with an ASCII colon and a space after it.")
    name = {"name": _as_name(path.stem)}
    return _normalise(name | dict(_leaves(document)), path.parent, str(path))


def parse_duration(text: str) -> float:
    """Seconds in `90`, `90s`, `5m`, `5 min` or `1h30m`."""
    part = r"(\d+(?:\.\d+)?) *(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?|$) *"
    spelled = text.strip().lower()
    if len(spelled) > 40 or not re.fullmatch(f"(?:{part})+", spelled):
        raise UserError(f"Cannot read the time {text!r}. Write it like 90s, 5m or 1h30m.")
    return sum(float(number) * SECONDS[unit[:1] or "s"] for number, unit in re.findall(part, spelled))


class _StrictLoader(yaml.BaseLoader):
    """Leaves scalars as text for the schema to convert: YAML's own guesses take `1e-3` for text, `no` for false."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def _as_name(text: str) -> str:
    return re.sub(r"^-|[^\w-]+", "_", text)


def _parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _StrictLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{origin}{line}: {error.problem}. Fix the YAML there.") from None
    except yaml.YAMLError, RecursionError:
        raise UserError(f"{origin} is not YAML in UTF-8. Save it as UTF-8 text.") from None


def _parse_assignment(assignment: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in assignment.partition("="))
    if not equals:
        raise UserError(f"--set {assignment}: write it as section.key=value, like model.width=256.")
    return key, _parse_yaml(value, f"--set {key}") if value.startswith(("[", '"', "'")) else value


def _leaves(document: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{name}", leaf) for name, leaf in value.items())
        else:
            yield key, value


def _normalise(settings: Settings, folder: Path, origin: str) -> Settings:
    """Refuse unknown keys, convert durations to seconds, and resolve relative paths against `folder`."""
    defaults = flatten(Config())
    result: Settings = {}
    for key, value in settings.items():
        if key in Config.__struct_fields__ and key not in defaults and not value:
            continue  # a section with nothing under it
        if key not in defaults:
            raise UserError(f"{origin}: {_unknown_key(key, list(defaults))}")
        if defaults[key] is None and value in ("", "~", "null"):
            value = None
        elif key == "train.time":
            value = parse_duration(str(value))
        elif key == "train.start_from" and os.path.lexists(path := _absolute(str(value), folder)):
            value = path  # else it may be a name on Hugging Face
        elif key in PATH_KEYS:
            value = [
                _absolute(str(item), folder) for item in (value if isinstance(value, list | tuple) else [value]) if item
            ]
        elif isinstance(defaults[key], bool) and isinstance(value, str):
            value = {"yes": True, "on": True, "no": False, "off": False}.get(value.lower(), value)
        elif isinstance(value, str) and re.fullmatch(r"\.\d+|\d+(_\d+)+", value) and key not in ("name", "note"):
            value = float(value)  # `.1` and `10_000` are numbers in YAML, but not to the schema's parser
        result[key] = value
    return result


def _absolute(location: str, folder: Path) -> str:
    if re.match(r"https?://", location, re.IGNORECASE):
        return location
    return os.path.normpath((folder / Path(location).expanduser()).absolute())


def _unknown_key(key: str, known: list[str]) -> str:
    if "\u3000" in key or "：" in key:
        return f"{key!r} has a full-width space or colon. Use the ASCII ones."
    if key in Config.__struct_fields__:
        example = next(name for name in known if name.startswith(f"{key}."))
        return f"`{key}` is a section. Put `key: value` lines under it, with an ASCII colon, as for {example}."

    from mt_cli.config.help import settings_called

    def similarity(name: str) -> float:
        views = ((key, name), (key.rpartition(".")[2], name.rpartition(".")[2]))
        return sum(difflib.SequenceMatcher(None, given.lower(), right).ratio() for given, right in views)

    closest = max(known, key=similarity)
    meant = settings_called(key) or [closest] * (similarity(closest) >= _CLOSE_ENOUGH)
    hint = f" Did you mean {' and '.join(f'`{name}`' for name in meant)}?" if meant else ""
    if meant == ["train.batch_tokens"]:
        hint += " It counts tokens, not sentences."
    return f"unknown key `{key}`.{hint} `mt settings` lists them all."


def _in_plain_words(problem: str) -> str:
    """msgspec words a problem in Python's types. The caller shows the value that was given."""
    problem = re.sub(r", got `\w+`| \| null", "", problem)
    for pattern, plain in _PLAIN_WORDS.items():
        problem = re.sub(pattern, plain, problem)
    return problem.replace("`", "")


def _choices(key: str) -> str:
    kind: Any = msgspec.inspect.type_info(Config)
    for name in key.split("."):
        kind = next((field.type for field in getattr(kind, "fields", ()) if field.name == name), None)
    return f" Choose from: {', '.join(kind.values)}." if hasattr(kind, "values") else ""
