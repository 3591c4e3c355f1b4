from openral_census.cli.terminal import show_table


def test_names_stay_text_in_a_tables_head_and_body(capsys):
    show_table(("l3[/x]", "[red]:smile:\x1b"), [("[/x]", "[bold]:smile:")])
    words = capsys.readouterr().out.split()
    assert words[:2] == ["l3[/x]", "[red]:smile:\\x1b"]
    assert words[-2:] == ["[/x]", "[bold]:smile:"]
