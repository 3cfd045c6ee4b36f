"""What every command does beyond Typer: plain names in its help, and two checks on its options."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

from mt_cli.errors import UserError


class Command(TyperCommand):
    """The context and the formatter are `Any`, as Typer keeps their classes private."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # which it is while the shell completes a word
            self._refuse_settings_as_options(ctx, args)
            _, _, given = self.make_parser(ctx).parse_args(list(args))
            for option, times in Counter(given).items():
                if times > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                    raise UserError(f"{option.opts[0]} is given more than once, and takes one value. Keep one of them.")
        return super().parse_args(ctx, args)

    def _refuse_settings_as_options(self, ctx: Any, args: list[str]) -> None:
        """Tutorials' scripts take options such as `--lr` and `--epochs`."""
        known = {name for option in self.get_params(ctx) for name in option.opts}
        for name in (word.partition("=")[0] for word in args if word.startswith("--") and "--set" in known):
            if name not in known:
                from mt_cli.config.help import settings_called

                if keys := settings_called(name):
                    raise UserError(f"There is no option {name}. Use {' '.join(f'--set {key}=VALUE' for key in keys)}")

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(str(one.metavar) for one in self.params if not isinstance(one, TyperOption))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Typer would show Python's types, such as `<list[str]>`."""
        sections: dict[str, list[tuple[str, str]]] = {}
        for one in self.get_params(ctx):
            if isinstance(one, TyperOption):
                record = one.get_help_record(ctx)
                sections.setdefault("Options", []).append((record[0] if record else "", one.help or ""))
            else:
                sections.setdefault("Arguments", []).append((str(one.metavar), getattr(one, "help", "")))
        for title, rows in sorted(sections.items()):
            with formatter.section(title):
                formatter.write_dl(rows)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        """The epilog holds the examples, which must not be wrapped."""
        with formatter.section("Examples"):
            formatter.write("".join(f"  {line}\n" for line in (self.epilog or "").splitlines()))
