from bratscore.cli.output import errors


def test_a_message_above_a_progress_bar_is_not_folded(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    message = "fix: run bratscore convert --from 2017 --to current"
    errors.console().print(message)
    assert capsys.readouterr().err == f"{message}\n"
