from unittest import mock

import pytest

from mt_cli.io.console import progress_bar, shell_quoted


@pytest.mark.parametrize(
    ("platform", "path", "expected"),
    [
        ("win32", r"runs\base", r"runs\base"),
        ("win32", r"C:\My Runs\R&D", r'"C:\My Runs\R&D"'),
        ("linux", "my runs/$a", "'my runs/$a'"),
    ],
)
def test_a_path_is_quoted_for_the_platforms_shell(platform, path, expected):
    with mock.patch("sys.platform", platform):
        assert shell_quoted(path) == expected


def test_a_log_gets_an_occasional_line_in_place_of_a_bar(capsys):
    clock = [0]
    with (
        mock.patch("time.perf_counter", lambda: clock[0]),
        progress_bar(total=3600, unit=" lines", mininterval=0) as bar,
    ):
        for clock[0] in range(1, 3601):
            bar.update()
    log = capsys.readouterr().err
    assert log.startswith("0% done, 10 of 3600 lines\n1% done, 20 of") and "\r" not in log
    assert 20 < log.count("\n") < 40
